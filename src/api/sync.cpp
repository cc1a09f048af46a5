#include "api/one_sided.hpp"
#include "base/deadline.hpp"

using namespace ofishim;

namespace {

Peer &peer_of(Transport &transport, int number)
{
    if (Peer *member = transport.peers().member(number)) return *member;
    const ProgressGuard guard(transport.mutex());
    return transport.peers().at(number);
}

// The peer that a rank of a window, or of the address space, stands for.
Peer &peer_of(const TargetMap &space, int rank)
{
    if (space.window() != nullptr) return *space.window()->part(rank).peer;
    return peer_of(space.engine().transport(), rank);
}

// True if the rank's part is mapped here, and nothing is under way to it over the network.
OFISHIM_INLINE inline bool is_settled(const ofishim_window *window, int rank)
{
    const Segment *part = window == nullptr ? nullptr : unwrap(window)->mapped_part(rank);
    return part != nullptr && Router::is_lock_free(*part);
}

bool holds(uint64_t word, ofishim_comparison comparison, uint64_t value)
{
    switch (comparison) {
    case OFISHIM_EQUAL: return word == value;
    case OFISHIM_NOT_EQUAL: return word != value;
    case OFISHIM_AT_LEAST: return word >= value;
    default: return word <= value;
    }
}

ofishim_status progress_for(const char *function, ofishim_context *context,
                            ofishim_condition condition, void *user, int64_t timeout_ms) noexcept
{
    return on(function, context, [&](Context &self) {
        const Deadline deadline(timeout_ms);
        const OperationCounters::Sample sample(self.engine().counters(), Call::condition);
        bool done = required(condition, "condition")(user) != 0;
        if (!done) {
            ProgressLock lock(self.transport().progress());
            lock.wait_outside({Call::condition}, [&] {
                done = condition(user) != 0;
                return done || deadline.passed();
            });
        }
        if (done) self.status().note_synchronisation();
        return done ? OFISHIM_OK : OFISHIM_AGAIN;
    });
}

} // namespace

ofishim_status ofishim_flush_rank(ofishim_window *window, int rank) noexcept
{
    if (is_settled(window, rank)) {
        Flusher::publish_stores();
        return OFISHIM_OK;
    }
    return on(__func__, window, [&](const TargetMap &space) {
        Flusher &flusher = space.engine().flusher();
        Window *own = space.window();
        if (rank == OFISHIM_ALL_RANKS) return space.flush();
        if (own == nullptr) return flusher.flush_peer(rank);
        flusher.flush_peer(own->part(rank).peer->number, &own->unflushed());
    });
}

ofishim_status ofishim_flush_local(ofishim_window *window, int rank) noexcept
{
    if (is_settled(window, rank)) return OFISHIM_OK;
    return on(__func__, window, [&](const TargetMap &space) {
        Window *own = space.window();
        space.engine().flusher().wait_for(rank == OFISHIM_ALL_RANKS ? nullptr
                                                                    : &peer_of(space, rank),
                                          own == nullptr ? nullptr : &own->unflushed());
    });
}

ofishim_status ofishim_fence(ofishim_window *window, int rank) noexcept
{
    if (is_settled(window, rank)) {
        Flusher::keep_program_order();
        return OFISHIM_OK;
    }
    return on(__func__, window, [&](const TargetMap &space) {
        Flusher &flusher = space.engine().flusher();
        if (rank == OFISHIM_ALL_RANKS) return flusher.fence_all();
        flusher.fence(peer_of(space, rank));
    });
}

ofishim_status ofishim_hold(ofishim_context *context, uint64_t name) noexcept
{
    return on(__func__, context, [&](Context &self) {
        return self.transport().receiver().hold().set(name) ? OFISHIM_AGAIN : OFISHIM_OK;
    });
}

ofishim_status ofishim_fence_hold(ofishim_context *context, int peer, uint64_t name,
                                  int64_t timeout_ms) noexcept
{
    return on(__func__, context, [&](Context &self) {
        self.engine().flusher().holds().set(peer_of(self.transport(), peer),
                                            {name, duration_of(timeout_ms)});
    });
}

