// Has the program's MPI give us a turn each time round its own waits, where it has a hook for that.
// A rank that spins in MPI then answers its peers itself, and no thread has to be woken on its
// core.
#pragma once

#include <ofishim/context.h>

namespace ofishim::mpi {

enum class Hook {
    none,
    serves,   // It runs under the MPI's locks, and so may not call the MPI.
    completes // It also completes our requests.
};

// The first call installs it. The MPI must be running.
Hook progress_hook();
// Whether the MPI has called it so far.
bool has_given_turn() noexcept;
// Whether the MPI does so when it is let. Only inside one of the program's MPI calls.
bool gives_turns();

// The context must stay open until MPI has ended, or until it is served no more.
void serve_from_hook(ofishim_context *context);
// No other thread may be in the MPI.
void stop_serving_from_hook(ofishim_context *context) noexcept;

// MPICH's lapses after a long time without work. Only inside one of the program's MPI calls.
void renew_hook();

// Before MPI_Finalize, and after it.
void begin_ending_hook() noexcept;
void end_hook() noexcept;

} // namespace ofishim::mpi
