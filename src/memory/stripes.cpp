#include "memory/stripes.hpp"

#include "base/relax.hpp"
#include "base/text.hpp"
#include "memory/local_ranks.hpp"
#include "progress/wait_policy.hpp"

#include <sched.h>
#include <thread>

namespace ofishim {
namespace {

std::string name_of_holder(int rank)
{
    return rank == no_rank ? "a process that is not our peer" : format("peer %d", rank);
}

} // namespace

bool Stripes::has_stalled_holder(StripeSet set) const noexcept
{
    for (; set != 0; set &= set - 1) {
        const auto &word = table->lowest(set);
        const uint64_t holder = word.load(std::memory_order_relaxed);
        if (holder == 0) continue;
        const Instant limit = Clock::now() + wait_policy::long_wait;
        for (; word.load(std::memory_order_relaxed) == holder; relax()) {
            if (Clock::now() > limit) return true;
        }
    }
    return false;
}

void StripeLock::contend(const Stripes &stripes, StripeSet set, StripeSet held)
{
    while (held != set) {
        const StripeSet wanted = set & ~held;
        const StripeSet next = wanted & -wanted;
        release(*stripes.table, held & -next);
        held &= next - 1;
        await_lowest(stripes, wanted, held);
        held |= next;
        held |= take_free(stripes, set & ~held);
    }
}

// A holder that has lost its core makes us let go of `held`. Otherwise those who need one of ours
// would wait too, holding theirs, and so on through the whole table.
void StripeLock::await_lowest(const Stripes &stripes, StripeSet wanted, StripeSet &held)
{
    std::atomic<uint64_t> &word = stripes.table->lowest(wanted);
    const Duration timeout = stripes.local_ranks->timeout();
    const char *host = stripes.local_ranks->host_name();
    Duration waited{};
    uint64_t last_holder = 0;
    ShownWait shown;
    for (Instant before = Clock::now(), held_since = before;;) {
        uint64_t holder = word.load(std::memory_order_relaxed);
        if (holder == 0 &&
            word.compare_exchange_strong(holder, stripes.me, std::memory_order_acquire)) {
            return;
        }
        // Time when we were stopped ourselves is not held against the holder.
        const Instant now = Clock::now();
        waited +=
            std::min<Duration>(now - std::exchange(before, now), std::chrono::milliseconds(100));
        // Nor is the time for which others held it.
        if (std::exchange(last_holder, holder) != holder) {
            waited = std::min(waited, wait_policy::yield_time);
            held_since = now;
        }
        if (now - held_since > wait_policy::long_wait)
            release(*stripes.table, std::exchange(held, 0));

        const Pause pause = wait_policy::on_shared_lock(waited);
        if (pause.kind == Pause::spin) {
            relax();
        } else if (pause.kind == Pause::yield) {
            sched_yield();
        } else if (const auto [rank, has_ended] = stripes.local_ranks->holder(holder); has_ended) {
            if (!word.compare_exchange_strong(holder, 0)) continue;
            release(*stripes.table, held);
            fail(OFISHIM_ERR_PEER,
                 "%s (%s) died while updating the memory of peer %d, which may be half changed",
                 name_of_holder(rank).c_str(), host, stripes.owner);
        } else if (timeout != Duration::zero() && waited > timeout) {
            release(*stripes.table, held);
            fail(OFISHIM_ERR_TIMEOUT,
                 "%s (%s) has been updating the memory of peer %d for %.3g s: it is stopped",
                 name_of_holder(rank).c_str(), host, stripes.owner, seconds(timeout));
        } else {
            shown.show(stripes.local_ranks->status(), {Call::wait, rank}, now);
            std::this_thread::sleep_for(pause.limit);
        }
    }
}

} // namespace ofishim
