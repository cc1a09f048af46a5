// One cost at one size. The ranks are threads of this process, each with a context of its own.
//
//   ofishim_growth receive_among SENDERS    a receive from one sender, when each has 2,000 waiting
//   ofishim_growth flush_each_of PEERS      1 KiB puts to all over TCP and one flush, for each peer
//   ofishim_growth register_among MAPPINGS  registering and releasing a region
//   ofishim_growth thread_among THREADS     a put and a flush, each thread to its own neighbour
//   ofishim_growth tcp_thread_among THREADS likewise, each to its own peer over TCP
extern "C" {
#include "report.h"
#include "timing.h"
}

#include <ofishim/ofishim.h>

#include <array>
#include <barrier>
#include <cstring>
#include <functional>
#include <string>
#include <sys/mman.h>
#include <sys/resource.h>
#include <thread>
#include <vector>

namespace {

constexpr Pace pace{5, 0.02};

void must(ofishim_status status)
{
    require(status == OFISHIM_OK, status == OFISHIM_OK ? "" : ofishim_last_error());
}

struct Rank {
    int number;
    std::barrier<> &meeting;
    std::vector<const void *> &offered;
    ofishim_context *context = nullptr;
};

int gather(void *user, const void *mine, void *all, size_t length)
{
    const Rank &rank = *static_cast<Rank *>(user);
    rank.offered[static_cast<size_t>(rank.number)] = mine;
    rank.meeting.arrive_and_wait();
    for (size_t other = 0; other < rank.offered.size(); ++other)
        std::memcpy(static_cast<char *>(all) + other * length, rank.offered[other], length);
    rank.meeting.arrive_and_wait();
    return 0;
}

// Rank 0 and `others` more.
void run_job(int others, ofishim_switch shared_memory, const std::function<void(Rank &)> &body)
{
    std::barrier meeting(others + 1);
    std::vector<const void *> offered(static_cast<size_t>(others) + 1);
    std::vector<std::jthread> threads;
    for (int number = 0; number <= others; ++number) {
        threads.emplace_back([&, number] {
            Rank rank{number, meeting, offered};
            const ofishim_group group{sizeof group, number, others + 1, gather, &rank};
            ofishim_options options{};
            options.struct_size = sizeof options;
            options.group = &group;
            options.shared_memory = shared_memory;
            must(ofishim_open(&options, &rank.context));
            body(rank);
            must(ofishim_close(rank.context));
        });
    }
}

template <class Step> double seconds_for(const Step &step)
{
    long calls = 0;
    return time_step([](const void *subject) { (*static_cast<const Step *>(subject))(); }, &step,
                     pace, &calls);
}

double receive_among(int senders)
{
    constexpr int messages = 2000;
    double seconds = 0;
    run_job(senders, OFISHIM_SWITCH_ON, [&](Rank &rank) {
        for (int number = 0; rank.number != 0 && number <= messages; ++number)
            must(ofishim_send(rank.context, 0, number == messages, &number, sizeof number));
        const auto receive = [&](int sender, int number) {
            int got = -1;
            must(ofishim_receive(rank.context, sender, number == messages, OFISHIM_EXACT_TAG, &got,
                                 sizeof got, nullptr));
            require_data(got == number, "receive");
        };
        if (rank.number != 0) return;
        for (int sender = 1; sender <= senders; ++sender) receive(sender, messages);
        const double start = now();
        for (int sender = senders; sender > 0; --sender) {
            for (int number = 0; number < messages; ++number) receive(sender, number);
        }
        seconds = (now() - start) / messages / senders;
    });
    return seconds;
}

double flush_each_of(int peers)
{
    double seconds = 0;
    std::array<long, 128> block{};
    run_job(peers, OFISHIM_SWITCH_OFF, [&](Rank &rank) {
        ofishim_window *window = nullptr;
        must(ofishim_window_allocate(rank.context, nullptr, sizeof block, nullptr, &window));
        const auto put_to_all = [&] {
            ++block.back();
            for (int peer = 1; peer <= peers; ++peer)
                must(ofishim_put(window, peer, 0, block.data(), sizeof block, nullptr));
            must(ofishim_flush_all(rank.context));
        };
        if (rank.number == 0) seconds = seconds_for(put_to_all) / peers;
        rank.meeting.arrive_and_wait();
        require_data(rank.number == 0 ||
                         std::memcmp(ofishim_window_base(window), block.data(), sizeof block) == 0,
                     "flush");
    });
    return seconds;
}

double register_among(int mappings)
{
    // The oldest mapping has the highest address, and so is listed last.
    constexpr size_t page = 4096;
    void *memory = mmap(nullptr, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int count = 0; count < mappings; ++count) {
        require(mmap(nullptr, page, count % 2 == 0 ? PROT_READ : PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED,
                "its mappings");
    }
    double seconds = 0;
    run_job(1, OFISHIM_SWITCH_ON, [&](Rank &rank) {
        if (rank.number != 0) return;
        seconds = seconds_for([&] {
            ofishim_region *region = nullptr;
            must(ofishim_region_register(rank.context, memory, page, nullptr, &region));
            must(ofishim_region_release(region));
        });
    });
    return seconds;
}

double time_threads(int threads, ofishim_switch shared_memory, long calls, clockid_t clock)
{
    double seconds = 0;
    run_job(threads, shared_memory, [&](Rank &rank) {
        ofishim_window *window = nullptr;
        must(ofishim_window_allocate(rank.context, nullptr, sizeof calls, nullptr, &window));
        const double start = clock_seconds(clock);
        std::vector<std::jthread> workers;
        for (int peer = 1; rank.number == 0 && peer <= threads; ++peer) {
            workers.emplace_back([=] {
                for (long call = 1; call <= calls; ++call) {
                    must(ofishim_put(window, peer, 0, &call, sizeof call, nullptr));
                    must(ofishim_flush_rank(window, peer));
                }
            });
        }
        workers.clear();
        if (rank.number == 0)
            seconds = (clock_seconds(clock) - start) / static_cast<double>(calls * threads);
        rank.meeting.arrive_and_wait();
        require_data(rank.number == 0 || *static_cast<long *>(ofishim_window_base(window)) == calls,
                     "threads");
    });
    return seconds;
}

// In processor time, since the threads outnumber the cores.
double thread_among(int threads)
{
    return time_threads(threads, OFISHIM_SWITCH_ON, 2'000'000, CLOCK_PROCESS_CPUTIME_ID);
}

// In elapsed time, which shows a thread that sleeps through its answer.
double tcp_thread_among(int threads)
{
    return time_threads(threads, OFISHIM_SWITCH_OFF, 4000, CLOCK_MONOTONIC);
}

} // namespace

int main(int argc, char **argv)
{
    require(argc == 3, "a cost and a size");
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max; // All the ranks share this process's descriptors.
    setrlimit(RLIMIT_NOFILE, &files);
    const std::string cost = argv[1];
    const int size = std::stoi(argv[2]);
    for (const auto &[name, measure] : {std::pair{"receive_among", &receive_among},
                                        {"flush_each_of", &flush_each_of},
                                        {"register_among", &register_among},
                                        {"thread_among", &thread_among},
                                        {"tcp_thread_among", &tcp_thread_among}}) {
        if (cost == name) report_time((cost + '_' + argv[2]).c_str(), measure(size));
    }
    return 0;
}
