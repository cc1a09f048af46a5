// Runs a table of multi-rank cases as CMocka tests, once for each placement:
//
//     static const struct rank_case cases[] = {CASE(puts_arrive), CASE(gets_return)};
//     const struct suite suite = {.ranks = 3, .placements = EVERYWHERE, CASES(cases)};
//     return run_suites(&suite, 1);
//
// The cases of a suite share one job and one context, `self->context`, because opening is slow. A
// failure or a killed rank gives the next case new ones. OFISHIM_ variables apply as usual.
// TEST_PLACEMENTS=host,noshm,hosts,mixed and TEST_FILTER=GLOB, on "placement/case", choose tests.
#pragma once

#include "job.h"

#include <ofishim/ofishim.h>

OFISHIM_BEGIN_DECLS

struct rank_case {
    const char *name;
    rank_body body;
    const void *argument;
};
// clang-format off
#define CASE(body) {#body, body, NULL}
// clang-format on
#define CASES(array) .cases = (array), .case_count = COUNT_OF(array)

struct suite {
    int ranks;
    unsigned placements;
    const struct rank_case *cases;
    size_t case_count;
    void (*configure)(struct rank *self, ofishim_options *options); // Before opening; may be null.
    bool no_context;                                                // The cases open their own.
    bool fresh;  // Each case changes its process for good, and so gets a job of its own.
    int seconds; // For each case; 0 is 100.
};

// Returns the program's exit status. Call it once.
int run_suites(const struct suite *suites, size_t count);

// Starts libfabric before the ranks are forked, which saves each of them 0.2 s. Its own FI_
// variables are read then, and so cannot differ between ranks or cases. It does nothing with an
// RDMA device, which a forked rank cannot share.
void preload_libfabric(void);

// MIXED if OFISHIM_RAILS is set, for suites that otherwise gain nothing by that placement.
unsigned mixed_if_railed(void);

// Zeroed options for the group of all ranks.
ofishim_options rank_options(const struct rank *self);
// For `configure`.
void shorten_timeout(struct rank *self, ofishim_options *options);
// Collective: those options, without the slower providers that a failed open would go on to try.
ofishim_options rank_options_without_fallback(struct rank *self);
// Open and close `self->context` with those options.
void rank_open(struct rank *self);
void rank_close(struct rank *self);
// Waits for all living ranks, serving `self->context` if its progress is manual. Flushes nothing.
void rank_barrier(struct rank *self);

#define assert_ok(call) assert_status(call, OFISHIM_OK)
#define assert_status(call, expected) check_status(call, expected, "", #call, __FILE__, __LINE__)
// The call fails with `expected`, and ofishim_last_error() holds `words`.
#define assert_error(call, expected, words)                                                        \
    check_status(call, expected, words, #call, __FILE__, __LINE__)
void check_status(ofishim_status status, ofishim_status expected, const char *words,
                  const char *call, const char *file, int line);

OFISHIM_END_DECLS
