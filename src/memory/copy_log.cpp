#include "memory/copy_log.hpp"

#include "kernels/kernels.hpp"
#include "memory/free_list.hpp"

#include <algorithm>

namespace ofishim {

std::span<CopyLog::Entry, CopyLog::ways> CopyLog::set_of(uint32_t key) const noexcept
{
    return std::span<Entry, ways>(reinterpret_cast<Entry *>(index_->data()) + key % sets * ways,
                                  ways);
}

CopyLog::Entry *CopyLog::find(uint32_t key, size_t length) const noexcept
{
    if (held_ == 0) return nullptr;
    for (Entry &entry : set_of(key)) {
        if (entry.key == key && entry.length == length && entry.position >= start_) return &entry;
    }
    return nullptr;
}

void CopyLog::add(uint32_t key, std::span<const std::byte> bytes) noexcept
try {
    Entry *entry = find(key, bytes.size());
    if (entry == nullptr || chunk_of(entry->position)->pins != 0) {
        if (entry != nullptr) entry->position = 0;
        if (end_ + bytes.size() > start_ + held_ && !start_chunk()) return;
        const std::span set = set_of(key);
        entry = &*std::ranges::min_element(set, {}, &Entry::position);
        *entry = {key, static_cast<uint32_t>(bytes.size()), end_, {}};
        end_ += round_up(bytes.size(), 64);
    }
    entry->digest = {};
    copy_bytes(bytes, at(entry->position));
} catch (const std::exception &) {
    set_limit(0);
}

bool CopyLog::start_chunk()
{
    Chunk *chunk = nullptr;
    if (is_full()) {
        if (limit_ == 0 || (chunk = chunk_of(start_))->pins != 0) return false;
        start_ += chunk_bytes;
    } else {
        if (!index_) index_.emplace(sets * ways * sizeof(Entry));
        chunk = &*std::ranges::find_if(chunks_, [](const Chunk &one) { return !one.memory; });
        chunk->memory.emplace(chunk_bytes);
        held_ += chunk_bytes;
    }
    end_ = start_ + held_ - chunk_bytes;
    order_[end_ / chunk_bytes % most_chunks] = chunk;
    return true;
}

void CopyLog::set_limit(size_t bytes) noexcept
{
    limit_ = std::min(bytes, largest) / chunk_bytes * chunk_bytes;
    for (; held_ > limit_ && chunk_of(start_)->pins == 0; start_ += chunk_bytes) {
        chunk_of(start_)->memory.reset();
        held_ -= chunk_bytes;
    }
    end_ = std::max(end_, start_);
    if (held_ == 0) index_.reset();
}

} // namespace ofishim
