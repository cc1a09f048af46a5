// The one-sided calls, on whichever library, provider and settings the environment chooses.
#include "rma/cases.h"

#include "support/model.h"

static void random_operations_match_the_model(struct rank *self)
{
    run_model(self, 1000);
}

int main(void)
{
#define LIST_CASE(body) CASE(body),
    static const struct rank_case cases[] = {ONESIDED_CASES(LIST_CASE)
                                                 CASE(random_operations_match_the_model)};
    const struct suite suite = {.ranks = RANKS, .placements = EVERYWHERE, CASES(cases)};
    preload_libfabric();
    return run_suites(&suite, 1);
}
