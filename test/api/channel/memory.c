// A server's memory after its clients have gone.
#include "cases.h"
#include "support/data.h"
#include "support/process.h"

#include <stdlib.h>

static bool skipped_or_sanitized(struct rank *self)
{
    if (is_sanitized()) rank_skip("a sanitizer keeps freed memory");
    return is_sanitized() || skipped(self);
}

void memory_is_flat_as_clients_come_and_go(struct rank *self)
{
    if (skipped_or_sanitized(self) || skipped_in_emulator()) return;
    enum { WARM_UP = 50 };
    const char *asked = getenv("TEST_CLIENTS");
    const long clients = asked != NULL ? strtol(asked, NULL, 10) : 300;
    ofishim_address address;
    ofishim_listener *listener = listen_on_rank_0(self, &address);
    size_t heap = 0;
    size_t mapped = 0;
    for (long client = -WARM_UP; client < clients; client++) {
        if (client == 0) heap = heap_in_use(), mapped = memory_figure("VmSize");
        part(self, join(self, &address, (ofishim_channel_options){0}));
        rank_barrier(self);
    }
    assert_in_range(heap_in_use(), 0, heap + 32 * KIB);
    assert_in_range(memory_figure("VmSize"), 0, mapped + MIB);
    ofishim_listener_close(listener);
}

void a_burst_of_clients_leaves_no_buffers_behind(struct rank *self)
{
    if (skipped_or_sanitized(self)) return;
    if (getenv("TEST_FAKE_PROVIDERS") != NULL) {
        rank_skip("the fake keeps its packets in the process's memory");
        return;
    }
    enum { CLIENTS = 32, MESSAGES = 16 };
    part(self, pair(self));
    const size_t before = memory_figure("RssAnon");
    ofishim_channel *channels[CLIENTS + 1];
    for (size_t index = 0; index < CLIENTS; index++) {
        channels[index] = pair(self);
        for (size_t number = 0; number < MESSAGES; number++) {
            if (self->rank == 1) send_text(self, channels[index], number, LONGEST, 0);
            if (self->rank == 0) expect_text(self, number, LONGEST);
        }
        // Waiting for an answer keeps the sender making progress.
        if (self->rank == 0) send_text(self, channels[index], 0, 0, 0);
        if (self->rank == 1) expect_text(self, 0, 0);
    }
    channels[CLIENTS] = pair(self); // It outlives the burst.
    for (size_t index = 0; index < CLIENTS; index++) {
        part(self, channels[index]);
        rank_barrier(self);
    }
    assert_in_range(memory_figure("RssAnon"), 0, before + 8 * MIB);
    part(self, channels[CLIENTS]);
}
