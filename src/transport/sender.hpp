// The transport's outgoing half: batches under credit, and replies. Only the calls that take a
// ProgressLock wait.
#pragma once

#include "progress/lock.hpp"
#include "transport/bypass.hpp"
#include "transport/message.hpp"
#include "transport/pool.hpp"

namespace ofishim {

// Positions in our stream of batches to one peer.
struct SendStream {
    uint64_t sent = 0;         // Where the open or next batch starts.
    uint64_t filled = 0;       // Where the last batch that must arrive ends.
    uint64_t requested = 0;    // The peer has been asked to acknowledge up to here.
    uint64_t acknowledged = 0; // The peer has applied up to here.
};

// Whether a batch asks its peer to acknowledge it.
enum class Ack : uint8_t {
    none,
    optional, // Silence after it starts no timeout.
    required,
};

class Sender {
public:
    // One stalled peer must leave buffers for the others.
    static constexpr uint32_t batches_per_peer = 12;
    static constexpr uint32_t replies_per_peer = 6;

    explicit Sender(Transport &transport);

    // What an empty batch is sure to hold.
    [[nodiscard]] BatchSpace batch_capacity() const noexcept { return capacity_; }
    // Whether batches are long enough to carry a long transfer at full speed, as on TCP.
    [[nodiscard]] bool streams() const noexcept { return suits_zero_copy(capacity_.records); }
    // Whether so many bytes are better sent from where they lie.
    [[nodiscard]] bool suits_zero_copy(size_t bytes) const noexcept
    {
        return bytes >= shortest_zero_copy_;
    }
    [[nodiscard]] const Pool<Message> &batch_pool() const noexcept LOCKED { return batches_; }
    [[nodiscard]] const Pool<Message> &reply_pool() const noexcept LOCKED { return replies_; }

    [[nodiscard]] const SendStream &stream(const Peer &peer) const noexcept LOCKED
    {
        close_bypass(peer);
        return states_[peer];
    }
    // Within 2^31 of the stream's position, which it gives without closing the bypass.
    [[nodiscard]] uint64_t rough_position(const Peer &peer) const noexcept LOCKED
    {
        return states_[peer].sent;
    }
    // The batch that is being filled, or null. It leaves at the next poll or send().
    [[nodiscard]] Message *open_batch(const Peer &peer) const noexcept LOCKED
    {
        return states_[peer].open;
    }
    [[nodiscard]] bool awaits_reply(const Peer &peer) const noexcept LOCKED
    {
        return !states_[peer].awaiting_reply.empty();
    }
    // Whether a stream of reads that can wait may have another. It may always have one.
    [[nodiscard]] bool has_batches_to_spare(const Peer &peer) const noexcept LOCKED;
    // Whether the provider has yet to accept something that was sent.
    [[nodiscard]] bool has_unposted(const Peer &peer) const noexcept LOCKED
    {
        return states_[peer].first_unposted != nullptr;
    }
    // Whether silence now means that the peer is not doing its part.
    [[nodiscard]] bool expects_answer(const Peer &peer) const noexcept LOCKED;

    // The open batch with at least `need` left, sending a fuller one first; null while there is no
    // credit or buffer, or if the peer has failed. `need` must fit batch_capacity().
    Message *try_batch(Peer &peer, BatchSpace need) noexcept LOCKED
    {
        Message *open = open_batch(peer);
        return open != nullptr && open->fits(need) ? open : start_batch(peer);
    }
    // Likewise, but waits for credit, and fails if the peer does.
    Message &batch(ProgressLock &lock, Peer &peer, BatchSpace need) LOCKED
    {
        Message *open = open_batch(peer);
        return open != nullptr && open->fits(need) ? *open : await_batch(lock, peer, need);
    }

    // Likewise for an empty one that waits at the peer's hold.
    void start_fenced_batch(ProgressLock &lock, Peer &peer, wire::Fence fence) LOCKED;

    // Sends the open batch, if there is one. An application thread passes its lock.
    void send(Peer &peer, bool wants_ack = false) noexcept LOCKED;
    void send(ProgressLock &lock, Peer &peer, bool wants_ack = false) noexcept LOCKED
    {
        lock.begin_polling();
        send(peer, wants_ack);
    }

    // For ShortBatches, which may start below this position. It is 0 if none may go now.
    [[nodiscard]] uint64_t end_of_short_batches(const Peer &peer) const noexcept LOCKED;
    void count_short_batch(Peer &peer, uint64_t weight) noexcept LOCKED;
    // Takes over what was sent through it. Null if the peer has none.
    Bypass *close_bypass(const Peer &peer) const noexcept LOCKED
    {
        Bypass *bypass = peer.bypass.load(std::memory_order_relaxed);
        if (bypass != nullptr) close(*bypass, states_[peer]);
        return bypass;
    }

