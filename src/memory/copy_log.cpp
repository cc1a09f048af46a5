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

std::byte *CopyLog::at(uint64_t position) const noexcept
{
    return chunks_[(position - start_) / chunk_bytes]->data() + position % chunk_bytes;
}

CopyLog::Entry *CopyLog::find(uint32_t key, size_t length) const noexcept
{
    if (chunks_.empty()) return nullptr;
    for (Entry &entry : set_of(key)) {
        if (entry.key == key && entry.length == length && entry.position >= start_) return &entry;
    }
    return nullptr;
}

std::span<const std::byte> CopyLog::bytes_of(const Entry &entry) const noexcept
{
    return {at(entry.position), entry.length};
}

void CopyLog::add(uint32_t key, std::span<const std::byte> bytes) noexcept
try {
    if (most_chunks_ == 0) return;
    Entry *entry = find(key, bytes.size());
    if (entry == nullptr) {
        if (end_ + bytes.size() > start_ + held()) start_chunk();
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

void CopyLog::start_chunk()
{
    if (!index_) index_.emplace(sets * ways * sizeof(Entry));
    end_ = start_ + held();
    if (!is_full()) return chunks_.push_back(std::make_unique<Mapping>(chunk_bytes));
    chunks_.push_back(std::move(chunks_.front()));
    chunks_.pop_front();
    start_ += chunk_bytes;
}

void CopyLog::set_limit(size_t bytes) noexcept
{
    most_chunks_ = bytes / chunk_bytes;
    for (; chunks_.size() > most_chunks_; start_ += chunk_bytes) chunks_.pop_front();
    end_ = std::max(end_, start_);
    if (chunks_.empty()) index_.reset();
}

} // namespace ofishim
