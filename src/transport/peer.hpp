// Who a peer is, and whether it can be used. What a layer keeps about it is in a PerPeer of its
// own.
#pragma once

#include "ofi/address.hpp"
#include "progress/mutex.hpp"

#include <rdma/fabric.h>

#include <atomic>
#include <string>

namespace ofishim {

class Bypass;

struct Peer {
    int number = -1; // The rank, for a member of the group.
    // Its place in every PerPeer. That changes only when a dynamic peer has failed and is retired.
    std::atomic<uint32_t> slot = 0;
    int host = -1;
    std::atomic<bool> in_shared_memory =
        false; // Messages to it go through a ring, not the provider.
    bool removed GUARDED = false;
    bool monitored GUARDED = false;
    bool sends_no_more GUARDED = false; // It is a neighbour, and has died or closed,
    bool has_ended GUARDED = false;     // and its last messages have been taken.
    bool is_cut_off GUARDED = false;    // It has failed by the loss of its rail, and may well live.
    ofishim_status failure GUARDED = OFISHIM_OK; // Final.
    const char *failure_text GUARDED = "";
    Peer *next_lost GUARDED = nullptr;
    std::atomic<Bypass *> bypass = nullptr; // From its first short batch on. It is never freed.
    const char *host_name = nullptr;        // Null outside the group.
    Address address{};
    fi_addr_t destination GUARDED = FI_ADDR_NOTAVAIL; // Inserted at first contact.
    fi_addr_t atomics_destination GUARDED = FI_ADDR_NOTAVAIL;

    [[nodiscard]] bool failed() const noexcept LOCKED { return failure != OFISHIM_OK; }
    [[nodiscard]] bool usable() const noexcept LOCKED { return !failed() && !removed; }
};

// "peer 3 (node12, 192.0.2.1:7000)"
std::string describe(const Peer &peer);

// Fails, naming the peer and the cause, if the peer has failed or was removed.
[[noreturn, gnu::cold]] void fail_unusable(const Peer &peer) LOCKED;
inline void require_usable(const Peer &peer) LOCKED
{
    if (!peer.usable()) [[unlikely]]
        fail_unusable(peer);
}

} // namespace ofishim