ofishim_status ofishim_put_signal(ofishim_window *window, int rank, uint64_t offset,
                                  const void *source, size_t length, uint64_t signal_offset,
                                  uint64_t value, ofishim_op op, ofishim_ticket *ticket) noexcept
{
    clear(ticket);
    return on(__func__, window, [&](const TargetMap &space) {
        const Action update =
            UncheckedAction{Verb::accumulate, OFISHIM_UINT64, number_in(op)}.checked();
        if (update.op == OFISHIM_OP_NONE)
            fail(OFISHIM_ERR_ARGUMENT, "OFISHIM_OP_NONE would signal nothing");
        Engine &engine = space.engine();
        const Segment signal = locate_word(space, rank, signal_offset, sizeof value);
        if (length != 0) {
            const Segment data = space.locate(rank, offset, length, Verb::put);
            Operation put(data, {Verb::put},
                          Block::one_row(required(source, "source"), offset, length));
            put.leads = true;
            engine.issue(put, ticket);
        }
        Operation notify(signal, update, Block::one_row(&value, signal_offset, sizeof value));
        engine.issue(notify, nullptr);
        engine.send_now(*signal.peer);
    });
}

ofishim_status ofishim_wait_word(ofishim_context *context, const uint64_t *word,
                                 ofishim_comparison comparison, uint64_t value, int peer,
                                 int64_t timeout_ms, uint64_t *seen) noexcept
{
    return on(__func__, context, [&](Context &self) {
        if (reinterpret_cast<uintptr_t>(required(word, "word")) % sizeof *word != 0)
            fail(OFISHIM_ERR_ARGUMENT, "`word` is not aligned to its 8 bytes");
        if (number_in(comparison) > OFISHIM_AT_MOST) {
            fail(OFISHIM_ERR_ARGUMENT, "%d is not a comparison",
                 static_cast<int>(number_in(comparison)));
        }
        const Deadline deadline(timeout_ms);
        const OperationCounters::Sample sample(self.engine().counters(), Call::condition);
        Transport &transport = self.transport();
        const bool on_device = self.devices().locate(word, sizeof *word).gpu != nullptr;
        ProgressLock lock(transport.progress());
        Peer *writer = peer == OFISHIM_ANY_PEER ? nullptr : &transport.peers().at(peer);
        const auto reached = [&] {
            uint64_t now = on_device ? 0 : __atomic_load_n(word, __ATOMIC_ACQUIRE);
            if (on_device) self.devices().copy(&now, word, sizeof now);
            if (seen != nullptr) *seen = now;
            return holds(now, comparison, value);
        };
        if (reached()) return OFISHIM_OK;

        std::optional<PeerWatch> watch;
        if (writer != nullptr) watch.emplace(transport.liveness(), *writer);
        lock.poll();
        bool done = false;
        // A neighbour's store announces nothing.
        lock.retry_until({Call::condition, peer}, [&]() LOCKED {
            const bool lost = writer != nullptr && !writer->usable();
            done = reached();
            if (!done && lost) fail_unusable(*writer);
            return done || deadline.passed();
        });
        if (done) self.status().note_synchronisation();
        // The caller may be polling, and then no one wait is long enough to notice a loss.
        if (!done && writer != nullptr) transport.liveness().ping(lock, *writer);
        return done ? OFISHIM_OK : OFISHIM_AGAIN;
    });
}

ofishim_status ofishim_progress_until(ofishim_context *context, ofishim_condition condition,
                                      void *user) noexcept
{
    return progress_for(__func__, context, condition, user, OFISHIM_FOREVER);
}

ofishim_status ofishim_progress_for(ofishim_context *context, ofishim_condition condition,
                                    void *user, int64_t timeout_ms) noexcept
{
    return progress_for(__func__, context, condition, user, timeout_ms);
}
