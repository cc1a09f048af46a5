/* A pool in the memory of a GPU. Clients on any host lease a segment, write and read it, and give
 * it back. Neither side needs CUDA's headers, and a client needs no GPU.
 *
 *   device_pool serve COUNT     prints its address, and runs until COUNT clients have left
 *   device_pool use ADDRESS
 */
#include <ofishim/ofishim.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NUMBERS = 1 << 19, SEGMENT_BYTES = NUMBERS * sizeof(double), SEGMENTS = 16 };
/* A request's tag. The answer to the first is a key, or is empty if the pool is full. */
enum { LEASE, GIVE_BACK };

#define CHECK(call) ((call) == OFISHIM_OK ? (void)0 : stop(ofishim_last_error()))

static void stop(const char *cause)
{
    fprintf(stderr, "device_pool: %s\n", cause);
    exit(1);
}

struct lease {
    ofishim_region *region; /* Null while the segment is free. */
    int client;
};

static const ofishim_memory_options first_device = {sizeof first_device, OFISHIM_MEMORY_DEVICE, 0,
                                                    0};

static void lend(ofishim_context *context, char *pool, struct lease *leases, int client)
{
    ofishim_key key;
    size_t at = 0;
    while (at < SEGMENTS && leases[at].region != NULL) at++;
    if (at < SEGMENTS) {
        leases[at].client = client;
        CHECK(ofishim_region_register(context, pool + at * SEGMENT_BYTES, SEGMENT_BYTES,
                                      &first_device, &leases[at].region));
        CHECK(ofishim_region_export(leases[at].region, &key));
    }
    CHECK(ofishim_send(context, client, LEASE, &key, at < SEGMENTS ? sizeof key : 0));
}

static void take_back(ofishim_context *context, char *pool, struct lease *leases, int client)
{
    static char zeros[SEGMENT_BYTES];
    for (size_t at = 0; at < SEGMENTS; at++) {
        if (leases[at].region == NULL || leases[at].client != client) continue;
        CHECK(ofishim_region_release(leases[at].region));
        leases[at].region = NULL;
        /* The next client must not see this one's data. */
        CHECK(ofishim_copy(context, pool + at * SEGMENT_BYTES, zeros, sizeof zeros));
    }
}

static void serve(long clients)
{
    /* Counting starts the driver. A context that opens after that can use FI_HMEM. */
    int devices = 0;
    ofishim_context *context = NULL;
    ofishim_window *memory = NULL;
    CHECK(ofishim_device_count(&devices));
    CHECK(ofishim_open(NULL, &context));
    CHECK(ofishim_window_allocate(context, NULL, (size_t)SEGMENTS * SEGMENT_BYTES, &first_device,
                                  &memory));

    ofishim_device_info device = {.struct_size = sizeof device};
    ofishim_address address;
    char text[OFISHIM_ADDRESS_TEXT_SIZE];
    CHECK(ofishim_device_get_info(context, 0, &device));
    CHECK(ofishim_get_address(context, &address));
    CHECK(ofishim_address_print(&address, text, sizeof text));
    printf("%d segments on %s, at %s\n", SEGMENTS, device.name, text);
    fflush(stdout);

    struct lease leases[SEGMENTS] = {{NULL, 0}};
    for (long left = 0; left < clients;) {
        ofishim_envelope request = {.struct_size = sizeof request};
        CHECK(ofishim_receive(context, OFISHIM_ANY_PEER, 0, OFISHIM_ANY_TAG, NULL, 0, &request));
        if (request.tag == LEASE) {
            lend(context, ofishim_window_base(memory), leases, request.peer);
        } else {
            take_back(context, ofishim_window_base(memory), leases, request.peer);
            ofishim_peer_remove(context, request.peer); /* It may be gone already. */
            left++;
        }
    }
    printf("%ld clients gave their segments back\n", clients);
    CHECK(ofishim_close(context));
}

static void use(const char *server)
{
    ofishim_context *context = NULL;
    ofishim_address address;
    ofishim_key key;
    ofishim_key_info segment = {.struct_size = sizeof segment};
    ofishim_envelope answer = {.struct_size = sizeof answer};
    int pool = 0;
    CHECK(ofishim_address_parse(server, &address));
    CHECK(ofishim_open(NULL, &context));
    CHECK(ofishim_peer_add(context, &address, &pool));
    CHECK(ofishim_send(context, pool, LEASE, NULL, 0));
    CHECK(ofishim_receive(context, pool, LEASE, OFISHIM_EXACT_TAG, &key, sizeof key, &answer));
    if (answer.length == 0) stop("the pool is full");
    CHECK(ofishim_key_import(context, &key, &segment));

    /* The pool's GPU does the sum. */
    static double numbers[NUMBERS];
    const double half = 0.5;
    ofishim_window *space = ofishim_address_space(context);
    for (int i = 0; i < NUMBERS; i++) numbers[i] = i;
    CHECK(ofishim_put(space, pool, segment.address, numbers, sizeof numbers, NULL));
    CHECK(ofishim_accumulate(space, pool, segment.address, numbers, sizeof numbers, OFISHIM_DOUBLE,
                             &half, NULL));
    CHECK(ofishim_get(space, pool, segment.address, numbers, sizeof numbers, NULL));
    for (int i = 0; i < NUMBERS; i++) {
        if (numbers[i] != 1.5 * i) stop("the segment lost its data");
    }
    CHECK(ofishim_key_forget(context, &key));
    CHECK(ofishim_send(context, pool, GIVE_BACK, NULL, 0));
    printf("%d numbers were written, added to and read on the pool's GPU\n", NUMBERS);
    CHECK(ofishim_close(context));
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "serve") == 0) {
        serve(strtol(argv[2], NULL, 10));
    } else if (argc == 3 && strcmp(argv[1], "use") == 0) {
        use(argv[2]);
    } else {
        stop("usage: device_pool serve COUNT | device_pool use ADDRESS");
    }
    return 0;
}
