/* A small runtime on plain libfabric. ofishim finds the library and negotiates a provider over MPI;
 * every endpoint and transfer is the program's own. Each rank writes to the next, sends it a tagged
 * message, and draws a ticket from a counter on rank 0.
 *
 *   mpirun -n 2 plain_runtime [-v]     -v also says why each other provider lost
 */
#include <ofishim/mpi.h>
#include <ofishim/negotiation.h>

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TAG = 7, WRITTEN = 1000, SENT = 2000, PATIENCE_SECONDS = 60 };

/* All that libfabric touches, so that one registration covers it. */
static struct memory {
    uint64_t written, received, counter; /* Changed by peers. */
    uint64_t to_write, to_send, one, ticket;
} memory;

/* What a rank tells the others about an endpoint. */
struct peer {
    char name[1024];
    uint8_t raw_key[128];
    size_t raw_key_size;
    uint64_t key;
    uint64_t base;     /* The address of `memory`, as the provider counts. */
    fi_addr_t address; /* Filled in by whoever receives this. */
};

struct endpoint {
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_cq *queue;
    struct fid_ep *handle;
    struct fid_mr *region;
    void *descriptor;
    int mr_mode;
    struct peer *peers;
};

static const ofishim_fi_table *fi;
static struct endpoint endpoints[2];
static int endpoint_count, completions, rank, size;
static double deadline;

