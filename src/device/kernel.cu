// The kernel's entry point. Clang compiles it to kernel_ptx.inc without any part of CUDA.
#include <ofishim/rma.h>

#pragma clang force_cuda_host_device begin
#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)
#include "device/kernel.hpp"
#pragma clang attribute pop
#pragma clang force_cuda_host_device end

#define THREAD(axis)                                                                               \
    uint32_t(__nvvm_read_ptx_sreg_ctaid_##axis() * __nvvm_read_ptx_sreg_ntid_##axis() +            \
             __nvvm_read_ptx_sreg_tid_##axis())
#define THREADS(axis)                                                                              \
    uint32_t(__nvvm_read_ptx_sreg_nctaid_##axis() * __nvvm_read_ptx_sreg_ntid_##axis())

extern "C" __attribute__((global)) void ofishim_move(ofishim::device::Launch launch)
{
    ofishim::device::kernel::run_thread(launch, {THREAD(x), THREAD(y), THREAD(z)},
                                        {THREADS(x), THREADS(y), THREADS(z)});
}
