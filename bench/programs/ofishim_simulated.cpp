// What a job's size costs one rank. Ranks 0 and 1 are real, and the all-gather invents the others
// as copies of rank 1, which are never contacted. Run it on the fake libfabric.
//
//   mpirun -n 2 ofishim_simulated RANKS
#include "runtime/bootstrap.hpp"

extern "C" {
#include "report.h"
#include "timing.h"
}

#include <mpi.h>
#include <ofishim/ofishim.h>

#include <cstring>

namespace {

constexpr int real_ranks = 2;
constexpr size_t ranks_per_host = 128;
constexpr int further_windows = 63;
constexpr size_t window_bytes = 4096;
constexpr double mebibyte = 1 << 20;
constexpr Pace pace{MOST_BATCHES, 0.01};

struct Job {
    size_t size = 0;
    ofishim::Hello model{}; // Rank 1's.
    ofishim_context *context = nullptr;
    ofishim_window *window = nullptr;
    uint64_t *written = nullptr;
};

void must(ofishim_status status)
{
    require(status == OFISHIM_OK, status == OFISHIM_OK ? "" : ofishim_last_error());
}

// Wherever rank 1's record names its token or its host, the copy gets one of its own.
void invent(const Job &job, size_t rank, char *record, size_t length)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= length; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        std::memcpy(&word, record + at, sizeof word);
        constexpr uint64_t scatter = 0x9e3779b97f4a7c15; // Odd, so the products all differ.
        if (word == job.model.token) word += rank * scatter;
        if (word == job.model.host) word += (1 + rank / ranks_per_host) * scatter;
        std::memcpy(record + at, &word, sizeof word);
    }
}

int gather(void *user, const void *mine, void *all, size_t length)
{
    Job &job = *static_cast<Job *>(user);
    auto *records = static_cast<char *>(all);
    const auto bytes = static_cast<int>(length);
    MPI_Allgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, MPI_COMM_WORLD);
    if (job.model.token == 0 && length == sizeof job.model) {
        std::memcpy(&job.model, records + length, length);
    }
    for (size_t rank = real_ranks; rank < job.size; ++rank) {
        std::memcpy(records + rank * length, records + length, length);
        invent(job, rank, records + rank * length, length);
    }
    return 0;
}

void open(Job &job, int rank)
{
    const ofishim_group group{sizeof group, rank, static_cast<int>(job.size), gather, &job};
    ofishim_options options{};
    options.struct_size = sizeof options;
    options.group = &group;
    options.shared_memory = OFISHIM_SWITCH_OFF;
    must(ofishim_open(&options, &job.context));
    must(ofishim_window_allocate(job.context, nullptr, window_bytes, nullptr, &job.window));
}

void flush_nothing(const void *subject)
{
    must(ofishim_flush_all(static_cast<const Job *>(subject)->context));
}

void put_and_flush(const void *subject)
{
    const Job &job = *static_cast<const Job *>(subject);
    ++*job.written;
    must(ofishim_put(job.window, 1, 0, job.written, sizeof *job.written, nullptr));
    must(ofishim_flush_all(job.context));
}

int has_ended(void *request)
{
    int ended = 0;
    MPI_Test(static_cast<MPI_Request *>(request), &ended, MPI_STATUS_IGNORE);
    return ended;
}

void measure_flushes(Job &job, int rank)
{
    long calls = 0;
    double written_seconds = 0;
    double empty_seconds = 0;
    if (rank == 0) {
        written_seconds = time_step(put_and_flush, &job, pace, &calls);
        empty_seconds = time_step(flush_nothing, &job, pace, &calls);
    }
    MPI_Request told = MPI_REQUEST_NULL;
    MPI_Ibcast(job.written, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD, &told);
    must(ofishim_progress_until(job.context, has_ended, static_cast<void *>(&told)));
    const auto *arrived = static_cast<const uint64_t *>(ofishim_window_base(job.window));
    require_data(rank == 0 || *arrived == *job.written, "flush");
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank != 0) return;
    report_time("flush", written_seconds);
    report_time("empty_flush", empty_seconds);
}

void measure_further_windows(const Job &job, int rank)
{
    const double resident_before = resident_bytes();
    for (int i = 0; i < further_windows; ++i) {
        ofishim_window *window = nullptr;
        must(ofishim_window_allocate(job.context, nullptr, window_bytes, nullptr, &window));
    }
    const double each = (resident_bytes() - resident_before) / further_windows;
    if (rank == 0) report("further_array", each / mebibyte, "MiB");
}

} // namespace

int main(int argc, char **argv)
{
    int rank = 0;
    int launched = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &launched);
    const long size = argc > 1 ? strtol(argv[1], nullptr, 10) : 0;
    require(launched == real_ranks && size >= real_ranks, "two ranks, and a job's size");

    uint64_t written = 0;
    Job job{.size = static_cast<size_t>(size), .written = &written};
    const double resident_before = resident_bytes();
    const double start = now();
    open(job, rank);
    const double seconds = now() - start;
    measure_flushes(job, rank);
    if (rank == 0) {
        report("start", seconds * 1e3, "ms");
        report("memory", (resident_bytes() - resident_before) / mebibyte, "MiB");
    }
    measure_further_windows(job, rank);
    must(ofishim_close(job.context));
    MPI_Finalize();
    return 0;
}
