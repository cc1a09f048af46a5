#include "transport/receive_buffers.hpp"

#include "transport/transport.hpp"

namespace ofishim {
namespace {

constexpr size_t usual_count = 16;
constexpr std::byte probe{};

} // namespace

ReceiveBuffers::ReceiveBuffers(Transport &transport)
    : transport_(transport), most_(transport.endpoint() == nullptr
                                       ? 0
                                       : std::max<size_t>(transport.traits().receive_depth / 2, 1))
{
    grow_to(usual_count);
    for (Endpoint *endpoint : transport.endpoints()) {
        if (endpoint->discard_unexpected() && endpoint == transport.endpoint())
            provider_hoards_ = true;
    }
}

void ReceiveBuffers::grow_to(size_t count)
{
    count = std::min(count, most_);
    unposted_.reserve(count);
    while (all_.size() < count) {
        Posting &posting = *all_.emplace_back(std::make_unique<Posting>(
            *this, transport_.endpoint(), transport_.traits().batch_size));
        posting.finished = [](Posted &posted, int error, size_t length) LOCKED {
            auto &done = static_cast<Posting &>(posted);
            done.owner.on_received(done, error, length);
        };
        unposted_.push_back(&posting);
    }
}

void ReceiveBuffers::try_growing_to(size_t count) noexcept
try {
    grow_to(count);
} catch (const std::exception &error) {
    transport_.options().log(OFISHIM_LOG_DEBUG, "no more receive buffers: %s", error.what());
}

bool ReceiveBuffers::post(Posting &posting) noexcept
{
    const LocalBuffer whole = posting.buffer.first(transport_.traits().batch_size);
    return transport_.endpoint()->receive(wire::tag, whole, posting) == 0;
}

void ReceiveBuffers::on_received(Posting &posting, int error, size_t length) noexcept
{
    received_ = true;
    const uint64_t dropped = transport_.counters().messages_dropped;
    if (error != 0 || length > transport_.traits().batch_size) {
        transport_.receiver().drop("the provider could not deliver it whole");
    } else if (length != sizeof probe) {
        transport_.receiver().receive({posting.buffer.data(), length});
    }
    if (provider_hoards_ && transport_.counters().messages_dropped != dropped)
        try_growing_to(CompletionQueue::entries_per_poll);
    repost_spent();
    spent_ = &posting;
    if (all_.size() < usual_count) repost_spent();
}

void ReceiveBuffers::repost_spent() noexcept
{
    Posting *posting = std::exchange(spent_, nullptr);
    if (posting != nullptr && !post(*posting)) unposted_.push_back(posting);
}

void ReceiveBuffers::retry() noexcept
{
    while (!unposted_.empty() && post(*unposted_.back())) unposted_.pop_back();
}

void ReceiveBuffers::on_tick() noexcept
{
    const bool silent = !std::exchange(received_, false);
    probing_ = probing_ && silent;
    // Each sender holds at most one, and hardware delivers a message whole or not at all.
    const size_t senders = transport_.provider_peer_count();
    if (!silent || senders <= all_.size() || !transport_.traits().software) return;

    if (probing_) {
        try_growing_to(std::min(2 * all_.size(), senders + usual_count));
    } else if (Peer &self = transport_.peers().self(); transport_.resolve(self)) {
        probing_ =
            transport_.endpoint()->inject(self.destination, wire::tag, &probe, sizeof probe) == 0;
    }
}

} // namespace ofishim
