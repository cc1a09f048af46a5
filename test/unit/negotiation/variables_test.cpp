// The defaults that libfabric gets through an environment which other threads are reading.
#include "negotiation/libfabric_variables.hpp"

#include <cstdlib>
#include <future>
#include <unistd.h>

#include "support/unit.h"

namespace {

using namespace ofishim;

ScopedVariables set(const Variables &defaults)
{
    return ScopedVariables([&] { return defaults; });
}

void defaults_last_for_the_scope_and_the_users_values_win(void **)
{
    setenv("FI_TEST_USERS", "theirs", 1);
    {
        const ScopedVariables in_force =
            set({{"FI_TEST_USERS", "ours"}, {"FI_TEST_DEFAULT", "ours"}});
        assert_string_equal(getenv("FI_TEST_USERS"), "theirs");
        assert_string_equal(getenv("FI_TEST_DEFAULT"), "ours");
    }
    assert_string_equal(getenv("FI_TEST_USERS"), "theirs");
    assert_null(getenv("FI_TEST_DEFAULT"));
}

void what_a_provider_changes_meanwhile_is_kept(void **)
{
    setenv("FI_TEST_REMOVED", "1", 1);
    {
        const ScopedVariables in_force =
            set({{"FI_TEST_DEFAULT", "ours"}, {"FI_TEST_OTHER", "ours"}});
        unsetenv("FI_TEST_REMOVED");
        setenv("FI_TEST_ADDED", "1", 1);
    }
    assert_string_equal(getenv("FI_TEST_ADDED"), "1");
    assert_null(getenv("FI_TEST_REMOVED"));
    assert_null(getenv("FI_TEST_DEFAULT"));
}

std::vector<char *> entries_of(char **list)
{
    std::vector<char *> entries;
    for (; *list != nullptr; ++list) entries.push_back(*list);
    return entries;
}

void no_list_changes_under_its_reader_and_lists_are_reused(void **)
{
    const Variables defaults{{"FI_TEST_DEFAULT", "ours"}};
    char **const before = environ;
    const std::vector<char *> entries_before = entries_of(before);
    char **during = nullptr;
    std::vector<char *> entries_during;
    {
        const ScopedVariables in_force = set(defaults);
        entries_during = entries_of(during = environ);
    }
    assert_true(entries_of(before) == entries_before);
    assert_true(entries_of(during) == entries_during);
    const ScopedVariables again = set(defaults);
    assert_ptr_equal(environ, during);
}

void each_of_two_threads_has_its_own_defaults_throughout(void **)
{
    std::promise<void> first_ended;
    std::future<std::optional<std::string>> seen_by_second;
    {
        const ScopedVariables first = set({{"FI_TEST_DEFAULT", "first"}});
        seen_by_second = std::async(std::launch::async, [&] {
            const ScopedVariables second = set({{"FI_TEST_DEFAULT", "second"}});
            first_ended.get_future().wait();
            return libfabric_variable("FI_TEST_DEFAULT");
        });
        (void)seen_by_second.wait_for(std::chrono::milliseconds(100));
    }
    first_ended.set_value();
    assert_true(seen_by_second.get() == "second");
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(defaults_last_for_the_scope_and_the_users_values_win),
        cmocka_unit_test(what_a_provider_changes_meanwhile_is_kept),
        cmocka_unit_test(no_list_changes_under_its_reader_and_lists_are_reused),
        cmocka_unit_test(each_of_two_threads_has_its_own_defaults_throughout),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
