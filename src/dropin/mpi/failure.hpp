// A failed call, on its way to the error handler of a window or a communicator.
#pragma once

#include "dropin/mpi/calls.hpp"

#include <ofishim/status.h>

#include <stdexcept>
#include <utility>

namespace ofishim::mpi {

struct Failure : std::runtime_error {
    Failure(int code, const char *text) : std::runtime_error(text), error_class(code) {}
    int error_class;
};

[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void fail(int error_class, const char *pattern,
                                                             ...);
[[noreturn, gnu::cold]] void fail_library(ofishim_status status);
[[noreturn, gnu::cold]] void fail_mpi(int code);
// For a slip that MPICH reports, and that one of Open MPI's components lets pass.
[[gnu::cold]] void fail_unless_open_mpi(int error_class, const char *cause);

inline void check(ofishim_status status)
{
    if (status != OFISHIM_OK) [[unlikely]]
        fail_library(status);
}
inline void check_mpi(int code)
{
    if (code != MPI_SUCCESS) [[unlikely]]
        fail_mpi(code);
}

template <class Value> Value *required(Value *pointer, const char *name)
{
    if (pointer == nullptr) fail(MPI_ERR_ARG, "%s is null", name);
    return pointer;
}

int class_of(ofishim_status status) noexcept;
void print_cause(const char *call, const char *cause) noexcept;
bool is_fatal(MPI_Errhandler handler) noexcept;

enum class Handler { ends_job, returns, programs_own };

template <class Handle> Handler handler_of(int (*get)(Handle, MPI_Errhandler *), Handle owner)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    check_mpi(get(owner, &handler));
    const bool fatal = is_fatal(handler);
    const bool returns = handler == MPI_ERRORS_RETURN;
    PMPI_Errhandler_free(&handler);
    if (fatal) return Handler::ends_job;
    return returns ? Handler::returns : Handler::programs_own;
}

// These pass the exception being handled to the error handler, and return its class. A handler that
// ends the job knows only the class, so the cause is printed first.
[[gnu::cold]] int raise_on_window(const char *call, MPI_Win window) noexcept;
[[gnu::cold]] int raise_on_communicator(const char *call, MPI_Comm comm) noexcept;

} // namespace ofishim::mpi
