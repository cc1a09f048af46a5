// OFISHIM_TIMEOUT, for a drop-in that waits for other ranks before the job's context is open.
#pragma once

#include <ofishim/context.h>

namespace ofishim {

// Only a context tells it, so this opens one of the caller alone. Gives OFISHIM_FOREVER for none.
inline ofishim_status read_timeout_ms(int64_t &timeout_ms)
{
    const ofishim_group alone{sizeof alone, 0, 1, nullptr, nullptr};
    ofishim_options options{};
    options.struct_size = sizeof options;
    options.group = &alone;
    options.stats = "off";
    options.log_level = OFISHIM_LOG_ERROR;
    ofishim_context *context = nullptr;
    if (const ofishim_status status = ofishim_open(&options, &context); status != OFISHIM_OK)
        return status;
    ofishim_job_info job{};
    job.struct_size = sizeof job;
    const ofishim_status status = ofishim_get_job_info(context, &job);
    ofishim_abandon(context);
    timeout_ms = job.timeout_ms;
    return status;
}

} // namespace ofishim
