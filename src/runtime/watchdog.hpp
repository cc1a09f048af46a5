// Warns of a long wait, once for the whole job, and names the rank that causes it. It only
// warns: whether a peer is lost is for Liveness to decide.
//
// A rank that has waited long sends an inquiry to the peer that it waits for, which passes it on if
// it waits too. The chain ends at a rank that computes, at one that does not answer, or in a cycle.
// The result then goes down from each rank to the one below it, and the lowest that answers prints
// it. Each rank passes on few notes in a round, so that no rank hears from many.
#pragma once

#include "base/status_record.hpp"
#include "transport/transport.hpp"

namespace ofishim {

class Watchdog final : public Handler {
public:
    struct Options {
        Duration first_warning; // Zero: none.
        // Otherwise a note could make a rank that computes time out, so notes go only to peers that
        // are waited for anyway, and a result is printed where it is found.
        bool all_have_threads;
    };

    // Attaches itself.
    Watchdog(Transport &transport, StatusRecord &status, Options options);

private:
    enum class Kind : uint8_t { inquiry, result };
    enum class Finding : uint8_t { none, computing, silent, cycle };
    // What the waits along an inquiry's chain had in common, from the least telling.
    enum class Chain : uint8_t { guessed, known, same_collective };

    struct Note {
        wire::Record head;
        uint64_t milliseconds;
        int32_t waiter;
        int32_t cause;
        uint32_t hops;
        Call call;
        Chain chain;
        Finding finding;
        uint8_t unused;
    };

    static constexpr uint64_t unsent = UINT64_MAX;

    // The latest note of one kind that was passed on.
    struct Relay {
        Note note{};
        Instant passed_at{};
        int to = unknown_peer; // Until it has acknowledged the note.
        uint64_t end = unsent; // Of the note, in our stream to that peer.
        Duration silence{};
    };

    void watch_own_wait(Instant now) noexcept LOCKED;
    void forward_inquiry(Note inquiry) noexcept LOCKED;
    void conclude(Note note, Finding finding, int cause) noexcept LOCKED;
    void pass_down(const Note &result, int from) noexcept LOCKED;
    void print(const Note &result) noexcept LOCKED;
    [[nodiscard]] std::string explain(const Note &result) const;

    [[nodiscard]] bool passed_lately(const Relay &relay) const noexcept;
    void pass(Relay &relay, Kind kind, const Note &note, int to) noexcept LOCKED;
    int take_silent_peer(Relay &relay) noexcept LOCKED;
    void try_send(Relay &relay) noexcept LOCKED;

    ofishim_status on_record(Peer &from, wire::Bytes record, Reply &reply) noexcept override LOCKED;
    void on_peer_failed(Peer & /*peer*/) noexcept override LOCKED {}
    void on_tick() noexcept override LOCKED;

    Transport &transport_;
    PeerTable &peers_;
    StatusRecord &status_;
    const Options options_;
    const Duration longest_silence_; // A peer that acknowledges no note for this long is silent.

    Instant watched_since_ GUARDED{}; // The start of our own longest wait,
    Duration next_warning_ GUARDED{}; // and its length when it is next worth an inquiry.
    Relay inquiry_ GUARDED;
    Relay result_ GUARDED;
    Instant printed_at_ GUARDED{};
    Instant quiet_until_ GUARDED{};
};

} // namespace ofishim
