// The shim has no context, so its settings and its warnings belong to the process.
#pragma once

#include "base/log.hpp"
#include "base/settings.hpp"

namespace ofishim::shim {

// Read by the first call that succeeds. Fails with OFISHIM_ERR_SETTING.
const ShimSettings &process_settings();

// These need process_settings() to have succeeded.
Log process_log() noexcept;
void warn_of_unknown_variables(); // Once.

// The level of a warning that every rank would give: on all ranks but the first, information.
ofishim_log_level job_warning() noexcept;

} // namespace ofishim::shim
