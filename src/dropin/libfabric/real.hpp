// The libfabric that the drop-in forwards to.
#pragma once

#include "loader/layout.hpp"

#include <ofishim/loader.h>

namespace ofishim::drop_in {

// The calls that only providers make. Their enums travel as ints, and any of them may be null.
struct ProviderCalls {
    int (*log_enabled)(const void *provider, int level, int subsystem);
    int (*log_ready)(const void *provider, int level, int subsystem, uint64_t *showtime);
    void (*log)(const void *provider, int level, int subsystem, const char *function, int line,
                const char *pattern, ...);
    int (*param_define)(const void *provider, const char *name, int type, const char *help, ...);
    int (*param_get)(void *provider, const char *name, void *value);
};

// The first call of either loads the library. If that fails, it logs why, and all calls then fail.

// For a caller whose headers have that index in `layouts`, and whose code is at `caller`.
const ofishim_fi_table &calls_for(size_t layout, const void *caller = nullptr) noexcept;
const ProviderCalls &provider_calls() noexcept;

} // namespace ofishim::drop_in
