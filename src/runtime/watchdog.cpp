#include "runtime/watchdog.hpp"

#include "base/setting_value.hpp"
#include "base/text.hpp"
#include "runtime/status_file.hpp"

namespace ofishim {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

// A rank whose wait is younger is still at work, however often it waits.
constexpr Duration settling_time = 1s;

// A server may rightly wait for ever for its next client.
bool is_idling(const WaitReason &wait, const PeerTable &peers)
{
    if (wait.peer != unknown_peer) return peers.member(wait.peer) == nullptr;
    return wait.call == Call::receive || wait.call == Call::channel_poll;
}

} // namespace

Watchdog::Watchdog(Transport &transport, StatusRecord &status, Options options)
    : transport_(transport), peers_(transport.peers()), status_(status), options_(options),
      patience_(std::clamp<Duration>(options.first_warning, 2s, 10s))
{
    transport.attach(wire::Family::watchdog, *this);
}

void Watchdog::on_tick() noexcept
{
    const Instant now = Clock::now();
    status_.tick(now);
    if (const int silent = take_silent_peer(inquiry_); silent != unknown_peer)
        conclude(inquiry_.note, Finding::silent, silent);
    if (const int silent = take_silent_peer(verdict_); silent != unknown_peer)
        pass_down(verdict_.note, silent);
    watch_own_wait(now);
}

void Watchdog::watch_own_wait(Instant now) noexcept
{
    const std::optional<CurrentWait> wait = status_.longest_wait();
    if (!wait) return;
    if (const Peer *peer = peers_.member(wait->peer);
        peer != nullptr && peer->host_name != nullptr) {
        set_name(status_.named_host, peer->host_name);
        status_.named_peer = wait->peer;
    }
    if (options_.first_warning == Duration::zero() || peers_.member_count() == 1 ||
        is_idling(*wait, peers_))
        return;
    if (std::exchange(watched_since_, wait->since) != wait->since)
        next_warning_ = options_.first_warning;
    const Duration waited = now - wait->since;
    if (waited < next_warning_) return;
    while (next_warning_ <= waited) next_warning_ *= 2;

    Note inquiry{};
    inquiry.milliseconds = static_cast<uint64_t>(waited / 1ms);
    inquiry.waiter = peers_.rank();
    inquiry.call = wait->call;
    inquiry.trail = Trail::same_collective;
    pursue(inquiry);
}

void Watchdog::pursue(Note inquiry) noexcept
{
    const int rank = peers_.rank();
    const auto size = static_cast<int>(peers_.member_count());
    const std::optional<CurrentWait> wait = status_.longest_wait();
    const Duration settled = std::min(settling_time, milliseconds(inquiry.milliseconds) / 4 + 0ns);
    if (!wait || Clock::now() - wait->since < settled) {
        if (inquiry.waiter != rank) conclude(inquiry, Finding::computing, rank);
        return;
    }
    // Of the inquiries that meet here, only the lowest waiter's goes on, and so can come round.
    const bool met = passed_lately(inquiry_);
    if (met && inquiry.waiter > inquiry_.note.waiter) return;
    const bool returned = met && inquiry.waiter == inquiry_.note.waiter && inquiry.hops != 0;
    if (returned || inquiry.hops++ > peers_.member_count())
        return conclude(inquiry, Finding::cycle, rank);

    int next = wait->peer;
    if (peers_.member(next) == nullptr || next == rank) {
        inquiry.trail = Trail::guessed;
        if (!options_.all_have_threads) {
            if (rank == 0) conclude(inquiry, Finding::none, rank);
            return;
        }
        // Unless all wait, going round the ranks comes to one that does not.
        next = (rank + 1) % size;
    } else if (wait->call != inquiry.call || kind_of(wait->call).needs != Needs::group) {
        inquiry.trail = std::min(inquiry.trail, Trail::known);
    }
    pass(inquiry_, Kind::inquiry, inquiry, next);
}

void Watchdog::conclude(Note note, Finding finding, int culprit) noexcept
{
    note.finding = finding;
    note.culprit = culprit;
    if (!options_.all_have_threads) return print(note);
    if (!passed_lately(verdict_)) pass_down(note, peers_.rank());
}

void Watchdog::pass_down(const Note &verdict, int from) noexcept
{
    for (int to = from - 1; to >= 0; --to) {
        const bool silent = verdict.finding == Finding::silent && verdict.culprit == to;
        if (!silent && !peers_.member(to)->failed())
            return pass(verdict_, Kind::verdict, verdict, to);
    }
    print(verdict);
}

