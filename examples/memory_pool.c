/* A memory pool that grows and shrinks while clients use it. A client leases a segment, reads and
 * writes it by address, and gives it back; from then on its key opens nothing.
 *
 *   memory_pool serve COUNT     prints its address, and runs until COUNT clients have left
 *   memory_pool use ADDRESS
 */
#include <ofishim/ofishim.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SEGMENT_BYTES = 1 << 20, MOST_SEGMENTS = 64, LEASES = 4 };
/* A request's tag says what it asks. An answer's tag is the number of the segment. */
enum { LEASE, GIVE_BACK, LEAVE };

static void require(int holds, const char *complaint)
{
    if (holds) return;
    fprintf(stderr, "%s\n", complaint);
    exit(1);
}

static void check(ofishim_status status)
{
    require(status == OFISHIM_OK, ofishim_last_error());
}

static void serve(ofishim_context *context, long clients)
{
    ofishim_address address;
    char text[OFISHIM_ADDRESS_TEXT_SIZE];
    check(ofishim_get_address(context, &address));
    check(ofishim_address_print(&address, text, sizeof text));
    printf("%s\n", text);
    fflush(stdout);

    void *memory[MOST_SEGMENTS] = {0};
    ofishim_region *regions[MOST_SEGMENTS] = {0};
    int grown = 0;
    int shrunk = 0;
    while (clients > 0) {
        uint64_t segment = 0;
        ofishim_envelope from = {.struct_size = sizeof from};
        check(ofishim_receive(context, OFISHIM_ANY_PEER, 0, OFISHIM_ANY_TAG, &segment,
                              sizeof segment, &from));
        if (from.tag == LEASE) {
            for (segment = 0; segment < MOST_SEGMENTS && memory[segment] != NULL;) ++segment;
            require(segment < MOST_SEGMENTS, "the pool is full");
            memory[segment] = calloc(1, SEGMENT_BYTES);
            ofishim_key key;
            check(ofishim_region_register(context, memory[segment], SEGMENT_BYTES, NULL,
                                          &regions[segment]));
            check(ofishim_region_export(regions[segment], &key));
            check(ofishim_send(context, from.peer, segment, &key, sizeof key));
            ++grown;
        } else if (from.tag == GIVE_BACK) {
            require(segment < MOST_SEGMENTS && memory[segment] != NULL, "that is not leased");
            check(ofishim_region_release(regions[segment]));
            free(memory[segment]);
            memory[segment] = NULL;
            check(ofishim_send(context, from.peer, segment, NULL, 0));
            ++shrunk;
        } else {
            ofishim_peer_remove(context, from.peer); /* It may be gone already. */
            --clients;
        }
    }
    static char dump[1 << 16];
    size_t length = 0;
    check(ofishim_dump(context, OFISHIM_FORMAT_TEXT, dump, sizeof dump, &length));
    printf("the pool grew %d times and shrank %d times\n%s", grown, shrunk, dump);
}

static void use(ofishim_context *context, const char *server)
{
    ofishim_address address;
    int pool = 0;
    check(ofishim_address_parse(server, &address));
    check(ofishim_peer_add(context, &address, &pool));
    ofishim_window *space = ofishim_address_space(context);

    static char written[SEGMENT_BYTES];
    static char read[SEGMENT_BYTES];
    ofishim_key keys[LEASES];
    ofishim_key_info places[LEASES];
    uint64_t segments[LEASES];
    for (int lease = 0; lease < LEASES; ++lease) {
        ofishim_envelope answer = {.struct_size = sizeof answer};
        check(ofishim_send(context, pool, LEASE, NULL, 0));
        check(ofishim_receive(context, pool, 0, OFISHIM_ANY_TAG, &keys[lease], sizeof keys[lease],
                              &answer));
        segments[lease] = answer.tag;
        places[lease] = (ofishim_key_info){.struct_size = sizeof places[lease]};
        check(ofishim_key_import(context, &keys[lease], &places[lease]));
        memset(written, 'a' + lease, sizeof written);
        check(ofishim_put(space, pool, places[lease].address, written, sizeof written, NULL));
    }
    for (int lease = 0; lease < LEASES; ++lease) {
        const uint64_t place = places[lease].address;
        memset(written, 'a' + lease, sizeof written);
        check(ofishim_get(space, pool, place, read, sizeof read, NULL));
        require(memcmp(read, written, sizeof read) == 0, "a segment lost its data");
        require(ofishim_get(space, pool, place + 1, read, sizeof read, NULL) == OFISHIM_ERR_RANGE,
                "a read ran off its segment");

        check(ofishim_send(context, pool, GIVE_BACK, &segments[lease], sizeof segments[lease]));
        check(ofishim_receive(context, pool, segments[lease], OFISHIM_EXACT_TAG, NULL, 0, NULL));
        require(ofishim_get(space, pool, place, read, 8, NULL) == OFISHIM_ERR_RANGE,
                "a stale key still works");
        check(ofishim_key_forget(context, &keys[lease]));
    }
    check(ofishim_send(context, pool, LEAVE, NULL, 0));
    printf("%d segments held their data, and their stale keys were refused\n", LEASES);
}

int main(int argc, char **argv)
{
    const char *role = argc == 3 ? argv[1] : "";
    const int serving = strcmp(role, "serve") == 0;
    require(serving || strcmp(role, "use") == 0,
            "usage: memory_pool serve COUNT | memory_pool use ADDRESS");
    ofishim_context *context = NULL;
    check(ofishim_open(NULL, &context));
    if (serving) {
        serve(context, strtol(argv[2], NULL, 10));
    } else {
        use(context, argv[2]);
    }
    check(ofishim_close(context));
    return 0;
}
