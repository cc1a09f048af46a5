#include "tool/doctor/link_meter.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

namespace ofishim::tool {
namespace {

constexpr size_t block_bytes = size_t{1} << 20;

std::vector<uint64_t> block_of(size_t host)
{
    std::vector<uint64_t> words(block_bytes / sizeof(uint64_t));
    std::iota(words.begin(), words.end(), uint64_t{host + 1} << 32U);
    return words;
}

// As the Global Arrays drop-ins ask.
ofishim_options options_for(const ofishim_group &hosts, int timeout_seconds)
{
    auto options = sized<ofishim_options>();
    options.group = &hosts;
    options.rma = options.atomics = OFISHIM_NEED_REQUIRED;
    options.progress = OFISHIM_PROGRESS_THREAD;
    options.stats = "off";
    options.timeout_ms = int64_t{timeout_seconds} * 1000;
    return options;
}

// The least time that `transfer` takes, in microseconds, since other work can only add to it. The
// first one also connects and registers memory, so there is always a second.
template <class Transfer> double best_time(int most_tries, Transfer transfer)
{
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::milliseconds allowance(60);
    transfer();
    double best = HUGE_VAL;
    const Clock::time_point end = Clock::now() + allowance;
    for (int tries = 0; tries == 0 || (tries < most_tries && Clock::now() < end); ++tries) {
        const Clock::time_point start = Clock::now();
        transfer();
        best =
            std::min(best, std::chrono::duration<double, std::micro>(Clock::now() - start).count());
    }
    return best;
}

} // namespace

LinkMeter::LinkMeter(const ofishim_group &hosts, int timeout_seconds)
    : offered_(block_of(static_cast<size_t>(hosts.rank))), fetched_(offered_.size()),
      context_(options_for(hosts, timeout_seconds)), host_(static_cast<size_t>(hosts.rank))
{
}

ofishim_key LinkMeter::offer()
{
    Region region(context_, std::as_writable_bytes(std::span(offered_)));
    const ofishim_key key = region.key();
    (void)region.release(); // It goes with the context.
    return key;
}

Link LinkMeter::measure(size_t host, const ofishim_key &key)
{
    Link link{host, host_};
    try {
        const ofishim_key_info remote = context_.import_key(key);
        const AddressSpace space = context_.address_space();
        const auto read_from = [&](size_t word) {
            space.read(remote.peer, remote.address + word * sizeof(uint64_t),
                       std::span(fetched_).subspan(word));
        };
        link.microseconds = best_time(200, [&] { read_from(fetched_.size() - 1); });
        // A get that repeats would not cross the link, so each starts a word further on.
        size_t &first = long_reads_[host];
        link.megabytes_per_second = block_bytes / best_time(20, [&] { read_from(first++); });
        if (!std::ranges::equal(std::span(fetched_).subspan(first),
                                std::span<const uint64_t>(block_of(host)).subspan(first)))
            link.failure = "the data arrived damaged";
    } catch (const Error &error) {
        link.failure = error.what();
        if (link.microseconds > 0)
            link.failure =
                "8 bytes arrive but 1 MiB does not, as when MTUs differ: " + link.failure;
    }
    return link;
}

} // namespace ofishim::tool