    // These four return false if they must be tried again.
    template <class Record> bool try_send(Peer &peer, const Record &record, Ack ack) noexcept LOCKED
    {
        Message *batch = try_batch(peer, {sizeof record});
        if (batch == nullptr) return false;
        batch->add(record);
        if (ack == Ack::optional) batch->header().flags |= wire::wants_ack;
        send(peer, ack == Ack::required);
        return true;
    }
    // Makes sure that SendStream::acknowledged will reach `position`.
    bool request_ack(Peer &peer, uint64_t position) noexcept LOCKED;
    // Asks for a sign of life.
    bool probe(Peer &peer) noexcept LOCKED;
    // Sends the last batch, which fails us at the peer.
    bool try_disconnect(Peer &peer) noexcept LOCKED;

    // Waits until the peer has applied our stream up to `position`, or has failed.
    void await_ack(ProgressLock &lock, Peer &peer, uint64_t position) LOCKED;
    // Likewise for an acknowledgement that was asked for already, and only until `deadline`.
    void linger(ProgressLock &lock, const Peer &peer, uint64_t position,
                Instant deadline) const LOCKED;

    // For the receiver. The first is false if the header acknowledges what was never sent.
    bool take_ack(Peer &peer, const wire::Header &header) noexcept LOCKED;
    void take_reply(Peer &peer, uint64_t position, wire::Bytes data) noexcept LOCKED;
    Message *try_reply_buffer(Peer &peer) noexcept LOCKED; // Null if none is free.
    void send_reply(Message &reply, uint64_t position, Reply &data) noexcept LOCKED;
    void send_ack(Peer &peer) noexcept LOCKED; // Now, or as soon as there is a buffer.

    // For the rails. The first sends a reply buffer that has its header already.
    void relay(Message &reply, size_t bytes) noexcept LOCKED;
    // The peer's rail is lost, and its stream goes on directly. False if it cannot.
    bool leave_rail(Peer &peer) noexcept LOCKED;

    // For the transport's poll.
    [[nodiscard]] bool has_open_batches() const noexcept LOCKED { return open_count_ != 0; }
    [[nodiscard]] bool has_backlog() const noexcept LOCKED { return !backlog_.empty(); }
    void send_open_batches() noexcept LOCKED;
    void retry() noexcept LOCKED;
    void on_tick() noexcept LOCKED;
    void discard(Peer &failed) noexcept LOCKED;

private:
    struct State : SendStream {
        Message *open = nullptr;
        Message *first_unposted = nullptr; // Turned away by the provider for now; chained in order.
        Message *last_unposted = nullptr;
        std::vector<Message *> awaiting_reply;
        uint64_t railed = 0;        // Where the last batch that was posted to the rail ends,
        uint64_t railed_filled = 0; // and the last such that was not empty.
        uint32_t batches_held = 0;
        uint32_t replies_held = 0;
        // An acknowledgement counts only once the refusals that it covers have been named, so that
        // a flush finds them.
        uint64_t applied = 0;
        uint32_t refused = 0;
        uint32_t refusals_named = 0;
        bool is_held = false;
        bool knows_us = false; // It has sent us a message, so batches need not carry our address.
        bool owes_ack = false;
        bool has_left_rail = false;

        [[nodiscard]] bool in_use() const noexcept
        {
            return batches_held != 0 || replies_held != 0;
        }
    };

    std::unique_ptr<Message> make_message(BatchSpace capacity);
    [[nodiscard]] bool needs_our_address(const Peer &peer) const noexcept LOCKED;
    [[nodiscard]] uint64_t low_on_credit_at(const State &state) const noexcept;
    [[nodiscard]] bool is_low_on_credit(const State &state) const noexcept
    {
        return state.sent >= low_on_credit_at(state);
    }
    void close(Bypass &bypass, State &state) const noexcept LOCKED;
    Message *start_batch(Peer &peer) noexcept LOCKED;
    Message &await_batch(ProgressLock &lock, Peer &peer, BatchSpace need) LOCKED;
    void take_refusals(Peer &peer, wire::Bytes list) noexcept LOCKED;
    static void advance(State &state) noexcept;
    void transmit(Message &message) noexcept LOCKED;
    void post(Message &message) noexcept LOCKED;
    bool is_reachable(const Peer &peer, Peer &hop) noexcept LOCKED;
    void note_railed(const Message &batch) noexcept LOCKED;
    [[nodiscard]] static bool lacks_probe(const State &state) noexcept;
    bool try_post(Message &message) noexcept LOCKED;
    void post_queued(State &state) noexcept LOCKED;
    void release(Message &message) noexcept LOCKED;
    static void on_sent(Posted &posted, int error, size_t length) LOCKED;

    Transport &transport_;
    const BatchSpace capacity_;
    const size_t shortest_zero_copy_;
    const ofishim_address own_address_;
    PerPeer<State> states_ GUARDED;
    Pool<Message> batches_ GUARDED;
    Pool<Message> replies_ GUARDED;
    PeerSet opened_ GUARDED;
    PeerSet backlog_ GUARDED;
    PeerSet unconfirmed_ GUARDED; // Their rails may still have data of ours.
    size_t open_count_ GUARDED = 0;
};

} // namespace ofishim
