// Everything that the library prints goes through here, to a replaceable hook.
#pragma once

#include "base/error.hpp"

namespace ofishim {

void set_log_hook(ofishim_log_hook hook, void *user) noexcept;

// Hands `message` to the hook whatever the level in force.
void emit(ofishim_log_level level, const char *message) noexcept;

// A context's level and rank.
struct Log {
    // As a rank: such processes would all be rank 0, so they go by their ids.
    static constexpr int no_group = -2;

    ofishim_log_level level = OFISHIM_LOG_WARN;
    int rank = no_rank;

    [[nodiscard]] bool wants(ofishim_log_level wanted) const noexcept { return wanted <= level; }
    [[gnu::format(printf, 3, 4)]] void operator()(ofishim_log_level at, const char *pattern,
                                                  ...) const noexcept;
};

} // namespace ofishim
