// A real job of two processes on this host.
#include "tool/doctor/checks.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <sys/socket.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace ofishim::tool {
namespace {

constexpr size_t element_count = size_t{128} * 1024;
constexpr int64_t peer_timeout_ms = 20'000;
constexpr unsigned rank_lifetime_seconds = 60;

struct Rank {
    int number;
    int socket; // To the other rank.
};

int allgather(void *user, const void *mine, void *all, size_t length)
{
    const Rank &rank = *static_cast<const Rank *>(user);
    const auto part = [&](int owner) {
        return static_cast<char *>(all) + (owner != 0 ? length : 0);
    };
    const auto whole = [length](ssize_t moved) { return moved == static_cast<ssize_t>(length); };
    const auto give = [&] { return whole(send(rank.socket, mine, length, MSG_NOSIGNAL)); };
    const auto take = [&] {
        return whole(recv(rank.socket, part(1 - rank.number), length, MSG_WAITALL));
    };
    if (length == 0) return 0;
    std::memmove(part(rank.number), mine, length);
    return (rank.number == 0 ? give() && take() : take() && give()) ? 0 : 1;
}

// Returns the route that was taken.
std::string transfer(Rank rank, bool shared_memory)
{
    const ofishim_group group{sizeof group, rank.number, 2, allgather, &rank};
    auto options = sized<ofishim_options>();
    options.group = &group;
    options.stats = "off";
    options.timeout_ms = peer_timeout_ms;
    options.shared_memory = shared_memory ? OFISHIM_SWITCH_ON : OFISHIM_SWITCH_OFF;
    options.progress = OFISHIM_PROGRESS_THREAD;
    const Context context(options);

    std::vector<double> sent(element_count);
    std::vector<double> fetched(element_count);
    std::iota(sent.begin(), sent.end(), 1.0);
    const int other = 1 - rank.number;
    const Window window(context, element_count * sizeof(double));
    window.write(other, 0, sent);
    window.accumulate(other, 0, sent, OFISHIM_DOUBLE);
    window.read(other, 0, fetched);
    if (!std::equal(sent.begin(), sent.end(), fetched.begin(),
                    [](double one, double sum) { return sum == 2 * one; }))
        throw std::runtime_error("the data came back wrong");

    if (!shared_memory)
        return std::string(context.info().provider) + " on " + context.info().domain;
    if (window.part(other).local == nullptr)
        throw std::runtime_error("the ranks could not map each other's memory");
    return "shared memory";
}

// Writes its route or its failure to `report`, as one datagram.
[[noreturn]] void be_rank(Rank rank, bool shared_memory, int report)
{
    alarm(rank_lifetime_seconds);
    silence_library();
    std::string text;
    int status = 0;
    try {
        text = transfer(rank, shared_memory);
    } catch (const std::exception &error) {
        text = error.what();
        status = 1;
    }
    send(report, text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    _exit(status);
}

std::array<int, 2> socket_pair(int type)
{
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot create sockets");
    return ends;
}

// Both ranks are children, so that a provider that crashes or hangs does not take the doctor along.
std::string run_job(bool shared_memory)
{
    const std::array<int, 2> link = socket_pair(SOCK_STREAM);
    const std::array<int, 2> report = socket_pair(SOCK_DGRAM);
    std::array<pid_t, 2> children{};
    for (size_t number = 0; number < 2; ++number) {
        children[number] = fork();
        if (children[number] != 0) continue;
        close(link[1 - number]);
        be_rank({static_cast<int>(number), link[number]}, shared_memory, report[1]);
    }
    for (const int end : link) close(end);

    std::string death;
    bool failed = false;
    for (const pid_t child : children) {
        int status = 0;
        if (child < 0 || waitpid(child, &status, 0) < 0)
            death = "a process could not be started";
        else if (WIFSIGNALED(status))
            death = WTERMSIG(status) == SIGALRM
                        ? "it hung"
                        : std::string("a process died: ") + strsignal(WTERMSIG(status));
        failed = failed || status != 0;
    }
    // The first report has the cause; the second may only say that its peer is gone.
    std::string text(8192, '\0');
    const ssize_t length = recv(report[0], text.data(), text.size(), MSG_DONTWAIT);
    text.resize(static_cast<size_t>(std::max<ssize_t>(length, 0)));
    for (const int end : report) close(end);
    if (failed || !death.empty()) throw std::runtime_error(death.empty() ? text : death);
    return text;
}

Finding check_transfer(bool shared_memory)
{
    const std::string what = "1 MiB put, accumulate and get between two processes, through ";
    try {
        return {Verdict::fine, what + run_job(shared_memory)};
    } catch (const std::exception &error) {
        return {Verdict::fault,
                what + (shared_memory ? "shared memory" : "the provider") + ":\n" + error.what(),
                shared_memory ? "OFISHIM_SHARED_MEMORY=off sends everything through the provider"
                              : "try OFISHIM_PROVIDER=tcp; FI_LOG_LEVEL=warn shows the provider's "
                                "own complaints"};
    }
}

} // namespace

Findings check_transfers()
{
    return {check_transfer(false), check_transfer(true)};
}

} // namespace ofishim::tool
