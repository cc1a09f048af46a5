// Device, managed and pinned memory, as streams reach it.
#pragma once

#include "fake_cuda/state.hpp"

namespace fake_cuda {

constexpr size_t device_bytes = size_t{256} << 20;

// Where the CPU reaches bytes of any kind of memory, on behalf of a copy.
std::byte *reach_for_copy(Pointer start, size_t length);
// Likewise on behalf of a kernel that runs in `context`.
std::byte *reach_for_kernel(Context context, Pointer start, size_t length);

} // namespace fake_cuda
