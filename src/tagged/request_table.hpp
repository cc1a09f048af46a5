// Makes, completes and frees requests, and runs their callbacks.
#pragma once

#include "tagged/request.hpp"
#include "transport/operation_counters.hpp"
#include "transport/transport.hpp"

#include <thread>

namespace ofishim::tagged {

class RequestTable {
public:
    RequestTable(Transport &transport, OperationCounters &counters, device::Devices &devices,
                 Messenger &owner)
        : transport_(transport), counters_(counters), devices_(devices), owner_(owner)
    {
    }

    // Sets the caller's handle at once, since the callback may look for it before the starting call
    // returns. Nothing may fail afterwards.
    Request &make(const Notice &notice, size_t pieces = 0) LOCKED;
    // After this, the next make() without pieces cannot fail.
    void reserve() LOCKED { table_.reserve(); }
    // What a peer's record refers to, if that is its own and in the right phase; else null.
    [[nodiscard]] Request *find(uint64_t id, const Peer &peer, Phase phase) const noexcept LOCKED;
    // Has `peer` probed while the request depends on it; null stops that.
    void watch(Request &request, Peer *peer) noexcept LOCKED;

    void complete(Request &request, ofishim_status status) noexcept LOCKED;
    void fail_all(const Peer &peer) noexcept LOCKED;
    // Frees it once the caller and the provider have both let go.
    void retire(Request &request) noexcept LOCKED;
    // Frees a request that is done, and fails as it did.
    void conclude(Request &request, ofishim_envelope &envelope) LOCKED;

    // Gives back the memory of a burst that is over.
    void trim() noexcept LOCKED { table_.trim(); }

    void run_callbacks() noexcept LOCKED;
    void refuse_to_wait_in_callback() const;

    // Counts a finished send or receive, and logs it at the level `trace`.
    void account(bool is_send, const ofishim_envelope &envelope,
                 ofishim_status status) const noexcept LOCKED;

private:
    [[noreturn]] void fail_request(const RequestState &request) const LOCKED;

    Transport &transport_;
    OperationCounters &counters_;
    device::Devices &devices_;
    Messenger &owner_;
    const RequestState blank_; // Copying it is faster than the instruction that would clear one.
    SlotTable<Request, 32, 64> table_ GUARDED;
    Queue callbacks_ GUARDED;
    std::atomic<std::thread::id> calling_back_;
};

} // namespace ofishim::tagged
