// A layer that sends and receives records, as the transport sees it: an active-message handler.
#pragma once

#include "transport/message.hpp"

namespace ofishim {

// These run on any thread, and must not wait for a peer.
class Handler {
public:
    Handler() = default;
    Handler(const Handler &) = delete;
    Handler &operator=(const Handler &) = delete;
    virtual ~Handler() = default;

    // Applies one record of this handler's family, head included, trusting none of its bytes.
    // Records come in the order sent. A status other than OK refuses it, which the sender learns.
    virtual ofishim_status on_record(Peer &from, wire::Bytes record,
                                     Reply &reply) noexcept LOCKED = 0;

    // Whether this rank, as a rail, can apply the record in a neighbour's place, and doing so.
    [[nodiscard]] virtual bool serves_for(const Peer & /*target*/,
                                          wire::Bytes /*record*/) const noexcept LOCKED
    {
        return false;
    }
    virtual ofishim_status on_record_for(const Peer & /*target*/, wire::Bytes /*record*/,
                                         Reply & /*reply*/) noexcept LOCKED
    {
        return OFISHIM_ERR_UNSUPPORTED;
    }

    // The reply to a batch has come, or word that the peer refused a record. Only RMA gets these.
    // The reply is empty for each batch that a failed peer will never answer.
    virtual void on_reply(Peer & /*from*/, wire::Bytes /*notes*/,
                          wire::Bytes /*data*/) noexcept LOCKED
    {
    }
    virtual void on_refusal(Peer & /*by*/, uint64_t /*region*/,
                            ofishim_status /*status*/) noexcept LOCKED
    {
    }
    // The region that a refusal of this record names, or 0.
    [[nodiscard]] virtual uint64_t region_of(wire::Bytes /*record*/) const noexcept { return 0; }

    // The bytes of Message::add_zero_copy() are free again. It may never come for a failed peer.
    virtual void on_zero_copy_done(Peer & /*to*/, uint64_t /*id*/) noexcept LOCKED {}

    // The peer is lost for good: end whatever waits on it.
    virtual void on_peer_failed(Peer &peer) noexcept LOCKED = 0;

    // Retries what lacked a buffer or credit; true if some remains. Runs at each poll after
    // Transport::request_retry(), until it returns false.
    virtual bool retry() noexcept LOCKED { return false; }

    // Runs a few times within each timeout.
    virtual void on_tick() noexcept LOCKED {}

    // Runs the application's callbacks, each without the lock, after
    // Transport::request_callbacks().
    virtual void run_callbacks() noexcept LOCKED {}
};

} // namespace ofishim
