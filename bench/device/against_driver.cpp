// against_driver PLAIN_KERNEL.ptx, on two ranks of one host: transfers on device 0, each beside
// what the bare driver takes for it in the same run.
#include "loader/cuda.hpp"

#include <ofishim/mpi.h>
#include <ofishim/ofishim.hpp>

#include <algorithm>
#include <cstdio>
#include <dlfcn.h>
#include <fstream>
#include <functional>
#include <sstream>

extern "C" {
#include "timing.h"
}

namespace {

using namespace ofishim;
using Work = std::function<void()>;

constexpr size_t bytes = size_t{16} << 20;
constexpr unsigned count = bytes / sizeof(double);

void require(cuda::Result result)
{
    if (result != cuda::success) throw std::runtime_error("CUDA error " + std::to_string(result));
}

void *pointer_to(cuda::Pointer address)
{
    return reinterpret_cast<void *>(address);
}

struct Bare {
    Bare()
    {
        cuda::Context context = nullptr;
        require(calls.init(0));
        require(calls.retain_primary(&context, 0));
        require(calls.push_context(context));
        require(calls.create_stream(&stream, cuda::stream_non_blocking, 0));
        require(calls.allocate(&source, bytes));
        require(calls.allocate(&destination, bytes));
        require(calls.allocate_host(&pinned, bytes, cuda::host_portable | cuda::host_mapped));
        std::fill_n(static_cast<double *>(pinned), count, 1.0);
        copy(source, cuda::Pointer(pinned), bytes);
        copy(destination, source, bytes);
    }

    void copy(cuda::Pointer to, cuda::Pointer from, size_t length) const
    {
        require(calls.copy(to, from, length, stream));
        require(calls.synchronize(stream));
    }

    Work plain_sum(const char *path)
    {
        std::ostringstream text;
        text << std::ifstream(path).rdbuf();
        cuda::Module module = nullptr;
        cuda::Function kernel = nullptr;
        require(calls.load_module(&module, text.str().c_str()));
        require(calls.function(&kernel, module, "plain_sum"));
        return [this, kernel] {
            std::array<void *, 2> arguments{&destination, &source};
            require(calls.launch(kernel, count / 256, 1, 1, 256, 1, 1, 0, stream, arguments.data(),
                                 nullptr));
            require(calls.synchronize(stream));
        };
    }

    const cuda::Table &calls = cuda::load_table();
    // It is run only to see that the program works.
    const bool fake = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "fake_cuda_count") != nullptr;
    cuda::Stream stream = nullptr;
    cuda::Pointer source = 0;
    cuda::Pointer destination = 0;
    void *pinned = nullptr;
};

ofishim_context *open_job(ofishim_switch shared_memory)
{
    const ofishim_group group = ofishim_mpi_group(MPI_COMM_WORLD);
    auto options = sized<ofishim_options>();
    options.group = &group;
    options.shared_memory = shared_memory;
    ofishim_context *context = nullptr;
    check(ofishim_open(&options, &context));
    return context;
}

ofishim_window *allocate(ofishim_context *context, ofishim_memory_kind kind)
{
    const ofishim_memory_options options{sizeof options, kind, 0, 0};
    ofishim_window *window = nullptr;
    check(ofishim_window_allocate(context, nullptr, bytes, &options, &window));
    return window;
}

Work put(ofishim_window *window, const void *source, size_t length)
{
    return [=] {
        check(ofishim_put(window, 1, 0, source, length, nullptr));
        check(ofishim_flush_rank(window, 1));
    };
}

// Our speed as a share of the slowest of the `floors`.
void compare(const Bare &bare, const char *name, double target, const Work &ours,
             std::initializer_list<Work> floors)
{
    const auto seconds = [&](const Work &work) {
        long calls = 0;
        const Pace pace = bare.fake ? Pace{1, 1e-9} : Pace{MOST_BATCHES, 0.1};
        return time_step([](const void *step) { (*static_cast<const Work *>(step))(); }, &work,
                         pace, &calls);
    };
    double floor = 0;
    for (const Work &work : floors) floor = std::max(floor, seconds(work));
    const double taken = seconds(ours);
    if (bare.fake) {
        std::printf("%-32s ran on the fake driver, which says nothing about speed\n", name);
        return;
    }
    std::printf("%-32s %9.1f us, bare %9.1f us: %.2f of its speed; the target of %.2f is %s\n",
                name, 1e6 * taken, 1e6 * floor, floor / taken, target,
                floor / taken >= target ? "met" : "MISSED");
}

void require_all(ofishim_window *window, double expected)
{
    std::vector<double> found(count);
    check(ofishim_get(window, 1, 0, found.data(), bytes, nullptr));
    if (std::ranges::count(found, expected) != count) throw std::runtime_error("the data is wrong");
}

void measure(int rank, const char *plain_kernel)
{
    Bare bare;
    setenv("OFISHIM_DEVICE", "staged", 1);
    ofishim_context *near = open_job(OFISHIM_SWITCH_ON);
    ofishim_context *far = open_job(OFISHIM_SWITCH_OFF);
    ofishim_window *mapped = allocate(near, OFISHIM_MEMORY_DEVICE);
    ofishim_window *staged = allocate(far, OFISHIM_MEMORY_DEVICE);
    ofishim_window *on_host = allocate(far, OFISHIM_MEMORY_HOST);
    const void *source = pointer_to(bare.source);
    if (rank == 0) {
        compare(bare, "16 MiB put within a host", 0.9, put(mapped, source, bytes),
                {[&] { bare.copy(bare.destination, bare.source, bytes); }});
        compare(bare, "16 MiB put through the pipeline", 0.85, put(staged, source, bytes),
                {[&] { bare.copy(cuda::Pointer(bare.pinned), bare.source, bytes); },
                 put(on_host, bare.pinned, bytes)});
        compare(bare, "8-byte put and flush", 1 / 1.5, put(mapped, source, 8),
                {[&] { bare.copy(bare.destination, bare.source, 8); }});
        double sums = 0;
        const Work accumulate = [&] {
            check(
                ofishim_accumulate(mapped, 1, 0, source, bytes, OFISHIM_DOUBLE, nullptr, nullptr));
            check(ofishim_flush_rank(mapped, 1));
            ++sums;
        };
        // The fake runs no kernel but ours.
        compare(bare, "16 MiB accumulate", 0.8, accumulate,
                {bare.fake ? Work([] {}) : bare.plain_sum(plain_kernel)});
        require_all(mapped, 1 + sums);
        require_all(staged, 1);
    }
    check(ofishim_window_barrier(staged));
    check(ofishim_close(far));
    check(ofishim_close(near));
}

} // namespace

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    try {
        if (argc != 2) throw std::runtime_error("usage: against_driver PLAIN_KERNEL.ptx");
        measure(rank, argv[1]);
    } catch (const std::exception &error) {
        (void)std::fprintf(stderr, "against_driver: %s\n", error.what());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return MPI_Finalize();
}
