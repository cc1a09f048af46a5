// The target's side of an endpoint: matching messages, and peers' access to registered memory.
#include "fake/atomic.hpp"
#include "fake/endpoint.hpp"
#include "fake/events.hpp"
#include "fake/hmem.hpp"
#include "fake/region.hpp"

#include <algorithm>

namespace fake {
namespace {

// How late a write lands when neither its flags nor a later operation hurry it.
constexpr auto landing_delay = std::chrono::milliseconds(20);

constexpr size_t control_queue_depth = 256;

bool matches(const Operation &receive, const Header &message)
{
    return ((receive.request.flags ^ message.flags) & FI_TAGGED) == 0 &&
           ((receive.request.tag ^ message.tag) & ~receive.ignored_tag_bits) == 0;
}

uint64_t needed_access(const Header &request)
{
    if (request.kind == Kind::write || request.kind == Kind::atomic) return FI_REMOTE_WRITE;
    if (request.kind == Kind::read || request.op == FI_ATOMIC_READ) return FI_REMOTE_READ;
    return FI_REMOTE_READ | FI_REMOTE_WRITE;
}

} // namespace

void Endpoint::answer(const Arrival &request, int error, std::string_view bytes)
{
    if (request.packet.id == 0) return;
    port_.send(request.link, {.kind = Kind::answer, .error = error, .id = request.packet.id},
               bytes);
}

void Endpoint::match(OperationPtr receive)
{
    const auto found = std::ranges::find_if(
        unexpected_, [&](const Arrival &message) { return matches(*receive, message.packet); });
    if (found == unexpected_.end()) return receives_.push_back(std::move(receive));
    deliver(*found, std::move(receive));
    unexpected_.erase(found);
}

void Endpoint::take_message(Arrival message)
{
    land_writes_before(message);
    if ((message.packet.flags & FI_MATCH_COMPLETE) == 0) answer(message, 0);
    const auto found = std::ranges::find_if(
        receives_, [&](const OperationPtr &receive) { return matches(*receive, message.packet); });
    if (found == receives_.end()) return unexpected_.push_back(std::move(message));
    OperationPtr receive = std::move(*found);
    receives_.erase(found);
    deliver(message, std::move(receive));
}

void Endpoint::deliver(Arrival &message, OperationPtr receive)
{
    if ((message.packet.flags & FI_MATCH_COMPLETE) != 0) answer(message, 0);
    receive->request.tag = message.packet.tag;
    receive->answer = std::move(message.packet.payload);
    if (receive->answer.size() > receive->request.length) {
        receive->lost = receive->answer.size() - receive->request.length;
        receive->answer.resize(receive->request.length);
    }
    const int error = receive->lost > 0 ? FI_ETRUNC : 0;
    finish(std::move(receive), error);
}

void Endpoint::serve(Arrival request)
{
    const Packet &packet = request.packet;
    if (broken_links_.contains(request.link)) return answer(request, FI_ECANCELED);
    const std::byte *const target = locate(packet);
    if (target == nullptr) return refuse(request);
    if (domain.counts_matches && packet.key >= domain.optimized_keys())
        require(++match_events_ <= control_queue_depth,
                "match events overflowed the control queue");

    const bool only_writes = packet.kind == Kind::write || packet.kind == Kind::atomic;
    const bool delivers = (packet.flags & FI_DELIVERY_COMPLETE) != 0 &&
                          (profile.honours_delivery || packet.kind == Kind::atomic);
    if (only_writes && !delivers) {
        answer(request, 0);
        request.due = ofishim::Clock::now() + landing_delay;
        held_writes_.push_back(std::move(request));
        return port_.wake_within(landing_delay);
    }

    land_writes_before(request);
    if (only_writes) {
        land(packet);
        answer(request, 0);
    } else if (packet.kind == Kind::read) {
        answer(request, 0, {reinterpret_cast<const char *>(target), packet.length});
    } else {
        answer(request, 0, apply_atomic(locate(packet), packet));
    }
}

void Endpoint::refuse(const Arrival &request)
{
    const Kind kind = request.packet.kind;
    const bool emulated = (kind == Kind::read && profile.emulates_reads) ||
                          (kind == Kind::write && profile.emulates_writes);
    // ofi_rxm checks an atomic's key in software, so the NIC sees no fault.
    if (profile.bad_key_breaks && !is_atomic(kind)) broken_links_.insert(request.link);
    if (!emulated) return answer(request, profile.bad_key_error);
    if (events_ == nullptr) broken("a bad key aborts a target that has no event queue");
    events_->push({FI_NOTIFY, &fid, FI_EINVAL});
}

// Null unless a region allows the whole request.
std::byte *Endpoint::locate(const Packet &request) const
{
    const auto found = domain.regions.find(request.key);
    if (found == domain.regions.end()) {
        require(!domain.cached_keys.contains(request.key),
                "a closed region was reached through the registration cache");
        return nullptr;
    }
    const Region &region = *found->second;
    const uint64_t access = needed_access(request);
    const uint64_t caps = access | (is_atomic(request.kind) ? FI_ATOMIC : FI_RMA);
    const uint64_t offset =
        request.address -
        (domain.demands(FI_MR_VIRT_ADDR) ? reinterpret_cast<uintptr_t>(region.base) : 0);
    if (!region.enabled || (region.endpoint != nullptr && region.endpoint != this) ||
        (access & ~region.access) != 0 || (caps & ~info->caps) != 0 || offset > region.length ||
        request.length > region.length - offset)
        return nullptr;
    if (region.on_device) {
        require(!is_atomic(request.kind), "a provider's atomic went to a device");
        // The driver takes freed memory away from the NIC.
        return is_device_memory(region.base) ? nic_view(region.base + offset, request.length)
                                             : nullptr;
    }
    // One-element atomics come in such numbers that a sample must do.
    if (!is_atomic(request.kind) || random_below(32) == 0)
        region.pin->check(region.base + offset, request.length);
    return region.base + offset;
}

void Endpoint::land(const Packet &request)
{
    std::byte *const target = locate(request);
    if (target == nullptr) return;
    if (request.kind == Kind::atomic) {
        (void)apply_atomic(target, request);
    } else {
        request.payload.copy(reinterpret_cast<char *>(target), request.length);
    }
    (void)locate(request); // So that the pin learns of the pages that this brought in.
}

void Endpoint::land_writes_before(const Arrival &later)
{
    const auto last = std::find_if(held_writes_.rbegin(), held_writes_.rend(), [&](auto &held) {
        return held.link == later.link && stays_behind(*info, held.packet, later.packet);
    });
    const auto others = std::stable_partition(held_writes_.begin(), last.base(),
                                              [&](auto &held) { return held.link == later.link; });
    std::for_each(held_writes_.begin(), others, [&](auto &held) { land(held.packet); });
    held_writes_.erase(held_writes_.begin(), others);
}

void Endpoint::land_writes()
{
    for (; !held_writes_.empty(); held_writes_.pop_front()) land(held_writes_.front().packet);
}

void Endpoint::on_timer()
{
    transmit();
    const ofishim::Instant now = ofishim::Clock::now();
    for (; !held_writes_.empty() && held_writes_.front().due <= now; held_writes_.pop_front())
        land(held_writes_.front().packet);
    if (!held_writes_.empty()) port_.wake_within(held_writes_.front().due - now);
}

} // namespace fake
