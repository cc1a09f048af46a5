#include "dropin/armci/core/mpi_progress.hpp"

#include "dropin/armci/core/failure.hpp"

namespace ofishim::armci {

void MpiProgress::attach(ofishim_context *context, MPI_Comm comm, bool calls_are_serial)
{
    comm_ = comm;
    check_mpi(MPI_Query_thread(&thread_level_), "tell its level of thread support");
    needs_turn_ = thread_level_ == MPI_THREAD_SERIALIZED && !calls_are_serial;
    check_start(ofishim_while_waiting(context, probe, this));
}

bool MpiProgress::may_call_mpi() const
{
    if (needs_turn_) return turn_owner_ == std::this_thread::get_id();
    if (thread_level_ >= MPI_THREAD_SERIALIZED) return true;
    int is_main = 0;
    PMPI_Is_thread_main(&is_main);
    return is_main != 0;
}

// By the PMPI names, since a profiler would record millions of calls that the program never made.
void MpiProgress::probe(void *progress)
{
    // A probe that finds a message makes no progress. MPI_Comm_create_group sends with the tag 0.
    constexpr int unused_tag = 1;
    const auto &self = *static_cast<const MpiProgress *>(progress);
    int found = 0;
    if (self.may_call_mpi())
        PMPI_Iprobe(MPI_ANY_SOURCE, unused_tag, self.comm_, &found, MPI_STATUS_IGNORE);
}

} // namespace ofishim::armci
