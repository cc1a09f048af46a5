// Each allocation is a file that is mapped twice: without access at its device address, and again
// where only the fake looks. A page after its bytes counts the processes that have imported it.
#include "fake_cuda/memory.hpp"

#include "fake_cuda/fake_cuda.h"
#include "fake_cuda/pieces.hpp"

#include <atomic>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace fake_cuda {
namespace {

enum class Kind { device, managed, pinned, imported, reserved };

struct Export {
    pid_t process;
    int file;
    size_t length;
    unsigned long long id;
    int ordinal;
};

struct Memory {
    Kind kind;
    Context context;
    Export source; // Of an import, its exporter's.
    std::byte *bytes;
    int users = 1;
    bool synchronous = false;
};

std::map<Pointer, Memory> memories;
std::map<int, size_t> used_bytes;

size_t whole_pages(size_t length)
{
    const auto page = static_cast<size_t>(getpagesize());
    return (length + page - 1) / page * page;
}

size_t file_size(size_t length)
{
    return whole_pages(length) + whole_pages(1);
}

std::atomic<int> &importers(const Memory &memory)
{
    return *reinterpret_cast<std::atomic<int> *>(memory.bytes + whole_pages(memory.source.length));
}

Pointer map_file(Kind kind, Context context, const Export &source, int file)
{
    const size_t size = file_size(source.length);
    void *bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    void *address = kind == Kind::managed || kind == Kind::pinned
                        ? bytes
                        : mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(bytes != MAP_FAILED && address != MAP_FAILED, "the fake could not map memory");
    memories.emplace(Pointer(address),
                     Memory{kind, context, source, static_cast<std::byte *>(bytes)});
    ++state().counters["objects"];
    return Pointer(address);
}

Result allocate(Kind kind, Pointer *address, size_t length)
{
    return fallible([&](Context context) {
        if (forbidden_by_capture()) return capture_unsupported;
        if (length == 0) return invalid_value;
        if (kind == Kind::device) {
            if (length > device_bytes - used_bytes[context->ordinal]) return out_of_memory;
            used_bytes[context->ordinal] += length;
        }
        const int file = memfd_create("fake-cuda", MFD_CLOEXEC);
        require(ftruncate(file, static_cast<off_t>(file_size(length))) == 0,
                "the fake has no file");
        *address = map_file(kind, kind == Kind::reserved ? nullptr : context,
                            {getpid(), file, length, ++state().last_id, context->ordinal}, file);
        std::memset(memories.at(*address).bytes, 0xcd, length); // New memory is not zeroed.
        return success;
    });
}

Result release(Pointer address, Kind kind, Kind other_kind)
{
    return in_context([&](Context /*context*/) {
        if (forbidden_by_capture()) return capture_unsupported;
        const auto found = memories.find(address);
        require(found != memories.end() &&
                    (found->second.kind == kind || found->second.kind == other_kind),
                "memory was freed twice, or by the wrong call");
        Memory &memory = found->second;
        if (--memory.users != 0) return success;
        if (memory.kind == Kind::imported) {
            --importers(memory);
        } else {
            if (importers(memory) != 0) ++state().counters["freed_while_mapped"];
            close(memory.source.file);
        }
        if (memory.kind == Kind::device) used_bytes[memory.source.ordinal] -= memory.source.length;
        munmap(memory.bytes, file_size(memory.source.length));
        if (Pointer(memory.bytes) != address)
            munmap(reinterpret_cast<void *>(address), file_size(memory.source.length));
        memories.erase(found);
        --state().counters["objects"];
        return success;
    });
}

// Null for ordinary host memory.
std::pair<const Pointer, Memory> *holder_of(Pointer address)
{
    auto found = memories.upper_bound(address);
    if (found == memories.begin()) return nullptr;
    --found;
    return address - found->first < found->second.source.length ? &*found : nullptr;
}

bool is_on_device(const Memory &memory)
{
    return memory.kind != Kind::managed && memory.kind != Kind::pinned;
}

bool is_unmapped(const Memory &memory, Pointer start, size_t length)
{
    return memory.kind == Kind::reserved && !pieces_cover(start, length);
}

} // namespace

std::byte *reach_for_copy(Pointer start, size_t length)
{
    const auto *holder = holder_of(start);
    if (holder == nullptr) return reinterpret_cast<std::byte *>(start);
    const auto &[base, memory] = *holder;
    require(length <= base + memory.source.length - start,
            "work runs past the end of an allocation");
    require(!is_unmapped(memory, start, length), "work touched a gap in a reservation");
    return memory.bytes + (start - base);
}

std::byte *reach_for_kernel(Context context, Pointer start, size_t length)
{
    const auto *holder = holder_of(start);
    require(holder != nullptr, "a kernel touched memory that is neither a device's nor pinned");
    const Memory &memory = holder->second;
    require(!is_on_device(memory) || memory.context == context ||
                (memory.context == nullptr && memory.source.ordinal == context->ordinal),
            "a kernel touched the memory of another context");
    return reach_for_copy(start, length);
}

Result cuMemGetInfo_v2(size_t *unused, size_t *total)
{
    return in_context([&](Context context) {
        *total = device_bytes;
        *unused = device_bytes - used_bytes[context->ordinal];
        return success;
    });
}

Result cuMemAlloc_v2(Pointer *address, size_t length)
{
    return allocate(Kind::device, address, length);
}

Result cuMemAllocManaged(Pointer *address, size_t length, unsigned /*flags*/)
{
    return allocate(Kind::managed, address, length);
}

Result cuMemHostAlloc(void **memory, size_t length, unsigned flags)
{
    require(flags == (host_portable | host_mapped),
            "the fake pins only for every context's kernels");
    Pointer address = 0;
    const Result result = allocate(Kind::pinned, &address, length);
    *memory = reinterpret_cast<void *>(address);
    return result;
}

