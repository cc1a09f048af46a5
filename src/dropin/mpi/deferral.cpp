#include "dropin/mpi/deferral.hpp"

#include "dropin/launch.hpp"

#include <strings.h>

namespace ofishim::mpi {
namespace {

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

bool is_faster_in_mpi(const WindowRequest &request, const Team &team)
{
    if (!team.defers_to_mpi()) return false;
    if (request.flavor == MPI_WIN_FLAVOR_DYNAMIC) return true;
    return request.flavor == MPI_WIN_FLAVOR_CREATE && team.size() > 1;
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
