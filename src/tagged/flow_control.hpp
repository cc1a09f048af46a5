// Bounds what a sender's unexpected messages can cost their receiver, which gives credit back as
// receives take them. `bytes` below are those that a message carries with it: 0 for a rendezvous.
#pragma once

#include "tagged/protocol.hpp"
#include "transport/transport.hpp"

namespace ofishim::tagged {

class FlowControl {
public:
    FlowControl(Transport &transport, size_t longest_eager);

    // As a sender. While a peer has no room it is watched, since only it can end the wait.
    bool has_room(Peer &to, size_t bytes) noexcept LOCKED;
    void spend(const Peer &to, size_t bytes) noexcept LOCKED { states_[to].spent += cost(bytes); }
    // Straight after a short batch: lends what room is left to the peer's bypass, and opens that.
    void open_bypass(Peer &to) noexcept LOCKED;
    bool take_credit(const Peer &from, Credit credit) noexcept LOCKED; // False if it is too much.
    void stop_waiting(const Peer &peer) noexcept LOCKED;
    [[nodiscard]] size_t starved_count() const noexcept LOCKED { return starved_count_; }

    // As a receiver. The first is false if the message is beyond its sender's allowance.
    bool note_arrival(const Peer &from, size_t bytes) noexcept LOCKED;
    void note_match(const Peer &from, size_t bytes) noexcept LOCKED
    {
        states_[from].matched += cost(bytes);
    }
    [[nodiscard]] bool owes_credit(const Peer &to) const noexcept LOCKED;
    // Adds what is owed to the open batch; false if there is none to be had.
    bool try_give_credit(Peer &to) noexcept LOCKED;

private:
    struct State {
        uint64_t spent = 0;    // The cost of our messages to the peer,
        uint64_t refunded = 0; // and of those that it has reported as matched.
        uint64_t arrived = 0;  // The cost of its messages to us,
        uint64_t matched = 0;  // of those that receives took,
        uint64_t reported = 0; // and of those that we told it of.
        bool starved = false;
    };

    Transport &transport_;
    const size_t longest_eager_;
    PerPeer<State> states_ GUARDED;
    size_t starved_count_ GUARDED = 0;
};

} // namespace ofishim::tagged
