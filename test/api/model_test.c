// The model test in every placement. TEST_OPERATIONS is the total over all placements and ranks.
#include "support/model.h"

#include <stdlib.h>

enum { RANKS = 3, PLACEMENTS = 4, USUAL_OPERATIONS = 120000, SLOWEST_PER_SECOND = 100 };

static long operations_each;

static void random_operations_match_the_model(struct rank *self)
{
    run_model(self, operations_each);
}

int main(void)
{
    const char *asked = getenv("TEST_OPERATIONS");
    const long total = asked != NULL ? strtol(asked, NULL, 10) : USUAL_OPERATIONS;
    const long shares = (long)RANKS * PLACEMENTS;
    operations_each = (total + shares - 1) / shares;
    static const struct rank_case cases[] = {CASE(random_operations_match_the_model)};
    const struct suite suite = {.ranks = RANKS,
                                .placements = EVERYWHERE,
                                CASES(cases),
                                .seconds = 100 + (int)(operations_each / SLOWEST_PER_SECOND)};
    preload_libfabric();
    return run_suites(&suite, 1);
}
