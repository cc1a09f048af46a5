#include "dropin/mpi/failure.hpp"

#include "dropin/mpi/family.hpp"
#include "preload/launcher.h"

#include <array>
#include <cstdarg>
#include <cstdio>

namespace ofishim::mpi {
namespace {

int explain(const char *call, MPI_Errhandler handler) noexcept
{
    const bool fatal = is_fatal(handler);
    PMPI_Errhandler_free(&handler);
    const auto say = [&](int error_class, const char *cause) {
        if (fatal) print_cause(call, cause);
        return error_class;
    };
    try {
        throw;
    } catch (const Failure &failure) {
        return say(failure.error_class, failure.what());
    } catch (const std::exception &) {
        return say(MPI_ERR_NO_MEM, "out of memory");
    }
}

} // namespace

int class_of(ofishim_status status) noexcept
{
    switch (status) {
    // We check the arguments ourselves, so this is a dynamic window's target refusing.
    case OFISHIM_ERR_ARGUMENT:
    case OFISHIM_ERR_RANGE: return MPI_ERR_RMA_RANGE;
    case OFISHIM_ERR_MEMORY: return MPI_ERR_NO_MEM;
    default: return MPI_ERR_OTHER;
    }
}

void print_cause(const char *call, const char *cause) noexcept
{
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    (void)std::fprintf(stderr, "ofishim: MPI_%s on rank %d: %s\n", call, rank, cause);
    let_launcher_read(STDERR_FILENO);
}

bool is_fatal(MPI_Errhandler handler) noexcept
{
#if MPI_VERSION >= 4
    if (handler == MPI_ERRORS_ABORT) return true;
#endif
    return handler == MPI_ERRORS_ARE_FATAL;
}

void fail(int error_class, const char *pattern, ...)
{
    std::array<char, 256> text{};
    va_list arguments;
    va_start(arguments, pattern);
    (void)std::vsnprintf(text.data(), text.size(), pattern, arguments);
    va_end(arguments);
    throw Failure(error_class, text.data());
}

void fail_unless_open_mpi(int error_class, const char *cause)
{
    if (!is_open_mpi()) throw Failure(error_class, cause);
}

void fail_library(ofishim_status status)
{
    throw Failure(class_of(status), ofishim_last_error());
}

void fail_mpi(int code)
{
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    int error_class = MPI_ERR_OTHER;
    PMPI_Error_string(code, text.data(), &length);
    PMPI_Error_class(code, &error_class);
    throw Failure(error_class, text.data());
}

int raise_on_window(const char *call, MPI_Win window) noexcept
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    PMPI_Win_get_errhandler(window, &handler);
    const int error_class = explain(call, handler);
    PMPI_Win_call_errhandler(window, error_class);
    return error_class;
}

int raise_on_communicator(const char *call, MPI_Comm comm) noexcept
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    PMPI_Comm_get_errhandler(comm, &handler);
    const int error_class = explain(call, handler);
    PMPI_Comm_call_errhandler(comm, error_class);
    return error_class;
}

} // namespace ofishim::mpi
