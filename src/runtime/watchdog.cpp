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
      longest_silence_(std::clamp<Duration>(options.first_warning, 2s, 10s))
{
    transport.attach(wire::Family::watchdog, *this);
}

void Watchdog::on_tick() noexcept
{
    const Instant now = Clock::now();
    status_.tick(now);
    if (const int silent = take_silent_peer(inquiry_); silent != unknown_peer)
        conclude(inquiry_.note, Finding::silent, silent);
    if (const int silent = take_silent_peer(result_); silent != unknown_peer)
        pass_down(result_.note, silent);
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
    inquiry.chain = Chain::same_collective;
    forward_inquiry(inquiry);
}

void Watchdog::forward_inquiry(Note inquiry) noexcept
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
        inquiry.chain = Chain::guessed;
        if (!options_.all_have_threads) {
            if (rank == 0) conclude(inquiry, Finding::none, rank);
            return;
        }
        // Unless all wait, going round the ranks comes to one that does not.
        next = (rank + 1) % size;
    } else if (wait->call != inquiry.call || kind_of(wait->call).needs != Needs::group) {
        inquiry.chain = std::min(inquiry.chain, Chain::known);
    }
    pass(inquiry_, Kind::inquiry, inquiry, next);
}

void Watchdog::conclude(Note note, Finding finding, int cause) noexcept
{
    note.finding = finding;
    note.cause = cause;
    if (!options_.all_have_threads) return print(note);
    if (!passed_lately(result_)) pass_down(note, peers_.rank());
}

void Watchdog::pass_down(const Note &result, int from) noexcept
{
    for (int to = from - 1; to >= 0; --to) {
        const bool silent = result.finding == Finding::silent && result.cause == to;
        if (!silent && !peers_.member(to)->failed()) return pass(result_, Kind::result, result, to);
    }
    print(result);
}

void Watchdog::print(const Note &result) noexcept
{
    const Instant now = Clock::now();
    const Duration waited = milliseconds(result.milliseconds);
    // Others that were waiting at the last line are not news until that wait has about doubled.
    const bool began_later = now - waited > printed_at_ + longest_silence_;
    if (now < quiet_until_ && !began_later) return;
    printed_at_ = now;
    quiet_until_ = now + waited - waited / 4;
    try {
        const Log log{transport_.options().log.level};
        log(OFISHIM_LOG_WARN, "rank %d has waited %.*f s in %s%s", result.waiter,
            waited < 10s ? 1 : 0, seconds(waited), kind_of(result.call).phrase,
            explain(result).c_str());
    } catch (const std::bad_alloc &) {
        quiet_until_ = {};
    }
}

std::string Watchdog::explain(const Note &result) const
{
    const std::string cause =
        format("rank %d (%s)", result.cause, peers_.member(result.cause)->host_name);
    const bool absent = result.chain == Chain::same_collective;
    const bool guessed = result.chain == Chain::guessed;
    switch (result.finding) {
    case Finding::computing:
        if (absent) return "; " + cause + " has not arrived";
        if (guessed) return "; " + cause + " is computing";
        return "; it is held up by " + cause + ", which is computing";
    case Finding::silent:
        return "; " + cause + (absent ? " has not arrived, and" : "") +
               (options_.all_have_threads
                    ? " does not answer: it is stopped or cannot be reached"
                    : " does not answer: it is stopped, or computes without a progress thread");
    case Finding::cycle:
        if (guessed) return "; the ranks that it may be waiting for are waiting too";
        return "; " + cause + " and other ranks are waiting for each other";
    default: return "";
    }
}

bool Watchdog::passed_lately(const Relay &relay) const noexcept
{
    const Duration round = milliseconds(relay.note.milliseconds) / 2;
    return Clock::now() - relay.passed_at < std::min(round, 3 * longest_silence_);
}

void Watchdog::pass(Relay &relay, Kind kind, const Note &note, int to) noexcept
{
    if (std::exchange(relay.to, to) != to) relay.silence = {};
    relay.note = note;
    relay.note.head = {sizeof note, wire::Family::watchdog, static_cast<uint8_t>(kind), 0};
    relay.passed_at = Clock::now();
    try_send(relay);
}

// The acknowledgement is optional, because a warning must not make a stopped peer time out.
void Watchdog::try_send(Relay &relay) noexcept
{
    Sender &sender = transport_.sender();
    Peer &to = *peers_.member(relay.to);
    relay.end = sender.try_send(to, relay.note, Ack::optional) ? sender.stream(to).sent : unsent;
}

// Counting ticks leaves out the time when we were stopped ourselves.
int Watchdog::take_silent_peer(Relay &relay) noexcept
{
    if (relay.to == unknown_peer) return unknown_peer;
    if (transport_.sender().stream(*peers_.member(relay.to)).acknowledged >= relay.end)
        return relay.to = unknown_peer;
    if (relay.end == unsent) try_send(relay);
    relay.silence += transport_.liveness().tick_period();
    return relay.silence > longest_silence_ ? std::exchange(relay.to, unknown_peer) : unknown_peer;
}

ofishim_status Watchdog::on_record(Peer &from, wire::Bytes record, Reply & /*reply*/) noexcept
{
    Note note{};
    const bool valid = wire::take(record, note) && peers_.member(from.number) != nullptr &&
                       peers_.member(note.waiter) != nullptr &&
                       peers_.member(note.cause) != nullptr &&
                       static_cast<size_t>(note.call) < call_kinds.size() &&
                       note.milliseconds <= static_cast<uint64_t>(longest_timeout / 1ms) &&
                       note.head.kind <= static_cast<uint8_t>(Kind::result);
    if (!valid) return OFISHIM_ERR_ARGUMENT;

    if (static_cast<Kind>(note.head.kind) == Kind::inquiry) {
        forward_inquiry(note);
    } else {
        conclude(note, note.finding, note.cause);
    }
    return OFISHIM_OK;
}

} // namespace ofishim
