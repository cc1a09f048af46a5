#include "rma/witnesses.hpp"

#include "base/random.hpp"

namespace ofishim {
namespace {

std::atomic_ref<uint64_t> word_of(const Witness &witness)
{
    return std::atomic_ref(*reinterpret_cast<uint64_t *>(witness.address));
}

} // namespace

void Witnesses::add_page()
{
    const size_t count = page_size() / sizeof(uint64_t);
    free_.reserve((pages_.size() + 1) * count); // So that revoke() cannot fail.
    Page &page = pages_.emplace_back();
    try {
        page.registration = transport_.endpoint()->register_memory(
            page.words.data(), page.words.size(), Access::remote_read);
    } catch (const Error &error) {
        transport_.options().log(OFISHIM_LOG_INFO, "a region is read by messages: %s",
                                 error.what());
    }
    const RemoteKey &key = page.registration.key();
    if (key.length != sizeof(uint64_t) || key.bias != 0) return pages_.pop_back();
    for (size_t index = 0; index < count; ++index) {
        free_.push_back({reinterpret_cast<uint64_t>(page.words.data()) + index * sizeof(uint64_t),
                         load<uint64_t>(key.bytes.data())});
    }
}

Witness Witnesses::make()
{
    if (free_.empty()) add_page();
    if (free_.empty()) return {};
    Witness witness = free_.back();
    witness.value = random_token();
    free_.pop_back();
    word_of(witness) = witness.value;
    return witness;
}

void Witnesses::revoke(const Witness &witness) noexcept
{
    word_of(witness) = 0;
    free_.push_back(witness);
}

void Witnesses::add(const Peer &owner, uint64_t region, const Witness &witness)
{
    if (witness.address != 0 && are_needed(transport_)) imported_[{owner.number, region}] = witness;
}

const Witness *Witnesses::of(const Segment &imported) const noexcept
{
    const auto found = imported_.find({imported.peer->number, imported.region});
    return found == imported_.end() ? nullptr : &found->second;
}

} // namespace ofishim
