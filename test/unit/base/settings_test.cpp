// Options and variables, as people type them.
#include "base/settings.hpp"

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <unistd.h>

#include "support/unit.h"

namespace {

using namespace ofishim;
using namespace std::chrono_literals;
using Names = std::vector<std::string>;
using Variables = std::initializer_list<std::pair<const char *, const char *>>;

// With only these variables set.
Settings with(Variables variables, const ofishim_options &options = {})
{
    Names present;
    for (char **entry = environ; *entry != nullptr; ++entry) {
        present.emplace_back(*entry, std::strcspn(*entry, "="));
    }
    for (const std::string &name : present) {
        if (!name.starts_with("CMOCKA_")) unsetenv(name.c_str());
    }
    for (const auto &[name, value] : variables) setenv(name, value, 1);
    return read_settings(options);
}

Settings with(const char *name, const char *value)
{
    return with({{name, value}});
}

template <class Value> Settings with_option(Value ofishim_options::*member, int64_t number)
{
    ofishim_options options{};
    std::memcpy(&(options.*member), &number, sizeof(Value));
    return with({}, options);
}

void defaults(void **)
{
    const Settings settings = with({});
    assert_true(settings.library.empty() && settings.providers.names.empty());
    assert_true(settings.progress_thread && settings.shared_memory && settings.open_membership);
    assert_false(settings.native_atomics || settings.stats);
    assert_true(settings.timeout == 120s);
    assert_int_equal(settings.log_level, OFISHIM_LOG_WARN);
    assert_true(settings.warnings.empty());
}

void an_option_beats_our_variable_which_beats_comexs(void **)
{
    const Settings theirs = with({{"COMEX_OFI_LIBRARY", "/a"},
                                  {"COMEX_OFI_PROVIDER", "psm2"},
                                  {"COMEX_OFI_NATIVE_ATOMICS", "1"},
                                  {"COMEX_OFI_PROGRESS_THREAD", "0"},
                                  {"COMEX_OFI_LOG_LEVEL", "4"},
                                  {"OFISHIM_PROVIDER", " '' "}});
    assert_true(theirs.library == "/a" && theirs.providers.names == Names{"psm2"});
    assert_true(theirs.providers.origin == "COMEX_OFI_PROVIDER");
    assert_true(theirs.native_atomics && !theirs.progress_thread);
    assert_int_equal(theirs.log_level, OFISHIM_LOG_TRACE);

    setenv("OFISHIM_LIBRARY", "/B", 1);
    setenv("OFISHIM_PROVIDER", "tcp", 1);
    setenv("OFISHIM_ATOMICS", "software", 1);
    setenv("OFISHIM_PROGRESS", "thread", 1);
    setenv("OFISHIM_LOG", "error", 1);
    const Settings ours = read_settings({});
    assert_true(ours.library == "/B" && ours.providers.names == Names{"tcp"});
    assert_true(!ours.native_atomics && ours.progress_thread);
    assert_int_equal(ours.log_level, OFISHIM_LOG_ERROR);

    ofishim_options options{};
    options.library = "/c";
    options.provider = "shm";
    options.atomics_mode = OFISHIM_ATOMICS_NATIVE;
    options.progress = OFISHIM_PROGRESS_MANUAL;
    options.log_level = OFISHIM_LOG_INFO;
    options.timeout_ms = 1500;
    options.shared_memory = OFISHIM_SWITCH_OFF;
    setenv("OFISHIM_TIMEOUT", "never read", 1);
    const Settings chosen = read_settings(options);
    assert_true(chosen.library == "/c" && chosen.providers.names == Names{"shm"});
    assert_true(chosen.native_atomics && !chosen.progress_thread && !chosen.shared_memory);
    assert_true(chosen.timeout == 1500ms);
    assert_int_equal(chosen.log_level, OFISHIM_LOG_INFO);
}

void case_spaces_and_quotes_do_not_matter(void **)
{
    for (const char *off : {"0", "OFF", " no\r\n", "\"False\"", "' off '"}) {
        assert_false(with("OFISHIM_SHARED_MEMORY", off).shared_memory);
    }
    for (const char *on : {"1", "On", "YES", "\ttrue"}) {
        const Settings settings = with("OFISHIM_STATS", on);
        assert_true(settings.stats && settings.stats_path.empty());
    }
    assert_true(with("OFISHIM_ATOMICS", " 'Native' ").native_atomics);
    assert_int_equal(with("OFISHIM_LOG", "Warning").log_level, OFISHIM_LOG_WARN);
    assert_true(with("OFISHIM_STATS", "\"My Run.json\"").stats_path ==
                std::filesystem::current_path() / "My Run.json");
    assert_false(with("OFISHIM_STATS", "off").stats);
}

void words_for_statistics_are_not_file_names(void **)
{
    for (const char *off : {"none", "None", "n", "disabled", "never", "null", "/dev/null"}) {
        assert_false(with("OFISHIM_STATS", off).stats);
    }
    for (const char *on : {"y", "Enabled", "stderr", "STDOUT", "-", "summary", "2", ".TRUE."}) {
        const Settings settings = with("OFISHIM_STATS", on);
        assert_true(settings.stats && settings.stats_path.empty());
    }
    assert_true(with("OFISHIM_STATS", "./none").stats_path.ends_with("/none"));
    for (const char *bad : {"none # for now", "off\rOFISHIM_LOG=info"}) {
        assert_fails(with("OFISHIM_STATS", bad), OFISHIM_ERR_SETTING, "a line break or a comment");
    }
    assert_false(with("OFISHIM_SHARED_MEMORY", "disabled").shared_memory);
    assert_true(with("OFISHIM_TIMEOUT", "never").timeout == 0s);
}

void a_module_files_variables_get_no_warning(void **)
{
    for (const char *name :
         {"OFISHIM_ROOT", "OFISHIM_DIR", "OFISHIM_HOME", "ofishim_ROOT", "OFISHIM_VERSION"}) {
        assert_true(with(name, "/opt/ofishim").warnings.empty());
    }
    assert_int_equal(with("OFISHIM_STATS_DIR", "/tmp").warnings.size(), 1);
}

void lists_keep_their_order_or_exclude(void **)
{
    const NameList list = with("OFISHIM_PROVIDER", "'SHM', \"tcp;ofi_rxm\",").providers;
    assert_true(list.asks() && list.names == (Names{"shm", "tcp;ofi_rxm"}));
    const NameList others = with("OFISHIM_INTERFACE", "\"^docker0, ^lo\"").interfaces;
    assert_true(others.excludes && others.names == (Names{"docker0", "lo"}));
    for (const char *bad : {"^", ",", "tcp,^shm", "tcp,!shm", "tcp shm", "\"tcp"}) {
        assert_fails(with("OFISHIM_PROVIDER", bad), OFISHIM_ERR_SETTING, "OFISHIM_PROVIDER is");
    }
}

void timeouts_take_units(void **)
{
    const std::initializer_list<std::pair<const char *, Duration>> cases{
        {"30", 30s},     {"0", 0s},  {"none", 0s},   {"0.5", 500ms}, {"250ms", 250ms},
        {"2 Min", 2min}, {"1h", 1h}, {"1e3", 1000s}, {"1e-12", 1ns}};
    for (const auto &[text, expected] : cases) {
        assert_int_equal(with("OFISHIM_TIMEOUT", text).timeout.count(), expected.count());
    }
    for (const char *bad :
         {"-1", "soon", "5 fortnights", "1,5", "nan", "inf", "1e30", "0x10", "s"}) {
        assert_fails(with("OFISHIM_TIMEOUT", bad), OFISHIM_ERR_SETTING, "ms, s, min or h");
    }
    assert_true(with_option(&ofishim_options::timeout_ms, OFISHIM_FOREVER).timeout == 0s);
    assert_true(with_option(&ofishim_options::timeout_ms, INT64_MAX).timeout > 24h);
    assert_fails(with_option(&ofishim_options::timeout_ms, -2), OFISHIM_ERR_SETTING, "timeout_ms");
}

void a_bad_value_names_the_valid_ones(void **)
{
    assert_fails(with("OFISHIM_ATOMICS", "hardware"), OFISHIM_ERR_SETTING,
                 "OFISHIM_ATOMICS is \"hardware\", but must be one of auto, native, software");
    assert_fails(with("OFISHIM_PROGRESS", "%s%n"), OFISHIM_ERR_SETTING, "thread, manual");
    assert_fails(with("OFISHIM_SHARED_MEMORY", "2"), OFISHIM_ERR_SETTING, "on or off");
    assert_fails(with("COMEX_OFI_LOG_LEVEL", "5"), OFISHIM_ERR_SETTING, "0, 1, 2, 3, 4");
    assert_fails(with_option(&ofishim_options::rma, 3), OFISHIM_ERR_SETTING, "`rma` is 3");
    assert_fails(with_option(&ofishim_options::log_level, -1), OFISHIM_ERR_SETTING, "`log_level`");
    assert_fails(with_option(&ofishim_options::reserved, 1), OFISHIM_ERR_SETTING, "`reserved`");
}

void needs_imply_modes(void **)
{
    ofishim_options options{};
    options.atomics = OFISHIM_NEED_NATIVE;
    assert_true(with({{"OFISHIM_ATOMICS", "software"}}, options).native_atomics);
    options.atomics_mode = OFISHIM_ATOMICS_SOFTWARE;
    assert_fails(with({}, options), OFISHIM_ERR_SETTING, "needs native atomics");

    const ofishim_group group{};
    options = {};
    options.group = &group;
    assert_false(with({}, options).open_membership);
    options.channels = OFISHIM_NEED_REQUIRED;
    assert_true(with({}, options).open_membership);
    options.open_membership = OFISHIM_SWITCH_OFF;
    assert_fails(with({}, options), OFISHIM_ERR_SETTING, "needs open membership");
}

void an_unknown_variable_gets_the_nearest_name(void **)
{
    const Settings settings =
        with({{"OFISHIM_PROVIDR", "tcp"}, {"OFISHIM_COMPAT", "off"}, {"ofishim_log", "info"}});
    assert_int_equal(settings.warnings.size(), 2);
    assert_contains(settings.warnings[0], "OFISHIM_PROVIDR is not a setting");
    assert_contains(settings.warnings[0], "did you mean OFISHIM_PROVIDER?");
    assert_contains(settings.warnings[1], "did you mean OFISHIM_LOG?");
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(defaults),
        cmocka_unit_test(an_option_beats_our_variable_which_beats_comexs),
        cmocka_unit_test(case_spaces_and_quotes_do_not_matter),
        cmocka_unit_test(words_for_statistics_are_not_file_names),
        cmocka_unit_test(a_module_files_variables_get_no_warning),
        cmocka_unit_test(lists_keep_their_order_or_exclude),
        cmocka_unit_test(timeouts_take_units),
        cmocka_unit_test(a_bad_value_names_the_valid_ones),
        cmocka_unit_test(needs_imply_modes),
        cmocka_unit_test(an_unknown_variable_gets_the_nearest_name),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
