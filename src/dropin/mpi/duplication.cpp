#include "dropin/mpi/duplication.hpp"

#include "dropin/mpi/calls.hpp"
#include "dropin/mpi/family.hpp"

#include <atomic>

namespace ofishim::mpi {
namespace {

std::atomic<bool> has_begun_one = false;

} // namespace

bool may_be_duplicating() noexcept
{
    return has_begun_one && is_open_mpi();
}

int Comm_idup(MPI_Comm comm, MPI_Comm *copy, MPI_Request *request)
{
    has_begun_one = true;
    return original.Comm_idup(comm, copy, request);
}

int Comm_idup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm *copy, MPI_Request *request)
{
    has_begun_one = true;
    return original.Comm_idup_with_info(comm, info, copy, request);
}

} // namespace ofishim::mpi
