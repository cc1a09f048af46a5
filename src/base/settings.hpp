// A context's settings: explicit options over our variables over ComEx's, read once at open.
#pragma once

#include "base/clock.hpp"

#include <ofishim/context.h>

#include <string>
#include <vector>

namespace ofishim {

// Names in order of preference, or names to leave out. Empty means everything.
struct NameList {
    std::vector<std::string> names;
    bool excludes = false;
    std::string origin; // The variable or option that gave it, for messages.
};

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
    Duration timeout = std::chrono::seconds(120); // Zero: none.
    ofishim_log_level log_level = OFISHIM_LOG_WARN;
    bool stats = false;
    std::string stats_path;            // Empty: a summary through the log hook.
    std::vector<std::string> warnings; // About unknown variables, for one rank to log.
};

// Fails with OFISHIM_ERR_SETTING, naming the variable or option and its valid values.
Settings read_settings(const ofishim_options &options);

} // namespace ofishim
