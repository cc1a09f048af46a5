// Waiting for a rank before the job has a context, which would otherwise notice its loss.
//
// Every ARMCI and every MPI begins its own set-up by duplicating the communicator. That call
// completes whoever takes part, and so shows that all ranks have arrived. A rank that is then
// silent does not run on ofishim, or has been stopped.
#pragma once

#include <ofishim/context.h>

#include <cstdio>

namespace ofishim {

// Only a context tells OFISHIM_TIMEOUT, so this opens one of the caller alone. It may give
// OFISHIM_FOREVER.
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

// Calls `answers_within_a_second` until it is true. Gives OFISHIM_AGAIN if the rank has been silent
// for OFISHIM_TIMEOUT, and `seconds` is then for how long. Prints `warning` after ten.
template <class Answers>
ofishim_status await_arrived_rank(const char *warning, int &seconds,
                                  Answers &&answers_within_a_second)
{
    constexpr int seconds_before_doubt = 2; // Reading the timeout is slow, and seldom needed.
    constexpr int seconds_before_warning = 10;
    int64_t timeout_ms = OFISHIM_FOREVER;
    // Counting rounds, and not time, keeps a pause of this rank from being charged to the other.
    for (seconds = 1; !answers_within_a_second(); ++seconds) {
        if (seconds == seconds_before_doubt) {
            if (const ofishim_status status = read_timeout_ms(timeout_ms); status != OFISHIM_OK)
                return status;
        }
        if (timeout_ms != OFISHIM_FOREVER && seconds * int64_t{1000} >= timeout_ms)
            return OFISHIM_AGAIN;
        if (seconds == seconds_before_warning)
            (void)std::fprintf(stderr, "ofishim: warning: %s\n", warning);
    }
    return OFISHIM_OK;
}

} // namespace ofishim
