#include "dropin/armci/core/failure.hpp"

#include "dropin/armci/core/agreement.hpp"
#include "dropin/armci/core/state.hpp"
#include "preload/families.h"
#include "preload/launcher.h"

#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

namespace ofishim::armci {
namespace {

#if defined OPEN_MPI
const mpi_family &ours = mpi_families[FAMILY_OPEN_MPI];
#elif defined MPICH_VERSION
const mpi_family &ours = mpi_families[FAMILY_MPICH];
#else
const mpi_family &ours = mpi_families[FAMILY_STANDARD_ABI];
#endif

// Our own MPI is loaded too, as a dependency, so only the signs of another one count.
const mpi_family &family_of_program()
{
    const auto find_foreign = [](void *, const char *marker) {
        return marker != ours.marker ? dlsym(RTLD_DEFAULT, marker) : nullptr;
    };
    Dl_info place{};
    const bool has_path = dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &place) != 0;
    const mpi_family *family =
        recognise_mpi(has_path ? place.dli_fname : "", {find_foreign, nullptr});
    return family != nullptr ? *family : ours;
}

// `whose` begins the line.
[[noreturn]] void report_and_abort(const char *whose, const char *message, int code)
{
    static std::atomic<bool> failing = false;
    (void)std::fflush(stdout);
    const bool running = mpi_is_running();
    int may_use_mpi = 0;
    if (running && !failing.exchange(true)) MPI_Is_thread_main(&may_use_mpi);
    if (may_use_mpi != 0) await_turn_to_report(message);
    if (int rank = 0; running && MPI_Comm_rank(MPI_COMM_WORLD, &rank) == MPI_SUCCESS) {
        (void)std::fprintf(stderr, "ofishim: %s on MPI rank %d: %s\n", whose, rank, message);
    } else {
        (void)std::fprintf(stderr, "ofishim: %s: %s\n", whose, message);
    }
    if (state.context != nullptr) (void)ofishim_save_statistics(state.context);
    if (may_use_mpi != 0) let_others_report();
    abort_job(code);
}

} // namespace

void refuse_foreign_mpi()
{
    const mpi_family &foreign = family_of_program();
    if (&foreign == &ours) return;
    (void)std::fprintf(stderr,
                       "ofishim: this ARMCI was built for %s, but the program uses %s; take the "
                       "one in lib/ofishim/%s instead\n",
                       ours.name, foreign.name, foreign.folder);
    (void)std::fflush(nullptr);
    std::_Exit(EXIT_FAILURE);
}

bool mpi_is_running()
{
    refuse_foreign_mpi();
    int started = 0;
    int finished = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    return started != 0 && finished == 0;
}

void abort_job(int code)
{
    constexpr int exit_statuses = 256;
    const int status = code % exit_statuses != 0 ? code : EXIT_FAILURE;
    (void)std::fflush(nullptr);
    let_launcher_read(STDOUT_FILENO);
    let_launcher_read(STDERR_FILENO);
    if (mpi_is_running()) MPI_Abort(MPI_COMM_WORLD, status);
    std::_Exit(status);
}

void fail(const char *pattern, ...)
{
    std::array<char, 4608> message{};
    va_list arguments;
    va_start(arguments, pattern);
    (void)std::vsnprintf(message.data(), message.size(), pattern, arguments);
    va_end(arguments);
    report_and_abort("ARMCI error", message.data(), EXIT_FAILURE);
}

void fail_without_mpi(const char *doing, const char *cause)
{
    (void)std::fflush(stdout);
    (void)std::fprintf(stderr, "ofishim: ARMCI error while %s: %s\n", doing, cause);
    let_launcher_read(STDERR_FILENO);
    std::_Exit(EXIT_FAILURE);
}

void fail_for_caller(const char *message, int code)
{
    report_and_abort("the program itself stopped the job",
                     message != nullptr ? message : "it gave no reason", code);
}

void fail_call(const char *call)
{
    // Users know PARMCI_Put as ARMCI_Put.
    const char *name = call[0] == 'P' ? call + 1 : call;
    if (state.session == nullptr) fail("%s: ARMCI is not initialized; call ARMCI_Init first", name);
    fail("%s: %s", name, ofishim_last_error());
}

void fail_negative(const char *what, long value)
{
    fail("%s is negative: %ld", what, value);
}

void check_mpi(int code, const char *action)
{
    if (code == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    MPI_Error_string(code, text.data(), &length);
    fail("MPI cannot %s: %s", action, text.data());
}

} // namespace ofishim::armci
