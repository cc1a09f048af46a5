// The CUDA driver's function table. `make check-cuda-abi` compares it with NVIDIA's header.
#pragma once

#include <array>
#include <cstddef>

struct CUctx_st;
struct CUfunc_st;
struct CUmod_st;
struct CUstream_st;

struct link_map;

namespace ofishim::cuda {

using Result = int;
using Pointer = unsigned long long;
using Context = CUctx_st *;
using Function = CUfunc_st *;
using Module = CUmod_st *;
using Stream = CUstream_st *;
struct IpcHandle {
    std::array<char, 64> bytes;
};

// X(our name, the header's name, value)
#define OFISHIM_CUDA_CONSTANTS(X)                                                                  \
    X(success, CUDA_SUCCESS, 0)                                                                    \
    X(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                                  \
    X(not_initialized, CUDA_ERROR_NOT_INITIALIZED, 3)                                              \
    X(stub_library, CUDA_ERROR_STUB_LIBRARY, 34)                                                   \
    X(no_device, CUDA_ERROR_NO_DEVICE, 100)                                                        \
    X(pointer_context, CU_POINTER_ATTRIBUTE_CONTEXT, 1)                                            \
    X(pointer_memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                    \
    X(pointer_sync_memops, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, 6)                                    \
    X(pointer_buffer_id, CU_POINTER_ATTRIBUTE_BUFFER_ID, 7)                                        \
    X(pointer_is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                                      \
    X(pointer_ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                                     \
    X(pointer_range_start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)                              \
    X(pointer_range_size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)                                     \
    X(pointer_mapped, CU_POINTER_ATTRIBUTE_MAPPED, 13)                                             \
    X(memory_type_device, CU_MEMORYTYPE_DEVICE, 2)                                                 \
    X(host_portable, CU_MEMHOSTALLOC_PORTABLE, 1)                                                  \
    X(host_mapped, CU_MEMHOSTALLOC_DEVICEMAP, 2)                                                   \
    X(stream_non_blocking, CU_STREAM_NON_BLOCKING, 1)                                              \
    X(capture_relaxed, CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                          \
    X(ipc_lazy_peer_access, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, 1)                                 \
    X(handle_dmabuf, CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 1)

// X(member, symbol, parameters...). Each returns a Result.
#define OFISHIM_CUDA_CALLS(X)                                                                      \
    X(init, cuInit, unsigned)                                                                      \
    X(error_text, cuGetErrorString, Result, const char **)                                         \
    X(device_count, cuDeviceGetCount, int *)                                                       \
    X(device, cuDeviceGet, int *, int)                                                             \
    X(device_name, cuDeviceGetName, char *, int, int)                                              \
    X(device_memory, cuDeviceTotalMem_v2, size_t *, int)                                           \
    X(retain_primary, cuDevicePrimaryCtxRetain, Context *, int)                                    \
    X(release_primary, cuDevicePrimaryCtxRelease_v2, int)                                          \
    X(push_context, cuCtxPushCurrent_v2, Context)                                                  \
    X(pop_context, cuCtxPopCurrent_v2, Context *)                                                  \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, int *)                             \
    X(priority_range, cuCtxGetStreamPriorityRange, int *, int *)                                   \
    X(memory_info, cuMemGetInfo_v2, size_t *, size_t *)                                            \
    X(allocate, cuMemAlloc_v2, Pointer *, size_t)                                                  \
    X(free, cuMemFree_v2, Pointer)                                                                 \
    X(allocate_host, cuMemHostAlloc, void **, size_t, unsigned)                                    \
    X(free_host, cuMemFreeHost, void *)                                                            \
    X(pointer_attributes, cuPointerGetAttributes, unsigned, int *, void **, Pointer)               \
    X(address_range, cuMemGetAddressRange_v2, Pointer *, size_t *, Pointer)                        \
    X(set_pointer_attribute, cuPointerSetAttribute, const void *, int, Pointer)                    \
    X(create_stream, cuStreamCreateWithPriority, Stream *, unsigned, int)                          \
    X(destroy_stream, cuStreamDestroy_v2, Stream)                                                  \
    X(synchronize, cuStreamSynchronize, Stream)                                                    \
    X(copy, cuMemcpyAsync, Pointer, Pointer, size_t, Stream)                                       \
    X(fill, cuMemsetD8Async, Pointer, unsigned char, size_t, Stream)                               \
    X(load_module, cuModuleLoadData, Module *, const void *)                                       \
    X(unload_module, cuModuleUnload, Module)                                                       \
    X(function, cuModuleGetFunction, Function *, Module, const char *)                             \
    X(launch, cuLaunchKernel, Function, unsigned, unsigned, unsigned, unsigned, unsigned,          \
      unsigned, unsigned, Stream, void **, void **)                                                \
    X(export_ipc, cuIpcGetMemHandle, IpcHandle *, Pointer)                                         \
    X(open_ipc, cuIpcOpenMemHandle_v2, Pointer *, IpcHandle, unsigned)                             \
    X(close_ipc, cuIpcCloseMemHandle, Pointer)

// These are null in a driver that is too old for them.
#define OFISHIM_CUDA_OPTIONAL_CALLS(X)                                                             \
    X(export_range, cuMemGetHandleForAddressRange, void *, Pointer, size_t, int, unsigned long long)

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define OFISHIM_CONSTANT(name, theirs, value) constexpr int name = value;
OFISHIM_CUDA_CONSTANTS(OFISHIM_CONSTANT)
#undef OFISHIM_CONSTANT

struct Table {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define OFISHIM_MEMBER(member, symbol, ...) Result (*member)(__VA_ARGS__) = nullptr;
    OFISHIM_CUDA_CALLS(OFISHIM_MEMBER)
    OFISHIM_CUDA_OPTIONAL_CALLS(OFISHIM_MEMBER)
#undef OFISHIM_MEMBER
};

// Loads a library for good, behind which a driver that comes later will show. Null if it cannot.
const link_map *load_marker(const char *name) noexcept;
// Null unless the process has loaded a driver that we can use. It stays loaded from then on.
const Table *table_if_loaded() noexcept;
// Loads the driver, but does not start it. Fails with OFISHIM_ERR_UNSUPPORTED.
const Table &load_table();

} // namespace ofishim::cuda
