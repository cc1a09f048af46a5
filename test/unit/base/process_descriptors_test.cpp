// The limit on a process's descriptors.
#include "base/process_descriptors.hpp"

#include <sys/resource.h>

#include "support/unit.h"

namespace {

rlim_t soft_limit_with_room_for(size_t count)
{
    rlimit limit{100, 500};
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    ofishim::make_room_for_descriptors(count);
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(limit.rlim_max, 500);
    return limit.rlim_cur;
}

void the_soft_limit_rises_only_as_far_as_needed_and_allowed(void ** /*state*/)
{
    assert_int_equal(soft_limit_with_room_for(50), 100);
    assert_int_equal(soft_limit_with_room_for(120), 240);
    assert_int_equal(soft_limit_with_room_for(4000), 500);
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(the_soft_limit_rises_only_as_far_as_needed_and_allowed),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
