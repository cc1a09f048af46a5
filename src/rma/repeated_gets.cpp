#include "rma/repeated_gets.hpp"

#include "base/random.hpp"
#include "rma/records.hpp"

namespace ofishim {
namespace {

constexpr size_t parts_of_free_memory = 16; // A host's copies take at most one.

constexpr int64_t first_account = int64_t{16} << 20;
constexpr int64_t largest_account = int64_t{64} << 20;
constexpr uint32_t one_sampled_in = 64;

// Short batches would take many messages for a get, even one that is spared.
bool is_worth_it(Transport &transport, Use use)
{
    if (transport.endpoint() == nullptr || use == Use::off || is_address_space_rationed())
        return false;
    return use == Use::on || (!transport.traits().rdma() && transport.sender().streams());
}

} // namespace

RepeatedGets::RepeatedGets(Transport &transport, Use use, size_t ranks_on_host)
    : transport_(transport), ranks_on_host_(ranks_on_host),
      longest_slice_(transport.sender().batch_capacity().reply - sizeof(wire::ReplyStatus)),
      seed_(random_token()), account_(first_account)
{
    if (is_worth_it(transport, use)) free_memory_.emplace();
}

uint32_t RepeatedGets::key_of(const Peer &peer, const Block &slice) const noexcept
{
    // With no region in it, an array that is made again in the same place finds its copies.
    const std::array<uint64_t, 5> name{static_cast<uint64_t>(peer.number), slice.remote,
                                       slice.width, slice.rows,
                                       slice.rows > 1 ? slice.remote_stride : 0};
    return std::max(static_cast<uint32_t>(digest_of(std::as_bytes(std::span(name)), seed_).low),
                    1U);
}

bool RepeatedGets::is_sampled(uint32_t key) const noexcept
{
    return (key >> 16) % one_sampled_in == sample_;
}

bool RepeatedGets::is_wanted(const Operation &operation) const noexcept
{
    const Segment &segment = *operation.segment;
    // A longer one would displace its own beginning.
    const size_t longest = (log_.held() != 0 ? log_.limit() : CopyLog::largest) / 2;
    if (operation.action.verb != Verb::get || operation.block.list != nullptr ||
        operation.bytes > longest || segment.on_device || operation.local_gpu != nullptr ||
        transport_.is_on_this_host(*segment.peer))
        return false;
    if (account_ > 0) return true;
    const Block slice = Slicer(operation.block).next(longest_slice_);
    const uint32_t key = key_of(*segment.peer, slice);
    return is_sampled(key) || log_.find(key, slice.bytes()) != nullptr;
}

std::optional<RepeatedGets::Copy> RepeatedGets::hold(uint32_t key, size_t length) noexcept
{
    CopyLog::Entry *entry = log_.find(key, length);
    if (entry == nullptr) return {};
    if (entry->digest == Digest{})
        entry->digest = digest_of({log_.at(entry->position), length}, seed_);
    log_.pin(entry->position);
    return Copy{entry->position, entry->digest};
}

// Once each new copy displaces an old one, fewer are let in, so that some last until they repeat.
const std::byte *RepeatedGets::confirm(uint64_t position, size_t length) noexcept
{
    const int64_t earned = static_cast<int64_t>(length) * (log_.is_full() ? 1 : 4);
    account_ = std::min(account_ + earned, largest_account);
    transport_.counters().bytes_spared += length;
    return log_.at(position);
}

void RepeatedGets::keep(uint32_t key, wire::Bytes data) noexcept
{
    if (log_.held() == 0) review_limit();
    if (account_ == 0) {
        CopyLog::Entry *changed = log_.find(key, data.size());
        if (changed != nullptr) changed->position = 0;
        if (changed != nullptr || !is_sampled(key)) return;
    }
    account_ = std::max<int64_t>(account_ - std::ssize(data), 0);
    log_.add(key, data);
}

void RepeatedGets::give_back() noexcept
{
    log_.set_limit(0);
    next_review_ = {};
}

void RepeatedGets::on_tick() noexcept
{
    sample_ = (sample_ + 1) % one_sampled_in;
    if (log_.held() != 0) review_limit();
}

// So the copies give way to whatever else the host needs, the program's own memory included.
void RepeatedGets::review_limit() noexcept
try {
    const Instant now = Clock::now();
    if (now < next_review_) return;
    next_review_ = now + std::chrono::seconds(1);
    log_.set_limit(free_memory_->bytes() / ranks_on_host_ / parts_of_free_memory);
} catch (const std::exception &) {
    log_.set_limit(0);
}

} // namespace ofishim
