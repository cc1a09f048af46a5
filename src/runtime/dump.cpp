#include "runtime/dump.hpp"

#include "base/text.hpp"
#include "channel/hub.hpp"
#include "tagged/messenger.hpp"

#include <cinttypes>

namespace ofishim {
namespace {

const char *state_of(const Peer &link)
{
    if (link.failed()) return "failed";
    if (link.removed) return "removed";
    return link.destination == FI_ADDR_NOTAVAIL ? "known" : "contacted";
}

std::vector<Report::Row> peers_of(PeerTable &peers)
{
    std::vector<Report::Row> rows;
    for (int peer = 0; peer < static_cast<int>(peers.size()); ++peer) {
        const Peer &link = peers.at(peer);
        rows.push_back({{"peer", peer},
                        {"address", to_text(link.address)},
                        {"host", link.host},
                        {"state", state_of(link)},
                        {"operations", link.operations},
                        {"credit_used", link.sent - link.acknowledged},
                        {"parked_batches", link.parked.size()}});
    }
    return rows;
}

std::vector<Report::Row> regions_of(Context &context)
{
    std::vector<Report::Row> rows;
    const auto add = [&](const char *kind, int owner, const Segment &segment) {
        rows.push_back({{"kind", kind},
                        {"peer", owner},
                        {"address", format("%#" PRIx64, segment.base)},
                        {"length", segment.length}});
    };
    for (const auto &[name, region] : context.engine().target().regions()) {
        add(region.signals == nullptr ? "registered" : "window", context.rank(), region.memory);
    }
    context.imports().for_each(
        [&](const Segment &segment) { add("imported", segment.link->peer, segment); });
    return rows;
}

} // namespace

Report dump(Context &context)
{
    const ofishim_info info = context.info();
    Report report;
    report.add_record("context", {{"rank", info.rank},
                                  {"ranks", info.size},
                                  {"provider", info.provider},
                                  {"domain", info.domain}});
    channel::Hub *hub = context.hub_if_made();
    std::vector<Report::Row> channels = hub != nullptr ? hub->describe() : decltype(channels){};
    const std::lock_guard lock(context.progress().mutex());
    Transport &transport = context.transport();
    report.add_table("peers", peers_of(transport.peers()));
    report.add_table("regions", regions_of(context));
    report.add_record("queues", {{"operations", context.engine().pending_operations()},
                                 {"transfers", context.engine().provider_transfers()},
                                 {"batches_used", transport.batch_pool().in_use()},
                                 {"batches", transport.batch_pool().size()},
                                 {"answers_used", transport.answer_pool().in_use()},
                                 {"answers", transport.answer_pool().size()}});
    const auto messages = context.messenger().counts();
    report.add_record("messages", {{"waiting_receives", messages.waiting_receives},
                                   {"waiting_messages", messages.waiting_messages},
                                   {"long_messages", messages.long_messages},
                                   {"starved_peers", messages.starved_peers}});
    report.add_table("channels", std::move(channels));
    const TransportCounters &counters = transport.counters();
    report.add_record("counters", {{"batches_sent", counters.batches_sent},
                                   {"batches_applied", counters.batches_applied},
                                   {"batches_parked", counters.batches_parked},
                                   {"messages_dropped", counters.messages_dropped},
                                   {"records_refused", counters.records_refused}});
    return report;
}

} // namespace ofishim
