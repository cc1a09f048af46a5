#include "dropin/mpi/deferral.hpp"

#include "dropin/launch.hpp"
#include "dropin/mpi/family.hpp"

#include <cstring>
#include <link.h>
#include <strings.h>
#include <unistd.h>

namespace ofishim::mpi {
namespace {

// The window may then be for device memory, which the MPI may not take.
bool has_cuda()
{
    const auto is_driver = [](dl_phdr_info *file, size_t /*size*/, void * /*unused*/) {
        return std::strstr(file->dlpi_name, "/libcuda.so") != nullptr ? 1 : 0;
    };
    return dl_iterate_phdr(is_driver, nullptr) != 0;
}

void tell_once(const Team &team)
{
    static std::atomic<bool> told = false;
    if (team.rank() != 0 || told.exchange(true)) return;
    const std::string level = setting("OFISHIM_LOG");
    for (const char *verbose : {"info", "debug", "trace"}) {
        if (strcasecmp(level.c_str(), verbose) != 0) continue;
        (void)std::fputs(
            "ofishim: info: the MPI keeps the windows that it serves faster: those on "
            "one host whose memory it did not allocate. OFISHIM_MPI=all takes them too\n",
            stderr);
    }
}

} // namespace

// We map what was allocated by the MPI, or so by us. Open MPI reaches a neighbour's other memory as
// we do, unless it can map that too. MPICH sends messages, which beat a system call.
bool is_faster_in_mpi(const WindowRequest &request, const Team &team)
{
    const bool is_dynamic = request.flavor == MPI_WIN_FLAVOR_DYNAMIC;
    if (!team.defers_to_mpi() || !(is_dynamic || request.flavor == MPI_WIN_FLAVOR_CREATE))
        return false;
    static const bool has_xpmem = access("/dev/xpmem", R_OK | W_OK) == 0;
    const bool is_mapped =
        !is_dynamic && (team.size() == 1 || request.size == 0 ||
                        ofishim_is_shareable(request.base, static_cast<size_t>(request.size)) != 0);
    enum : int32_t { ours_is_fast, theirs_is_faster, only_ours_may_work };
    int32_t verdict = ours_is_fast;
    if (!is_mapped && (has_xpmem || !is_open_mpi()))
        verdict = has_cuda() ? only_ours_may_work : theirs_is_faster;
    return team.largest(verdict) == theirs_is_faster;
}

bool try_in_mpi(MPI_Comm comm, Team &team, const std::function<int()> &theirs)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    check_mpi(PMPI_Comm_get_errhandler(comm, &handler));
    PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    const int result = theirs();
    PMPI_Comm_set_errhandler(comm, handler);
    PMPI_Errhandler_free(&handler);
    if (!team.holds_anywhere(result == MPI_SUCCESS)) {
        team.stop_deferring();
        return false;
    }
    check_mpi(result);
    tell_once(team);
    return true;
}

} // namespace ofishim::mpi
