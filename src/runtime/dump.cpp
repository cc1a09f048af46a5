#include "runtime/dump.hpp"

#include "base/text.hpp"
#include "channel/manager.hpp"
#include "collective/team.hpp"
#include "tagged/messenger.hpp"

#include <cinttypes>

namespace ofishim {
namespace {

const char *state_of(const Peer &peer, const SendStream &stream) LOCKED
{
    if (peer.failed()) return "failed";
    if (peer.removed) return "removed";
    return peer.destination == FI_ADDR_NOTAVAIL && stream.sent == 0 ? "known" : "contacted";
}

std::vector<Report::Row> peers_of(Context &context) LOCKED
{
    Transport &transport = context.transport();
    std::vector<Report::Row> rows;
    for (int number = 0; number < static_cast<int>(transport.peers().size()); ++number) {
        const Peer &peer = transport.peers().at(number);
        const SendStream &stream = transport.sender().stream(peer);
        rows.push_back(
            {{"peer", number},
             {"address", to_text(peer.address)},
             {"host", peer.host},
             {"rail",
              transport.links(peer).rail != nullptr ? transport.links(peer).rail->number : -1},
             {"state", state_of(peer, stream)},
             {"operations", context.engine().pending_operations(peer)},
             {"credit_used", stream.sent - stream.acknowledged},
             {"parked_batches", transport.receiver().deferred_count(peer)}});
    }
    return rows;
}

std::vector<Report::Row> regions_of(Context &context) LOCKED
{
    std::vector<Report::Row> rows;
    const auto add = [&](const char *kind, int owner, const Segment &segment) {
        rows.push_back({{"kind", kind},
                        {"peer", owner},
                        {"address", format("%#" PRIx64, segment.base)},
                        {"length", segment.length}});
    };
    for (const auto &[name, region] : context.engine().target().regions()) {
        add(region.of_window ? "window" : "registered", context.rank(), region.memory);
    }
    context.imports().for_each(
        [&](const Segment &segment) { add("imported", segment.peer->number, segment); });
    return rows;
}

// Such as "1-3 7".
std::string as_ranges(std::span<const int> numbers)
{
    std::string text;
    for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
        while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
        text += format(first == 0 ? "%d" : " %d", numbers[first]);
        if (last != first) text += format("-%d", numbers[last]);
    }
    return text;
}

std::vector<Report::Row> collective_waits_of(Context &context) LOCKED
{
    std::vector<Report::Row> rows;
    for (const auto &[team, inbox] : context.team_services().dispatcher.inboxes()) {
        if (!inbox.long_wait) continue;
        const collective::LongWait &wait = *inbox.long_wait;
        const auto waited =
            std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - wait.since);
        rows.push_back({{"call", describe(wait.call)},
                        {"milliseconds", static_cast<uint64_t>(waited.count())},
                        {"awaited", wait.awaited},
                        {"absent", as_ranges(wait.absent)}});
    }
    return rows;
}

} // namespace

Report dump(Context &context)
{
    const ofishim_job_info info = context.job_info();
    Report report;
    report.add_record("context", {{"rank", info.rank},
                                  {"ranks", info.size},
                                  {"provider", info.provider},
                                  {"domain", context.provider().domain}});
    channel::Manager *manager = context.channels_if_made();
    std::vector<Report::Row> channels =
        manager != nullptr ? manager->describe() : decltype(channels){};
    const ProgressGuard guard(context.transport().mutex());
    Transport &transport = context.transport();
    report.add_table("peers", peers_of(context));
    report.add_table("regions", regions_of(context));
    report.add_record("queues", {{"operations", context.engine().tickets().pending_count()},
                                 {"transfers", context.engine().provider_transfers()},
                                 {"batches_used", transport.sender().batch_pool().in_use()},
                                 {"batches", transport.sender().batch_pool().size()},
                                 {"answers_used", transport.sender().reply_pool().in_use()},
                                 {"answers", transport.sender().reply_pool().size()}});
    report.add_record("messages", context.messenger().describe_queues());
    report.add_table("collective_waits", collective_waits_of(context));
    report.add_table("channels", std::move(channels));
    const TransportCounters &counters = transport.counters();
    report.add_record("counters", {{"neighbours", transport.neighbour_count()},
                                   {"batches_sent", counters.batches_sent},
                                   {"batches_applied", counters.batches_applied},
                                   {"batches_parked", counters.batches_deferred},
                                   {"batches_served_as_rail", counters.batches_served_as_rail},
                                   {"batches_passed_on", counters.batches_passed_on},
                                   {"bytes_spared", counters.bytes_spared},
                                   {"messages_dropped", counters.messages_dropped},
                                   {"records_refused", counters.records_refused}});
    return report;
}

} // namespace ofishim
