// A context's settings: read once at open. Options override our variables, which override ComEx's.
#pragma once

#include "base/clock.hpp"

#include <ofishim/context.h>

#include <optional>
#include <string>
#include <vector>

namespace ofishim {

// Names in order of preference, or names to leave out. Empty means everything.
struct NameList {
    std::vector<std::string> names;
    bool excludes = false;
    std::string origin; // The variable or option that gave it, for messages.
    // A provider's name stands for its fork too, as tcp's for net. In FI_PROVIDER it does not.
    bool includes_forks = true;

    [[nodiscard]] bool asks() const noexcept { return !names.empty() && !excludes; }

    // The index of the first name for which `fits` is true. It is 0 if the list states no
    // preference, and empty if the list excludes the candidate.
    template <class Fits> [[nodiscard]] std::optional<size_t> preference(Fits &&fits) const
    {
        for (size_t place = 0; place < names.size(); ++place) {
            if (fits(names[place])) return excludes ? std::nullopt : std::optional(place);
        }
        return asks() ? std::nullopt : std::optional<size_t>(0);
    }
};

// The values of OFISHIM_DEVICE.
enum class DeviceUse { automatic, on, staged, off };

// The values of OFISHIM_RAILS and OFISHIM_REPEATED_GETS.
enum class Use : uint8_t { automatic, on, off };

struct Settings {
    std::string library; // Empty: the default search.
    NameList providers;
    NameList interfaces;
    ofishim_need rma = OFISHIM_NEED_OPTIONAL;
    ofishim_need tagged = OFISHIM_NEED_OPTIONAL;
    ofishim_need channels = OFISHIM_NEED_OPTIONAL;
    bool native_atomics = false;
    bool progress_thread = true;
    bool shared_memory = true;
    bool open_membership = false;
    DeviceUse device = DeviceUse::automatic;
    Use rails = Use::automatic;
    Use repeated_gets = Use::automatic;
    bool device_access = false; // Providers are asked for FI_HMEM. The context decides this.
    Duration timeout = std::chrono::seconds(120);   // Zero: none.
    Duration long_wait = std::chrono::seconds(300); // Zero: no wait is warned of.
    ofishim_log_level log_level = OFISHIM_LOG_WARN;
    bool stats = false;
    std::string stats_path;            // Absolute. Empty: a summary through the log hook.
    std::vector<std::string> warnings; // About unknown variables, for one rank to log.
};

// Fails with OFISHIM_ERR_SETTING, naming the variable or option and its valid values.
Settings read_settings(const ofishim_options &options);

// Settings::library alone, given the option or null.
std::string read_library_setting(const char *option);

// What the shim obeys for a program that calls libfabric itself. ComEx's variables are not among
// them: it may be that program, and COMEX_OFI_LIBRARY is then how it finds the drop-in.
struct ShimSettings {
    std::string library;
    bool compat = true; // When off, the rest is not read.
    NameList providers;
    NameList interfaces;
    ofishim_log_level log_level = OFISHIM_LOG_WARN;
    std::vector<std::string> warnings;
};

ShimSettings read_shim_settings();

} // namespace ofishim
