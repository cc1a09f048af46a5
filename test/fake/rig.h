/* An endpoint of the fake that talks to itself, used correctly: the start of each self-test. */
#ifndef TEST_FAKE_RIG_H
#define TEST_FAKE_RIG_H

#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <stdbool.h>

#define RIG_BYTES ((size_t)2 << 20)
#define RIG_CAPS (FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC)
#define RIG_ACCESS (FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)

struct rig {
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *av;
    struct fid_cq *cq;
    struct fid_ep *ep;
    fi_addr_t self;
    struct fi_context2 contexts[32];

    char *local; /* RIG_BYTES, registered for our own operations. */
    struct fid_mr *local_region;
    void *descriptor;

    char *target; /* RIG_BYTES of a shared file, registered for peers. */
    int target_file;
    struct fid_mr *target_region;
    uint64_t address; /* Of `target`, as the provider wants it. */
    uint64_t key;
};

/* Ends the process with a message unless `holds`. */
#define EXPECT(holds) rig_expect(holds, #holds, __LINE__)
void rig_expect(bool holds, const char *text, int line);

/* What the chosen provider offers to a caller who accepts every mode; null if nothing. */
struct fi_info *rig_offer(uint64_t caps, enum fi_ep_type type);
/* Opens it with as many of RIG_CAPS as it has. */
void rig_open(struct rig *rig);
void rig_close(struct rig *rig);

/* Registered, and bound and enabled where that is demanded. */
struct fid_mr *rig_register(struct rig *rig, void *base, size_t length, uint64_t access);
/* From `local` to the start of `target`. */
ssize_t rig_write(struct rig *rig, size_t length, uint64_t flags, void *context);
/* Waits for one completion, and returns its error or 0. `context` may be null. */
int rig_wait(struct rig *rig, void **context);

#endif