void Watchdog::print(const Note &verdict) noexcept
{
    const Instant now = Clock::now();
    const Duration waited = milliseconds(verdict.milliseconds);
    // Others that were waiting at the last line are not news until that wait has about doubled.
    const bool began_later = now - waited > printed_at_ + patience_;
    if (now < quiet_until_ && !began_later) return;
    printed_at_ = now;
    quiet_until_ = now + waited - waited / 4;
    try {
        const Log log{transport_.options().log.level};
        log(OFISHIM_LOG_WARN, "rank %d has waited %.*f s in %s%s", verdict.waiter,
            waited < 10s ? 1 : 0, seconds(waited), kind_of(verdict.call).phrase,
            explain(verdict).c_str());
    } catch (const std::bad_alloc &) {
        quiet_until_ = {};
    }
}

std::string Watchdog::explain(const Note &verdict) const
{
    const std::string culprit =
        format("rank %d (%s)", verdict.culprit, peers_.member(verdict.culprit)->host_name);
    const bool absent = verdict.trail == Trail::same_collective;
    const bool guessed = verdict.trail == Trail::guessed;
    switch (verdict.finding) {
    case Finding::computing:
        if (absent) return "; " + culprit + " has not arrived";
        if (guessed) return "; " + culprit + " is computing";
        return "; it is held up by " + culprit + ", which is computing";
    case Finding::silent:
        return "; " + culprit + (absent ? " has not arrived, and" : "") +
               (options_.all_have_threads
                    ? " does not answer: it is stopped or cannot be reached"
                    : " does not answer: it is stopped, or computes without a progress thread");
    case Finding::cycle:
        if (guessed) return "; the ranks that it may be waiting for are waiting too";
        return "; " + culprit + " and other ranks are waiting for each other";
    default: return "";
    }
}

bool Watchdog::passed_lately(const Relay &relay) const noexcept
{
    const Duration round = milliseconds(relay.note.milliseconds) / 2;
    return Clock::now() - relay.passed_at < std::min(round, 3 * patience_);
}

void Watchdog::pass(Relay &relay, Kind kind, const Note &note, int to) noexcept
{
    if (std::exchange(relay.to, to) != to) relay.silence = {};
    relay.note = note;
    relay.note.head = {sizeof note, wire::Family::watchdog, static_cast<uint8_t>(kind), 0};
    relay.passed_at = Clock::now();
    relay.sent = try_send(*peers_.member(to), relay.note);
}

// Counting ticks leaves out the time when we were stopped ourselves.
int Watchdog::take_silent_peer(Relay &relay) noexcept
{
    if (relay.to == unknown_peer) return unknown_peer;
    if (!relay.sent) relay.sent = try_send(*peers_.member(relay.to), relay.note);
    relay.silence += transport_.liveness().tick_period();
    return relay.silence > patience_ ? std::exchange(relay.to, unknown_peer) : unknown_peer;
}

// A note asks for no acknowledgement, so that a peer which ignores it does not time out.
bool Watchdog::try_send(Peer &to, const Note &note) noexcept
{
    Message *batch = transport_.sender().try_batch(to, {sizeof note});
    if (batch == nullptr) return false;
    batch->add(note);
    transport_.sender().send(to);
    return true;
}

ofishim_status Watchdog::on_record(Peer &from, wire::Bytes record, Reply & /*reply*/) noexcept
{
    Note note{};
    const bool valid = wire::take(record, note) && peers_.member(from.number) != nullptr &&
                       peers_.member(note.waiter) != nullptr &&
                       peers_.member(note.culprit) != nullptr &&
                       static_cast<size_t>(note.call) < call_kinds.size() &&
                       note.milliseconds <= static_cast<uint64_t>(longest_timeout / 1ms) &&
                       note.head.kind <= static_cast<uint8_t>(Kind::receipt);
    if (!valid) return OFISHIM_ERR_ARGUMENT;

    const auto kind = static_cast<Kind>(note.head.kind);
    if (kind == Kind::receipt) {
        Relay &relay = static_cast<Kind>(note.head.detail) == Kind::inquiry ? inquiry_ : verdict_;
        if (relay.to == from.number && relay.sent) relay.to = unknown_peer;
        return OFISHIM_OK;
    }
    Note receipt = note;
    receipt.head = {sizeof receipt, wire::Family::watchdog, static_cast<uint8_t>(Kind::receipt),
                    note.head.kind};
    try_send(from, receipt);
    if (kind == Kind::inquiry) {
        pursue(note);
    } else {
        conclude(note, note.finding, note.culprit);
    }
    return OFISHIM_OK;
}

} // namespace ofishim
