#include "dropin/mpi/deferral.hpp"

#include "dropin/launch.hpp"
#include "dropin/mpi/duplication.hpp"
#include "dropin/mpi/family.hpp"
#include "dropin/mpi/info.hpp"

#include <strings.h>

namespace ofishim::mpi {
namespace {

// Whether Open MPI would serve such a window by its component `osc sm`, which is loads and stores.
// Before release 5, `osc rdma` comes first for those that are allocated but not shared.
bool goes_to_osc_sm(int flavor)
{
    const auto may_choose = [](const char *component) {
        const std::string list = setting("OMPI_MCA_osc");
        return list.empty() || list.starts_with('^') == (list.find(component) == std::string::npos);
    };
    static const bool shared = may_choose("sm");
    static const bool allocated = shared && (open_mpi_release() >= 5 || !may_choose("rdma"));
    return flavor == MPI_WIN_FLAVOR_SHARED ? shared : allocated;
}

// We map the memory of MPI_Alloc_mem. For an atomic on the program's other memory, every MPI's own
// message to a target that waits in it is faster than ours.
bool is_slower_with_us(const WindowRequest &request, MPI_Comm comm)
{
    if (request.flavor == MPI_WIN_FLAVOR_DYNAMIC) return true;
    int size = 0;
    PMPI_Comm_size(comm, &size);
    if (size == 1) return false;
    if (request.flavor != MPI_WIN_FLAVOR_CREATE) return goes_to_osc_sm(request.flavor);
    return request.size != 0 &&
           ofishim_is_shareable(request.base, static_cast<size_t>(request.size)) == 0;
}

void tell_once(MPI_Comm comm)
{
    static std::atomic<bool> told = false;
    int rank = 0;
    PMPI_Comm_rank(comm, &rank);
    if (rank != 0 || told.exchange(true)) return;
    const std::string level = setting("OFISHIM_LOG");
    for (const char *verbose : {"info", "debug", "trace"}) {
        if (strcasecmp(level.c_str(), verbose) != 0) continue;
        (void)std::fputs(
            "ofishim: info: the MPI keeps the windows that it serves faster, such as some of "
            "those on one host. OFISHIM_MPI=all takes them too\n",
            stderr);
    }
}

} // namespace

bool is_faster_in_mpi(const WindowRequest &request, MPI_Comm comm, Agreement &agreement)
{
    const bool allocates =
        request.flavor == MPI_WIN_FLAVOR_ALLOCATE || request.flavor == MPI_WIN_FLAVOR_SHARED;
    // A window that spans jobs would open a context of its own, which takes milliseconds.
    const bool is_any_kind_slower = agreement.spans_hosts() || agreement.spans_jobs();
    if (agreement.deferral(request.flavor) == Agreement::Deferral::off ||
        (allocates && !is_open_mpi() && !is_any_kind_slower))
        return false;
    // Only a GPU could make a rank object, and the vote would be a tenth of MPICH's time.
    if (request.flavor == MPI_WIN_FLAVOR_DYNAMIC && !is_open_mpi() && !agreement.may_use_gpus())
        return true;
    enum : int32_t { ours_is_fast, theirs_is_faster, only_ours_may_work };
    int32_t verdict = ours_is_fast;
    if (is_any_kind_slower || is_slower_with_us(request, comm)) {
        // Open MPI 4 reports this hint as honoured, and ignores it.
        const bool wants_alignment =
            allocates && !hint(request.info, "mpi_minimum_memory_alignment").empty();
        verdict = wants_alignment || has_cuda() || may_be_duplicating() ? only_ours_may_work
                                                                        : theirs_is_faster;
    }
    return agreement.largest(verdict) == theirs_is_faster;
}

std::optional<int> try_in_mpi(int flavor, MPI_Comm comm, Agreement &agreement,
                              const std::function<int()> &theirs)
{
    if (agreement.deferral(flavor) == Agreement::Deferral::on) {
        agreement.note_deferred_window();
        return theirs();
    }
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    check_mpi(PMPI_Comm_get_errhandler(comm, &handler));
    PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    const int result = theirs();
    PMPI_Comm_set_errhandler(comm, handler);
    PMPI_Errhandler_free(&handler);
    agreement.settle_deferral(flavor, result == MPI_SUCCESS);
    if (agreement.deferral(flavor) == Agreement::Deferral::off) return {};
    agreement.note_deferred_window();
    check_mpi(result);
    tell_once(comm);
    return MPI_SUCCESS;
}

} // namespace ofishim::mpi