Result cuMemFree_v2(Pointer address)
{
    return release(address, Kind::device, Kind::managed);
}

Result cuMemFreeHost(void *memory)
{
    return release(Pointer(memory), Kind::pinned, Kind::pinned);
}

Result cuMemAddressReserve(Pointer *address, size_t length, size_t /*alignment*/, Pointer /*hint*/,
                           unsigned long long /*flags*/)
{
    return allocate(Kind::reserved, address, length);
}

Result cuMemAddressFree(Pointer address, size_t /*length*/)
{
    return release(address, Kind::reserved, Kind::reserved);
}

Result cuMemGetAddressRange_v2(Pointer *start, size_t *length, Pointer address)
{
    return fallible([&](Context /*context*/) {
        const auto *holder = holder_of(address);
        if (holder == nullptr || is_unmapped(holder->second, address, 1)) return not_found;
        const Piece *piece = piece_at(address);
        *start = piece != nullptr ? piece->start : holder->first;
        *length = piece != nullptr ? piece->length : holder->second.source.length;
        return success;
    });
}

// Of a reservation, the range is the whole, but the ID is that of one piece.
Result cuPointerGetAttributes(unsigned count, int *attributes, void **values, Pointer address)
{
    {
        const ofishim::Lock lock(state().mutex);
        ++state().counters["pointer_queries"];
    }
    return started([&] {
        const auto *holder = holder_of(address);
        const Memory memory = holder != nullptr ? holder->second : Memory{};
        const bool mapped = holder != nullptr && !is_unmapped(memory, address, 1);
        const unsigned type = !mapped ? 0 : memory.kind == Kind::pinned ? 1 : 2;
        const Piece *piece = piece_at(address);
        const unsigned long long id = !mapped ? 0 : piece != nullptr ? piece->id : memory.source.id;
        for (unsigned index = 0; index < count; ++index) {
            const auto give = [&](auto value) {
                std::memcpy(values[index], &value, sizeof(decltype(value)));
            };
            switch (attributes[index]) {
            case pointer_context: give(static_cast<void *>(memory.context)); break;
            case pointer_memory_type: give(type); break;
            case pointer_buffer_id: give(id); break;
            case pointer_mapped: give(mapped); break;
            case pointer_is_managed: give(memory.kind == Kind::managed); break;
            case pointer_ordinal: give(holder == nullptr ? -2 : memory.source.ordinal); break;
            case pointer_range_start: give(holder == nullptr ? 0 : holder->first); break;
            case pointer_range_size: give(memory.source.length); break;
            default: return invalid_value;
            }
        }
        return success;
    });
}

Result cuPointerSetAttribute(const void *value, int attribute, Pointer address)
{
    return started([&] {
        auto *holder = holder_of(address);
        if (holder == nullptr || attribute != pointer_sync_memops) return invalid_value;
        holder->second.synchronous = *static_cast<const unsigned *>(value) != 0;
        return holder->second.kind == Kind::reserved ? not_supported : success;
    });
}

Result cuIpcGetMemHandle(IpcHandle *handle, Pointer address)
{
    return fallible([&](Context /*context*/) {
        const auto *holder = holder_of(address);
        if (holder == nullptr || holder->second.kind != Kind::device) return invalid_value;
        std::memcpy(handle->bytes.data(), &holder->second.source, sizeof(Export));
        return success;
    });
}

Result cuIpcOpenMemHandle_v2(Pointer *address, IpcHandle handle, unsigned flags)
{
    require(flags == ipc_lazy_peer_access, "an IPC handle is opened with lazy peer access");
    Export source{};
    std::memcpy(&source, handle.bytes.data(), sizeof source);
    return fallible([&](Context context) {
        if (lacks("ipc")) return peer_access_unsupported;
        if (source.process == getpid()) return invalid_context;
        for (auto &[start, memory] : memories) {
            if (memory.source.process != source.process || memory.source.id != source.id) continue;
            if (memory.context != context) return invalid_context;
            ++memory.users;
            *address = start;
            return success;
        }
        const std::string path =
            "/proc/" + std::to_string(source.process) + "/fd/" + std::to_string(source.file);
        const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
        if (file < 0) return invalid_value;
        *address = map_file(Kind::imported, context, source, file);
        close(file);
        ++importers(memories.at(*address));
        ++state().counters["imports"];
        return success;
    });
}

Result cuIpcCloseMemHandle(Pointer address)
{
    return release(address, Kind::imported, Kind::imported);
}

Result cuMemGetHandleForAddressRange(void *handle, Pointer start, size_t length, int type,
                                     unsigned long long flags)
{
    require(type == handle_dmabuf && flags == 0 && whole_pages(start) == start &&
                whole_pages(length) == length,
            "a dmabuf is made of whole pages");
    return fallible([&](Context /*context*/) {
        const auto *holder = holder_of(start);
        if (lacks("dmabuf") || holder == nullptr || holder->second.kind != Kind::device)
            return not_supported;
        *static_cast<int *>(handle) = fcntl(holder->second.source.file, F_DUPFD_CLOEXEC, 0);
        return success;
    });
}

} // namespace fake_cuda

struct fake_cuda_view fake_cuda_view(const void *start, size_t length)
{
    using namespace fake_cuda;
    const ofishim::Lock lock(state().mutex);
    const auto *holder = holder_of(Pointer(start));
    if (holder == nullptr || holder->second.kind == Kind::pinned ||
        is_unmapped(holder->second, Pointer(start), 1)) {
        return {};
    }
    return {reach_for_copy(Pointer(start), length), holder->second.source.ordinal,
            holder->second.synchronous && is_on_device(holder->second) ? 1 : 0};
}
