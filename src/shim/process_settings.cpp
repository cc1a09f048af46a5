#include "shim/process_settings.hpp"

#include "base/launchers.h"

#include <atomic>

namespace ofishim::shim {

const ShimSettings &process_settings()
{
    static const auto &settings = *new ShimSettings(read_shim_settings()); // It outlives exit().
    return settings;
}

Log process_log() noexcept
{
    return {process_settings().log_level};
}

void warn_of_unknown_variables()
{
    static std::atomic<bool> warned{false};
    if (warned.exchange(true)) return;
    for (const std::string &warning : process_settings().warnings)
        process_log()(job_warning(), "%s", warning.c_str());
}

ofishim_log_level job_warning() noexcept
{
    return launcher_rank() <= 0 ? OFISHIM_LOG_WARN : OFISHIM_LOG_INFO;
}

} // namespace ofishim::shim
