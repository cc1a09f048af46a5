// Runs a step now, and holds its exception for raise(), so that clean-up can run in between.
#pragma once

#include <exception>

namespace ofishim {

class DeferredFailure {
public:
    DeferredFailure() = default;
    template <class Step> explicit DeferredFailure(const Step &step) noexcept { run(step); }
    // Of several steps, the first failure is kept.
    template <class Step> void run(const Step &step) noexcept
    {
        try {
            step();
        } catch (...) {
            if (!failure_) failure_ = std::current_exception();
        }
    }
    [[nodiscard]] bool failed() const noexcept { return failure_ != nullptr; }
    void raise() const
    {
        if (failure_) std::rethrow_exception(failure_);
    }

private:
    std::exception_ptr failure_;
};

} // namespace ofishim
