// The libfabric that the drop-in forwards to.
#pragma once

#include "base/log.hpp"
#include "base/settings.hpp"
#include "loader/layout.hpp"
#include "loader/table.hpp"

#include <array>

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

struct RealLibrary {
    DropInSettings settings;
    Log log;
    uint32_t version = 0;
    const AbiLayout *layout = nullptr;                             // The library's own.
    const void *base = nullptr;                                    // Where it is mapped.
    std::array<const ofishim_fi_table *, layouts.size()> tables{}; // For each layout of caller.
    ProviderCalls provider_calls{};

    [[nodiscard]] const ofishim_fi_table &calls() const noexcept { return *tables.back(); }
};

// Loads it on the first call. Null if that failed, which has then been logged.
const RealLibrary *real() noexcept;

} // namespace ofishim::drop_in
