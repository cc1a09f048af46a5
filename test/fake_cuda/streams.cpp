// Streams, and the copies and kernels that wait in them.
#include "device/kernel.hpp"
#include "fake_cuda/memory.hpp"

#include <cstring>
#include <functional>
#include <memory>
#include <random>
#include <utility>

struct CUstream_st {
    fake_cuda::Context context;
    std::vector<std::function<void()>> waiting{};
};
struct CUfunc_st {
    fake_cuda::Context context;
    bool faults = false;
};
struct CUmod_st {
    CUfunc_st kernel;
    std::string text;
};

namespace fake_cuda {
namespace {

using namespace ofishim::device;

std::minstd_rand chance;
// After a fault nothing can be destroyed, and that is no leak of the caller's.
std::map<void *, std::shared_ptr<void>> objects;

template <class Object> Object *create(Object object)
{
    const auto made = std::make_shared<Object>(std::move(object));
    objects.emplace(made.get(), made);
    ++state().counters["objects"];
    return made.get();
}

void run_waiting(Stream stream)
{
    for (const auto &work : std::exchange(stream->waiting, {})) work();
}

Result enqueue(Stream stream, const char *counter, std::function<void()> work)
{
    require(stream != nullptr, "work went to the default stream, which waits for the program's");
    return fallible([&](Context context) {
        require(stream->context == context, "a stream was used from another context");
        ++state().counters[counter];
        stream->waiting.push_back(std::move(work));
        if (chance() % 4 == 0) run_waiting(stream);
        return success;
    });
}

void copy(Pointer to, Pointer from, size_t length)
{
    require(to >= from + length || from >= to + length, "a copy overlaps itself");
    std::memcpy(reach_for_copy(to, length), reach_for_copy(from, length), length);
}

// The table of moves is read only now, as a device would read it.
void run_kernel(Context context, Launch launch, Grid threads)
{
    const auto *table = reinterpret_cast<const Move *>(
        reach_for_kernel(context, Pointer(launch.moves), launch.count * sizeof(Move)));
    std::vector moves(table, table + launch.count);
    moves.front() = launch.first;
    for (Move &move : moves) {
        const auto reach = [&](uint64_t start, uint64_t stride, uint64_t more) {
            return Pointer(
                reach_for_kernel(context, start, (move.rows - 1) * stride + move.width + more));
        };
        move.to = reach(move.to, move.to_stride, 0);
        move.from = reach(move.from, move.from_stride, launch.work.previous_at);
    }
    launch.first = moves.front();
    launch.moves = moves.data();
    const bool backwards = chance() % 2 == 0;
    const auto nth = [&](uint32_t index, uint32_t count) {
        return backwards ? count - 1 - index : index;
    };
    for (uint32_t z = 0; z < threads.z; ++z) {
        for (uint32_t y = 0; y < threads.y; ++y) {
            for (uint32_t x = 0; x < threads.x; ++x)
                kernel::run_thread(
                    launch, {nth(x, threads.x), nth(y, threads.y), nth(z, threads.z)}, threads);
        }
    }
}

Result destroy(void *object)
{
    return in_context([&](Context /*context*/) {
        objects.erase(object);
        --state().counters["objects"];
        return success;
    });
}

} // namespace

Result cuCtxGetStreamPriorityRange(int *lowest, int *highest)
{
    return fallible([&](Context /*context*/) {
        *lowest = 0;
        *highest = -5;
        return success;
    });
}

Result cuStreamCreateWithPriority(Stream *stream, unsigned flags, int /*priority*/)
{
    require(flags == stream_non_blocking, "a stream would wait for the program's default one");
    return fallible([&](Context context) {
        *stream = create(CUstream_st{context});
        return success;
    });
}

Result cuStreamDestroy_v2(Stream stream)
{
    require(stream->waiting.empty(), "a stream was destroyed with work in it");
    return destroy(stream);
}

// After a failure nothing is left running either.
Result cuStreamSynchronize(Stream stream)
{
    if (stream == nullptr) return started([] { return success; });
    in_context([&](Context /*context*/) {
        run_waiting(stream);
        return success;
    });
    return fallible(
        [](Context /*context*/) { return forbidden_by_capture() ? capture_unsupported : success; });
}

// It is on the default stream, and so does not wait for any other.
Result cuMemcpy(Pointer to, Pointer from, size_t length)
{
    return in_context([&](Context /*context*/) {
        copy(to, from, length);
        return success;
    });
}

Result cuMemcpyAsync(Pointer to, Pointer from, size_t length, Stream stream)
{
    return enqueue(stream, "copies", [=] { copy(to, from, length); });
}

Result cuMemsetD8Async(Pointer address, unsigned char value, size_t length, Stream stream)
{
    return enqueue(stream, "fills",
                   [=] { std::memset(reach_for_copy(address, length), value, length); });
}

Result cuModuleLoadData(Module *module, const void *image)
{
    return fallible([&](Context context) {
        if (forbidden_by_capture()) return capture_unsupported;
        *module = create(CUmod_st{{context}, static_cast<const char *>(image)});
        return success;
    });
}

Result cuModuleUnload(Module module)
{
    return destroy(module);
}

// The PTX must have that kernel, with a parameter of the size that the host passes. The only other
// kernel that the fake knows is the tests' "fault".
Result cuModuleGetFunction(Function *function, Module module, const char *name)
{
    return fallible([&](Context /*context*/) {
        const std::string parameter = name + ("_param_0[" + std::to_string(sizeof(Launch)) + "]");
        *function = &module->kernel;
        module->kernel.faults = std::strcmp(name, "fault") == 0;
        return module->kernel.faults || module->text.find(parameter) != std::string::npos
                   ? success
                   : not_found;
    });
}

Result cuLaunchKernel(Function function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                      unsigned x, unsigned y, unsigned z, unsigned /*shared*/, Stream stream,
                      void **parameters, void ** /*extra*/)
{
    const Grid threads{blocks_x * x, blocks_y * y, blocks_z * z};
    if (threads.x == 0 || threads.y == 0 || threads.z == 0 || x * y * z > 1024 || z > 64 ||
        blocks_y > 65535 || blocks_z > 65535) {
        return invalid_value;
    }
    require(stream == nullptr || function->context == stream->context,
            "a kernel of another context was launched");
    if (function->faults) {
        return started([] {
            state().lasting_error = illegal_address;
            return success;
        });
    }
    const Launch launch = *static_cast<const Launch *>(parameters[0]);
    return enqueue(stream, "kernels", [=] { run_kernel(function->context, launch, threads); });
}

} // namespace fake_cuda
