// What only someone who knows a job's name can put in the way of its statistics.
#include "base/scope.hpp"
#include "runtime/statistics_names.hpp"

#include <filesystem>
#include <fstream>

#include "support/unit.h"

namespace {

using namespace ofishim;
namespace fs = std::filesystem;

void nothing_is_moved_through_a_link(void ** /*state*/)
{
    std::string pattern = "/tmp/ofishim-names-XXXXXX";
    assert_non_null(mkdtemp(pattern.data()));
    const fs::path folder = pattern;
    const ScopeExit cleanup([&] { fs::remove_all(folder); });
    fs::create_directory(folder / "kept");
    std::ofstream(folder / "kept/run.json") << "precious";
    std::ofstream(folder / "run.json") << "old";
    fs::create_directory_symlink("kept", folder / "run.before-job");

    const StatisticsNames::File file =
        StatisticsNames(folder / "run.json", Group()).claim("job", {OFISHIM_LOG_ERROR});
    assert_int_equal(fs::file_size(folder / "kept/run.json"), 8);
    assert_int_equal(fs::file_size(folder / "run.json"), 3);
    assert_contains(file.path, folder / "run-");
    assert_int_equal(write(file.descriptor.get(), "{}", 2), 2);
    assert_int_equal(fs::file_size(file.path), 2);
}

void processes_without_a_group_do_not_displace_each_other(void ** /*state*/)
{
    std::string pattern = "/tmp/ofishim-names-XXXXXX";
    assert_non_null(mkdtemp(pattern.data()));
    const fs::path folder = pattern;
    const ScopeExit cleanup([&] { fs::remove_all(folder); });
    const StatisticsNames names(pattern, Group());
    const Log log{OFISHIM_LOG_ERROR};
    // The second comes while the first file is empty, and the third once it is not.
    const StatisticsNames::File first = names.claim("first", log);
    const StatisticsNames::File second = names.claim("second", log);
    assert_int_equal(write(first.descriptor.get(), "{}", 2), 2);
    const StatisticsNames::File third = names.claim("third", log);
    assert_int_equal(fs::file_size(folder / "stats.0.json"), 2);
    assert_int_equal(fs::file_size(second.path) + fs::file_size(third.path), 0);
    assert_int_equal(std::distance(fs::directory_iterator(folder), {}), 3);
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_moved_through_a_link),
        cmocka_unit_test(processes_without_a_group_do_not_displace_each_other)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
