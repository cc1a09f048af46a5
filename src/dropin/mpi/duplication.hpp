// Open MPI can hang if it makes a communicator, as it does for each window, while an MPI_Comm_idup
// has got further on some ranks than on others. Our own waits turn its engine, and so bring that
// about.
#pragma once

namespace ofishim::mpi {

// Whether this process has ever begun one on Open MPI. Its end cannot be seen.
bool may_be_duplicating() noexcept;

} // namespace ofishim::mpi
