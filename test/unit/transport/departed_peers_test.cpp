// More clients than a test could start come and go. They are addressed, and never sent anything.
#include "api/handles.hpp"

#include <netinet/in.h>

#include "support/data.h" // Last, for its macros.
#include "support/process.h"

using namespace ofishim;

namespace {

void admit_and_lose(Transport &transport, uint32_t client)
{
    ProgressLock lock(transport.progress());
    const sockaddr_in place{AF_INET, htons(9), {htonl(INADDR_LOOPBACK + client)}, {}};
    const auto name = std::as_bytes(std::span(&place, 1));
    Peer &peer = transport.peers().add({FI_SOCKADDR_IN, client, {name.begin(), name.end()}, {}});
    assert_true(transport.resolve(peer));
    transport.fail_peer(peer, OFISHIM_ERR_PEER, "has left");
    if (client % 100 != 0) return;
    const uint32_t slot = peer.slot;
    lock.retry_until([&] { return peer.slot != slot; });
}

// What stays is the number, address and cause that ofishim_peer_get_info() still gives.
void a_hundred_thousand_leave_only_their_names(rank *self)
{
    constexpr uint32_t clients = 100000;
    constexpr size_t bytes_for_each = 256;
    ofishim_options options{};
    options.struct_size = sizeof options;
    options.timeout_ms = 40; // For frequent ticks.
    assert_ok(ofishim_open(&options, &self->context));
    const size_t before = heap_in_use();
    for (uint32_t client = 1; client <= clients; ++client)
        admit_and_lose(unwrap(self->context)->transport(), client);
    print_message("# %zu bytes for each\n", (heap_in_use() - before) / clients);
    assert_in_range(heap_in_use(), 0, before + clients * bytes_for_each);

    ofishim_peer_info info{};
    info.struct_size = sizeof info;
    assert_ok(ofishim_peer_get_info(self->context, 1, &info));
    assert_int_equal(info.status, OFISHIM_ERR_PEER);
    assert_error(ofishim_send(self->context, clients, 0, nullptr, 0), OFISHIM_ERR_PEER, "has left");
}

} // namespace

int main()
{
    static const rank_case cases[] = {CASE(a_hundred_thousand_leave_only_their_names)};
    const suite suite = {1, ONE_HOST, cases, COUNT_OF(cases), nullptr, true, false, 0};
    return run_suites(&suite, 1);
}
