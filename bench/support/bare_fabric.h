/* One libfabric endpoint for each MPI rank, used with no library in between. A rank's partner is
 * half the job away.
 */
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_eq.h>

#include <stdbool.h>

enum { WINDOW_BYTES = 1 << 20 };

typedef enum { WRITE, READ, REQUEST } Operation;

/* libfabric's own TCP provider, which 1.16 and 1.17 call net; before them there is only rxm. */
const char *native_tcp_provider(void);

/* Ends the process if `result` is negative. */
void must(long result, const char *call);
#define MUST(call) must((call), #call)

/* Collective. `provider` is matched exactly. Only if `may_sleep` can serve_requests() be busy. */
void open_endpoint(const char *provider, bool may_sleep);
/* Collective. Keeps polling until every rank is done. */
void close_endpoint(void);
/* Polls until every rank has called this. */
void poll_until_all_arrive(void);

/* For operations of a program's own. */
typedef struct {
    struct fid_ep *endpoint;
    struct fid_cq *queue;
    fi_addr_t partner;
} Way;
Way way_to_partner(void);
struct fi_info *find_provider(const char *provider, enum fi_ep_type type, uint64_t caps);

/* One operation on the partner, to its end. A write is complete once it is delivered. */
void perform(Operation operation, size_t bytes);
/* Answers each request with 8 bytes; an empty request ends it. If `busy`, this thread computes
 * while another answers, asleep in between. */
void serve_requests(bool busy);

/* What this rank writes from and reads into, and what its partner reaches. */
extern char window[WINDOW_BYTES];
