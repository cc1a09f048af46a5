// The buffers that are posted to the provider for incoming messages.
//
// A provider that streams a message into its buffer keeps that buffer while the message is half
// arrived. The ranks of a host that is cut off could thus hold them all, and silence every healthy
// peer. So while nothing arrives we send ourselves a byte, and post more buffers if that does not
// arrive either.
//
// Credit bounds what peers send, but not what strangers do. Where the provider keeps all that no
// buffer takes, a stranger's message makes us post as many buffers as one poll can fill.
#pragma once

#include "transport/message.hpp"

namespace ofishim {

class ReceiveBuffers {
public:
    explicit ReceiveBuffers(Transport &transport);

    [[nodiscard]] bool has_unposted() const noexcept LOCKED { return !unposted_.empty(); }
    void retry() noexcept LOCKED;
    void repost_spent() noexcept LOCKED;
    void on_tick() noexcept LOCKED;

private:
    struct Posting : Posted {
        Posting(ReceiveBuffers &buffers, Endpoint *endpoint, size_t length)
            : owner(buffers), buffer(endpoint, length)
        {
        }
        ReceiveBuffers &owner;
        Buffer buffer;
    };

    void grow_to(size_t count) LOCKED;
    void try_growing_to(size_t count) noexcept LOCKED;
    bool post(Posting &posting) noexcept LOCKED;
    void on_received(Posting &posting, int error, size_t length) noexcept LOCKED;

    Transport &transport_;
    bool provider_hoards_ = false;
    const size_t most_; // Half of the provider's queue is left for tagged messages.
    std::vector<std::unique_ptr<Posting>> all_ GUARDED;
    std::vector<Posting *> unposted_ GUARDED;
    // Where there are plenty, the last one used waits for the next poll, and its reader does not.
    Posting *spent_ GUARDED = nullptr;
    bool received_ GUARDED = false; // Since the last tick.
    bool probing_ GUARDED = false;
};

} // namespace ofishim
