// A handle for a window, for when the MPI cannot make one, with all that the MPI would keep for it.
#pragma once

#include "base/mutex.hpp"
#include "dropin/mpi/calls.hpp"

#include <array>
#include <cstddef>
#include <map>
#include <string>

namespace ofishim::mpi {

class OwnHandle {
public:
    static OwnHandle &make(MPI_Info info);
    // It is gone, unless the callback of an attribute fails.
    void free();

    // Each gives null for one of the MPI's.
    static OwnHandle *find(MPI_Win handle) noexcept;
    static OwnHandle *with_number(int number) noexcept;

    [[nodiscard]] MPI_Win handle() noexcept;
    [[nodiscard]] int number() const noexcept { return number_; } // Fortran's handle.

    void set_name(const char *name);
    int copy_name(char *name) const; // Gives its length.

    void add_hints(MPI_Info info);
    void copy_hints(MPI_Info *info) const;

    void set_attribute(int key, void *value);
    bool find_attribute(int key, void **value) const;
    void delete_attribute(int key);

    void set_handler(MPI_Errhandler handler);
    [[nodiscard]] MPI_Errhandler share_handler() const; // The caller frees it.
    void call_handler(int code);

private:
    OwnHandle() = default;

    // Open MPI's Fortran bindings for attributes bypass the C ones, and keep them in what the
    // handle points to. Its ABI reserves 512 bytes for a window.
    alignas(std::max_align_t) std::array<std::byte, 512> for_mpi_{};
    int number_ = 0;
    mutable Mutex mutex_;
    std::string name_ GUARDED_BY(mutex_);
    std::map<std::string, std::string> hints_ GUARDED_BY(mutex_);
    std::map<int, void *> attributes_ GUARDED_BY(mutex_);
    MPI_Errhandler handler_ GUARDED_BY(mutex_) = MPI_ERRORS_ARE_FATAL;
};

} // namespace ofishim::mpi
