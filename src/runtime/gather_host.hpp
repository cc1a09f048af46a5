// Runs the caller's all-gather as a wait like any other: peers are served meanwhile, and the wait
// shows in the rank's status and statistics.
#pragma once

#include "base/group.hpp"
#include "base/status_record.hpp"
#include "progress/thread.hpp"
#include "transport/operation_counters.hpp"

namespace ofishim {

class GatherHost final : public GatherRunner {
public:
    explicit GatherHost(StatusRecord &status) noexcept : status_(status) {}

    // Once the context has these.
    void attach(ProgressThread &thread, OperationCounters &counters) noexcept
    {
        thread_ = &thread;
        counters_ = &counters;
    }

    int run(const ofishim_group &members, const void *mine, void *all, size_t length) override;

private:
    StatusRecord &status_;
    ProgressThread *thread_ = nullptr;
    OperationCounters *counters_ = nullptr;
};

} // namespace ofishim