static void require(int holds, const char *what, const char *why)
{
    if (holds) return;
    fprintf(stderr, "%s: %s\n", what, why);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

static void check_code(ssize_t code, const char *call)
{
    if (code < 0) require(0, call, fi->strerror((int)-code));
}

#define CHECK(call) check_code(call, #call)
#define CHECK_SHIM(call)                                                                           \
    do {                                                                                           \
        if ((call) != OFISHIM_OK) require(0, "ofishim", ofishim_last_error());                     \
    } while (0)
/* A provider that has no room for an operation makes some as it is polled. */
#define POST(call)                                                                                 \
    for (ssize_t code; (code = (call)) != 0; progress())                                           \
    check_code(code == -FI_EAGAIN ? 0 : code, #call)

/* The hints say which modes this program handles; the needs say what it wants. */
static ofishim_negotiation *negotiate(void)
{
    CHECK_SHIM(ofishim_load(OFISHIM_FI_HEADER_VERSION, NULL, &fi));
    struct fi_info *hints = fi->allocinfo();
    require(hints != NULL, "hints", "out of memory");
    hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_RAW | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED |
                                  FI_MR_PROV_KEY | FI_MR_ENDPOINT;

    const ofishim_group world = ofishim_mpi_group(MPI_COMM_WORLD);
    const ofishim_negotiation_options options = {.struct_size = sizeof options,
                                                 .group = &world,
                                                 .hints = hints,
                                                 .rma = OFISHIM_NEED_REQUIRED,
                                                 .tagged = OFISHIM_NEED_REQUIRED,
                                                 .atomics = OFISHIM_NEED_REQUIRED};
    ofishim_negotiation *negotiation = NULL;
    CHECK_SHIM(ofishim_negotiate(OFISHIM_FI_HEADER_VERSION, &options, &negotiation));
    fi->freeinfo(hints);
    return negotiation;
}

static void describe(const ofishim_negotiation *negotiation, const ofishim_negotiated *chosen,
                     int verbose)
{
    const struct fi_info *info = chosen->info, *atomics = chosen->atomics_info;
    printf("library       libfabric %u.%u at %s\n", FI_MAJOR(fi->version()),
           FI_MINOR(fi->version()), fi->path);
    printf("provider      %s on %s\n", info->fabric_attr->prov_name, info->domain_attr->name);
    printf("capabilities  RMA, tagged messages and atomics");
    if (atomics != NULL)
        printf(", those on a second endpoint of %s", atomics->fabric_attr->prov_name);
    printf("\n");
    for (size_t index = 0; verbose && index < chosen->candidate_count; ++index) {
        ofishim_candidate other = {.struct_size = sizeof other};
        CHECK_SHIM(ofishim_negotiation_get_candidate(negotiation, index, &other));
        if (other.reason != NULL)
            printf("passed over   %s on %s: %s\n", other.provider, other.domain, other.reason);
    }
}

static void register_memory(struct endpoint *self, struct peer *own)
{
    const uint64_t access =
        FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
    CHECK(fi_mr_reg(self->domain, &memory, sizeof memory, access, 0, 1, 0, &self->region, NULL));
    if (self->mr_mode & FI_MR_ENDPOINT) {
        CHECK(fi_mr_bind(self->region, &self->handle->fid, 0));
        CHECK(fi_mr_enable(self->region));
    }
    self->descriptor = fi_mr_desc(self->region);
    if (self->mr_mode & FI_MR_RAW) {
        own->raw_key_size = sizeof own->raw_key;
        CHECK(fi_mr_raw_attr(self->region, &own->base, own->raw_key, &own->raw_key_size, 0));
    } else {
        own->key = fi_mr_key(self->region);
        own->base = self->mr_mode & FI_MR_VIRT_ADDR ? (uintptr_t)&memory : 0;
    }
}

static void meet_peers(struct endpoint *self, const struct peer *own)
{
    self->peers = calloc((size_t)size, sizeof *own);
    require(self->peers != NULL, "peers", "out of memory");
    MPI_Allgather(own, sizeof *own, MPI_BYTE, self->peers, sizeof *own, MPI_BYTE, MPI_COMM_WORLD);
    for (struct peer *peer = self->peers; peer < self->peers + size; ++peer) {
        require(fi_av_insert(self->addresses, peer->name, 1, &peer->address, 0, NULL) == 1,
                "fi_av_insert", "the address was refused");
        if (self->mr_mode & FI_MR_RAW)
            CHECK(fi_mr_map_raw(self->domain, peer->base, peer->raw_key, peer->raw_key_size,
                                &peer->key, 0));
    }
}

static struct endpoint *open_endpoint(struct fi_info *info)
{
    struct endpoint *self = &endpoints[endpoint_count++];
    struct fi_av_attr table = {.type = info->domain_attr->av_type};
    struct fi_cq_attr contexts = {.format = FI_CQ_FORMAT_CONTEXT};
    self->mr_mode = info->domain_attr->mr_mode;
    CHECK(fi->fabric(info->fabric_attr, &self->fabric, NULL));
    CHECK(fi_domain(self->fabric, info, &self->domain, NULL));
    CHECK(fi_av_open(self->domain, &table, &self->addresses, NULL));
    CHECK(fi_cq_open(self->domain, &contexts, &self->queue, NULL));
    CHECK(fi_endpoint(self->domain, info, &self->handle, NULL));
    CHECK(fi_ep_bind(self->handle, &self->addresses->fid, 0));
    CHECK(fi_ep_bind(self->handle, &self->queue->fid, FI_TRANSMIT | FI_RECV));
    CHECK(fi_enable(self->handle));

    struct peer own = {0};
    size_t length = sizeof own.name;
    CHECK(fi_getname(&self->handle->fid, own.name, &length));
    register_memory(self, &own);
    meet_peers(self, &own);
    return self;
}

static void close_endpoint(struct endpoint *self)
{
    for (int other = 0; self->mr_mode & FI_MR_RAW && other < size; ++other)
        CHECK(fi_mr_unmap_key(self->domain, self->peers[other].key));
    CHECK(fi_close(&self->region->fid));
    CHECK(fi_close(&self->handle->fid));
    CHECK(fi_close(&self->queue->fid));
    CHECK(fi_close(&self->addresses->fid));
    CHECK(fi_close(&self->domain->fid));
    CHECK(fi_close(&self->fabric->fid));
    free(self->peers);
}

/* Under manual progress, peers' operations on this rank need this too. */
static void progress(void)
{
    for (struct endpoint *each = endpoints; each < endpoints + endpoint_count; ++each) {
        struct fi_cq_entry entry;
        const ssize_t count = fi_cq_read(each->queue, &entry, 1);
        struct fi_cq_err_entry failure = {0};
        if (count == -FI_EAVAIL && fi_cq_readerr(each->queue, &failure, 0) == 1)
            require(0, "a transfer failed", fi->strerror(abs(failure.err)));
        if (count != -FI_EAGAIN) check_code(count, "fi_cq_read");
        completions += count == 1;
    }
    require(MPI_Wtime() < deadline, "a transfer failed", "it took too long");
    sched_yield();
}

/* Returns how many of the three went wrong, on all ranks together. */
static int communicate(const struct endpoint *data, const struct endpoint *atomics)
{
    const struct peer *next = &data->peers[(rank + 1) % size], *first = &atomics->peers[0];
    const uint64_t previous = (uint64_t)((rank + size - 1) % size);
    struct fi_context2 contexts[4];
    memory.to_write = WRITTEN + (uint64_t)rank;
    memory.to_send = SENT + (uint64_t)rank;
    memory.one = 1;
    deadline = MPI_Wtime() + PATIENCE_SECONDS;

    POST(fi_trecv(data->handle, &memory.received, sizeof memory.received, data->descriptor,
                  FI_ADDR_UNSPEC, TAG, 0, &contexts[0]));
    POST(fi_write(data->handle, &memory.to_write, sizeof memory.to_write, data->descriptor,
                  next->address, next->base + offsetof(struct memory, written), next->key,
                  &contexts[1]));
    POST(fi_tsend(data->handle, &memory.to_send, sizeof memory.to_send, data->descriptor,
                  next->address, TAG, &contexts[2]));
    POST(fi_fetch_atomic(atomics->handle, &memory.one, 1, atomics->descriptor, &memory.ticket,
                         atomics->descriptor, first->address,
                         first->base + offsetof(struct memory, counter), first->key, FI_UINT64,
                         FI_SUM, &contexts[3]));
    /* A write has no completion at its target, which therefore watches the word. */
    while (completions < 4 || __atomic_load_n(&memory.written, __ATOMIC_ACQUIRE) == 0) progress();

    /* No rank stops serving the others until all have their results. */
    int sums[2] = {(memory.written != WRITTEN + previous) + (memory.received != SENT + previous),
                   (int)memory.ticket};
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, sums, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    for (int done = 0; !done; progress()) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return sums[0] + (sums[1] != size * (size - 1) / 2);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    ofishim_negotiation *negotiation = negotiate();
    ofishim_negotiated chosen = {.struct_size = sizeof chosen};
    CHECK_SHIM(ofishim_negotiation_get(negotiation, &chosen));
    if (rank == 0) describe(negotiation, &chosen, argc > 1 && strcmp(argv[1], "-v") == 0);

    const struct endpoint *data = open_endpoint(chosen.info);
    const struct endpoint *atomics =
        chosen.atomics_info != NULL ? open_endpoint(chosen.atomics_info) : data;
    const int wrong = communicate(data, atomics);
    if (rank == 0)
        printf("transfers     a write, a tagged message and an atomic on each of %d ranks: %s\n",
               size, wrong == 0 ? "right" : "WRONG");

    while (endpoint_count > 0) close_endpoint(&endpoints[--endpoint_count]);
    ofishim_negotiation_free(negotiation);
    MPI_Finalize();
    return wrong != 0;
}
