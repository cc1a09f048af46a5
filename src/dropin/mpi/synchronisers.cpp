#include "dropin/mpi/synchronisers.hpp"

#include "dropin/mpi/failure.hpp"
#include "dropin/mpi/progress.hpp"

#include <ofishim/sync.h>

namespace ofishim::mpi {

Synchronisers::Synchronisers(ofishim_context *context, ofishim_team *team)
    : context_(context), members_(ofishim_team_group(team))
{
    check(ofishim_rwlocks_create(context, &members_, serial_lock + 1, &locks_));
    const ofishim_memory_options options{sizeof options, OFISHIM_MEMORY_HOST, 0,
                                         OFISHIM_MEMORY_ON_DEMAND};
    const size_t bytes = counter_of(Signal::posted, members_.size) * sizeof(uint64_t);
    check(ofishim_window_allocate(context, &members_, bytes, &options, &counters_));
}

void Synchronisers::free() const
{
    const ofishim_status first = ofishim_rwlocks_free(locks_);
    check(ofishim_window_free(counters_));
    check(first);
}

void Synchronisers::send(Signal signal, const std::vector<int> &ranks) const
{
    const uint64_t offset = counter_of(signal, members_.rank) * sizeof(uint64_t);
    ofishim_status status = OFISHIM_OK; // One that is lost must not leave the others waiting.
    for (const int rank : ranks) {
        const ofishim_status sent =
            ofishim_put_signal(counters_, rank, 0, nullptr, 0, offset, 1, OFISHIM_OP_SUM, nullptr);
        if (sent != OFISHIM_OK) status = sent;
    }
    check(status);
}

bool Synchronisers::take(Signal signal, std::vector<int> &ranks, bool wait)
{
    const auto *counters = static_cast<const uint64_t *>(ofishim_window_base(counters_));
    for (; !ranks.empty(); ranks.pop_back()) {
        const size_t counter = counter_of(signal, ranks.back());
        uint64_t &taken = taken_[static_cast<size_t>(signal)][ranks.back()];
        if (__atomic_load_n(&counters[counter], __ATOMIC_ACQUIRE) == taken) {
            ofishim_window_part sender{};
            sender.struct_size = sizeof sender;
            check(ofishim_window_get_part(counters_, ranks.back(), &sender));
            const ofishim_status status =
                ofishim_wait_word(context_, &counters[counter], OFISHIM_NOT_EQUAL, taken,
                                  sender.peer, wait ? OFISHIM_FOREVER : 0, nullptr);
            if (status == OFISHIM_AGAIN) {
                let_mpi_progress();
                return false;
            }
            check(status);
        }
        ++taken;
    }
    return true;
}

} // namespace ofishim::mpi
