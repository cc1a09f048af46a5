// ARMCI's callers ignore what it returns, so every failure ends the job, with its cause.
#pragma once

#include <ofishim/status.h>

namespace ofishim::armci {

// Ends every rank, with an exit status that is never 0.
[[noreturn, gnu::cold]] void abort_job(int code);
[[noreturn, gnu::cold, gnu::format(printf, 1, 2)]] void fail(const char *pattern, ...);
// For a thread that may not call MPI: it ends this rank, and the launcher then ends the others.
[[noreturn, gnu::cold]] void fail_without_mpi(const char *doing, const char *cause);
// The application's own error.
[[noreturn, gnu::cold]] void fail_for_caller(const char *message, int code);
// `call` is the entry point whose call to ofishim just failed.
[[noreturn, gnu::cold]] void fail_call(const char *call);
[[noreturn, gnu::cold]] void fail_negative(const char *what, long value);

inline void check(ofishim_status status, const char *call = __builtin_FUNCTION())
{
    if (status != OFISHIM_OK) [[unlikely]]
        fail_call(call);
}

// `what` begins the message, as "ARMCI_Init" or "in a barrier". It works without a session too.
inline void check_step(ofishim_status status, const char *what)
{
    if (status != OFISHIM_OK) fail("%s: %s", what, ofishim_last_error());
}
inline void check_start(ofishim_status status)
{
    check_step(status, "ARMCI_Init");
}
void check_mpi(int code, const char *action);

inline size_t not_negative(long value, const char *what)
{
    if (value < 0) [[unlikely]]
        fail_negative(what, value);
    return static_cast<size_t>(value);
}

template <class T> T &required(T *pointer, const char *what)
{
    if (pointer == nullptr) [[unlikely]]
        fail("%s is null", what);
    return *pointer;
}

// Handles are pointers in one family of MPIs and integers in the other, so this comes before any
// MPI call that takes one.
void refuse_foreign_mpi();
// Whether MPI can be given handles.
bool mpi_is_running();

} // namespace ofishim::armci
