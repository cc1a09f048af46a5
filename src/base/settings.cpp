#include "base/settings.hpp"

#include "base/c_enum.hpp"
#include "base/error.hpp"
#include "base/setting_value.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <sys/auxv.h>
#include <unistd.h>

namespace ofishim {
namespace {

using Value = std::optional<SettingValue>;

constexpr std::array<std::string_view, 17> known_variables{
    "OFISHIM_LIBRARY",      "OFISHIM_PROVIDER",      "OFISHIM_INTERFACE",     "OFISHIM_ATOMICS",
    "OFISHIM_PROGRESS",     "OFISHIM_SHARED_MEMORY", "OFISHIM_TIMEOUT",       "OFISHIM_LOG",
    "OFISHIM_STATS",        "OFISHIM_LONG_WAIT",     "OFISHIM_COMPAT",        "OFISHIM_MPI",
    "OFISHIM_DEVICE",       "OFISHIM_FOLLOW_EXEC",   "OFISHIM_FOLLOW_DLOPEN", "OFISHIM_RAILS",
    "OFISHIM_REPEATED_GETS"};

Value variable(const char *name)
{
    return SettingValue::of(name, std::getenv(name)); // NOLINT(concurrency-mt-unsafe)
}

Value first_set(std::initializer_list<Value> values)
{
    const auto *found = std::ranges::find_if(values, &Value::has_value);
    return found == values.end() ? std::nullopt : *found;
}

// The environment of a setuid program belongs to someone less trusted.
bool privileged()
{
    return getauxval(AT_SECURE) != 0;
}

template <class Enum> void check_enum(const Enum &option, Enum highest, const char *name)
{
    const auto number = static_cast<int>(number_in(option));
    if (number < 0 || number > static_cast<int>(highest)) {
        fail(OFISHIM_ERR_SETTING, "the option `%s` is %d, but must be from 0 to %d", name, number,
             static_cast<int>(highest));
    }
}

void check_options(const ofishim_options &options)
{
    check_enum(options.rma, OFISHIM_NEED_NATIVE, "rma");
    check_enum(options.tagged, OFISHIM_NEED_NATIVE, "tagged");
    check_enum(options.atomics, OFISHIM_NEED_NATIVE, "atomics");
    check_enum(options.channels, OFISHIM_NEED_NATIVE, "channels");
    check_enum(options.atomics_mode, OFISHIM_ATOMICS_SOFTWARE, "atomics_mode");
    check_enum(options.progress, OFISHIM_PROGRESS_MANUAL, "progress");
    check_enum(options.shared_memory, OFISHIM_SWITCH_OFF, "shared_memory");
    check_enum(options.log_level, OFISHIM_LOG_TRACE, "log_level");
    check_enum(options.open_membership, OFISHIM_SWITCH_OFF, "open_membership");
    if (options.reserved != 0) fail(OFISHIM_ERR_SETTING, "the option `reserved` must be 0");
}

NameList names(std::initializer_list<Value> values)
{
    const Value value = first_set(values);
    return value ? value->as_names() : NameList{};
}

Value path_variable(const char *name)
{
    return privileged() ? std::nullopt : variable(name);
}

std::string path(std::initializer_list<Value> values)
{
    const Value value = first_set(values);
    return value ? value->text() : "";
}

bool native_atomics(const ofishim_options &options)
{
    if (options.atomics == OFISHIM_NEED_NATIVE) {
        if (options.atomics_mode == OFISHIM_ATOMICS_SOFTWARE) {
            fail(OFISHIM_ERR_SETTING,
                 "the option `atomics` needs native atomics, but `atomics_mode` is software");
        }
        return true;
    }
    if (options.atomics_mode != OFISHIM_ATOMICS_DEFAULT) {
        return options.atomics_mode == OFISHIM_ATOMICS_NATIVE;
    }
    if (const Value ours = variable("OFISHIM_ATOMICS")) {
        return ours->as_choice({"auto", "native", "software"}) == 1;
    }
    const Value theirs = variable("COMEX_OFI_NATIVE_ATOMICS");
    return theirs && theirs->as_switch();
}

bool progress_thread(ofishim_progress_mode option)
{
    if (option != OFISHIM_PROGRESS_DEFAULT) return option == OFISHIM_PROGRESS_THREAD;
    if (const Value ours = variable("OFISHIM_PROGRESS")) {
        return ours->as_choice({"thread", "manual"}) == 0;
    }
    const Value theirs = variable("COMEX_OFI_PROGRESS_THREAD");
    return !theirs || theirs->as_switch();
}

bool shared_memory(ofishim_switch option)
{
    if (option != OFISHIM_SWITCH_DEFAULT) return option == OFISHIM_SWITCH_ON;
    const Value value = variable("OFISHIM_SHARED_MEMORY");
    return !value || value->as_switch();
}

DeviceUse device_use()
{
    const Value value = variable("OFISHIM_DEVICE");
    if (!value) return DeviceUse::automatic;
    // People would give 0 or 1 as the number of a device, so here those are no switch.
    if (const auto on = value->maybe_switch(); on && !value->is_word({"0", "1"}))
        return *on ? DeviceUse::on : DeviceUse::off;
    return static_cast<DeviceUse>(value->as_choice({"auto", "on", "staged", "off"}));
}

Use use_of(const char *name)
{
    const Value value = variable(name);
    if (!value) return Use::automatic;
    if (const auto on = value->maybe_switch()) return *on ? Use::on : Use::off;
    return static_cast<Use>(value->as_choice({"auto", "on", "off"}));
}

bool open_membership(const ofishim_options &options)
{
    const bool needs_channels = options.channels != OFISHIM_NEED_OPTIONAL;
    if (needs_channels && options.open_membership == OFISHIM_SWITCH_OFF) {
        fail(OFISHIM_ERR_SETTING,
             "the option `channels` needs open membership, but `open_membership` is off");
    }
    if (options.open_membership == OFISHIM_SWITCH_DEFAULT) {
        return options.group == nullptr || needs_channels;
    }
    return options.open_membership == OFISHIM_SWITCH_ON;
}

Duration timeout(int64_t option_ms)
{
    using std::chrono::milliseconds;
    if (option_ms == OFISHIM_FOREVER) return {};
    if (option_ms < 0) {
        fail(OFISHIM_ERR_SETTING,
             "the option `timeout_ms` is %lld, but must be positive, 0 or OFISHIM_FOREVER",
             static_cast<long long>(option_ms));
    }
    if (option_ms > 0) {
        return std::min(milliseconds(option_ms), std::chrono::floor<milliseconds>(longest_timeout));
    }
    const Value value = variable("OFISHIM_TIMEOUT");
    return value ? value->as_duration() : Settings{}.timeout;
}

ofishim_log_level log_level(ofishim_log_level option)
{
    if (option != OFISHIM_LOG_DEFAULT) return option;
    const auto level = [](size_t place) {
        return static_cast<ofishim_log_level>(OFISHIM_LOG_ERROR + place);
    };
    if (const Value ours = variable("OFISHIM_LOG")) {
        if (lower_case(ours->text()) == "warning") return OFISHIM_LOG_WARN;
        return level(ours->as_choice({"error", "warn", "info", "debug", "trace"}));
    }
    const Value theirs = variable("COMEX_OFI_LOG_LEVEL");
    return theirs ? level(theirs->as_choice({"0", "1", "2", "3", "4"})) : OFISHIM_LOG_WARN;
}

// Nothing if the value is a path.
std::optional<bool> stats_switch(const SettingValue &value)
{
    if (value.is_word({"null", "nil", "unset", "default", "auto", "quiet", "/dev/null"}))
        return false;
    if (value.is_word({"stderr", "stdout", "-", "console", "screen", "terminal", "print", "summary",
                       "all", "always", "verbose"}))
        return true;
    // People give a level, as for other libraries.
    if (value.text().size() == 1 && value.text() >= "2" && value.text() <= "9") return true;
    return value.maybe_switch();
}

void read_stats(const char *option, Settings &settings)
{
    const Value chosen = SettingValue::of("the option `stats`", option);
    const Value value = first_set({chosen, variable("OFISHIM_STATS")});
    if (!value) return;
    if (const auto on = stats_switch(*value)) {
        settings.stats = *on;
    } else if (chosen || !privileged()) {
        settings.stats = true;
        // The file is written at close, when the program may be in another folder.
        std::error_code error;
        settings.stats_path = std::filesystem::absolute(value->as_output_path(), error);
        if (error) {
            fail(OFISHIM_ERR_SETTING, "OFISHIM_STATS: cannot write %s: %s", value->text().c_str(),
                 error.message().c_str());
        }
    }
}

// Module files and build systems set these to say where a package is installed. OFISHIM_LIB is not
// among them, since it may well be meant as OFISHIM_LIBRARY.
bool describes_installation(std::string_view lower_case_name)
{
    constexpr std::array<std::string_view, 20> words{
        "root",     "dir",         "home",   "prefix", "base",    "path",        "version",
        "root_dir", "install_dir", "inc",    "incdir", "include", "include_dir", "libdir",
        "lib_dir",  "bin",         "bindir", "cflags", "ldflags", "libs"};
    return std::ranges::find(words, lower_case_name.substr(std::strlen("ofishim_"))) != words.end();
}

std::vector<std::string> unknown_variables()
{
    std::vector<std::string> warnings;
    for (char **entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        const std::string name(*entry, std::strcspn(*entry, "="));
        const std::string lowered = lower_case(name);
        if (!lowered.starts_with("ofishim_") || describes_installation(lowered)) continue;
        if (std::ranges::find(known_variables, name) != known_variables.end()) continue;
        warnings.push_back(format("%.100s is not a setting and is ignored; did you mean %s?",
                                  name.c_str(),
                                  std::string(nearest_name(name, known_variables)).c_str()));
    }
    return warnings;
}

} // namespace

std::string read_library_setting(const char *option)
{
    return path({SettingValue::of("the option `library`", option), path_variable("OFISHIM_LIBRARY"),
                 path_variable("COMEX_OFI_LIBRARY")});
}

Settings read_settings(const ofishim_options &options)
{
    check_options(options);
    Settings settings;
    settings.library = read_library_setting(options.library);
    settings.providers = names({SettingValue::of("the option `provider`", options.provider),
                                variable("OFISHIM_PROVIDER"), variable("COMEX_OFI_PROVIDER")});
    settings.interfaces = names({SettingValue::of("the option `interface`", options.interface),
                                 variable("OFISHIM_INTERFACE")});
    settings.rma = options.rma;
    settings.tagged = options.tagged;
    settings.channels = options.channels;
    settings.native_atomics = native_atomics(options);
    settings.progress_thread = progress_thread(options.progress);
    settings.shared_memory = shared_memory(options.shared_memory);
    settings.open_membership = open_membership(options);
    settings.device = device_use();
    settings.rails = use_of("OFISHIM_RAILS");
    settings.repeated_gets = use_of("OFISHIM_REPEATED_GETS");
    settings.timeout = timeout(options.timeout_ms);
    if (const Value value = variable("OFISHIM_LONG_WAIT"))
        settings.long_wait = value->as_duration();
    settings.log_level = log_level(options.log_level);
    read_stats(options.stats, settings);
    // The preloaded library acts on these, and cannot report a bad value.
    if (const Value value = variable("OFISHIM_MPI"); value && !value->maybe_switch())
        (void)value->as_choice({"on", "off", "all"});
    for (const char *name : {"OFISHIM_FOLLOW_EXEC", "OFISHIM_FOLLOW_DLOPEN"})
        if (const Value value = variable(name)) (void)value->as_switch();
    settings.warnings = unknown_variables();
    return settings;
}

ShimSettings read_shim_settings()
{
    ShimSettings settings;
    settings.library = path({path_variable("OFISHIM_LIBRARY")});
    const Value compat = variable("OFISHIM_COMPAT");
    settings.compat = !compat || compat->as_switch();
    if (!settings.compat) return settings;
    settings.providers = names({variable("OFISHIM_PROVIDER")});
    settings.providers.includes_forks = false; // A program need not cope with net's faults.
    settings.interfaces = names({variable("OFISHIM_INTERFACE")});
    if (variable("OFISHIM_LOG")) settings.log_level = log_level(OFISHIM_LOG_DEFAULT);
    settings.warnings = unknown_variables();
    return settings;
}

} // namespace ofishim
