// A way to communicate, as the transport sees it.
#pragma once

#include "transport/message.hpp"

namespace ofishim {

// All but call_back() run under the progress lock, on any thread, and must not wait for a peer.
class Service {
public:
    Service() = default;
    Service(const Service &) = delete;
    Service &operator=(const Service &) = delete;
    virtual ~Service() = default;

    // Applies one record of this service's family, head included, trusting none of its bytes.
    // Records come in the order sent. A status other than OK refuses it, which the sender learns.
    virtual ofishim_status serve(Peer &from, wire::Bytes record, Answer &answer) noexcept = 0;

    // The answer to a batch has come. Only one-sided records ask for one.
    virtual void answered(Peer & /*from*/, wire::Bytes /*notes*/, wire::Bytes /*data*/) noexcept {}

    // The bytes of Message::borrow() are free again. It may never come for a peer that has failed.
    virtual void returned(Peer &to, uint64_t receipt) noexcept = 0;

    // The peer is lost for good: end whatever waits on it.
    virtual void peer_failed(Peer &link) noexcept = 0;

    // Retries what lacked a buffer or credit; true if some remains. Runs at each poll after
    // Transport::request_advance(), until it returns false.
    virtual bool advance() noexcept { return false; }

    // Runs a few times within each timeout.
    virtual void tick() noexcept {}

    // Runs the application's callbacks, without the lock, after Transport::request_call_back().
    virtual void call_back() noexcept {}
};

} // namespace ofishim
