// Has the hosts measure their links. Rank 0 sends the requests, to one rank of each host.
#pragma once

#include "tool/doctor/job.hpp"
#include "tool/doctor/link_meter.hpp"

#include <exception>

namespace ofishim::tool {

class LinkSurvey {
public:
    // Collective over the hosts. `ranks` has the rank that stands for each; only rank 0 needs more
    // than its length. Throws Error on all of them if a job could not start.
    LinkSurvey(const Job &job, std::vector<int> ranks, size_t host, int timeout_seconds);
    LinkSurvey(const LinkSurvey &) = delete;
    LinkSurvey &operator=(const LinkSurvey &) = delete;

    [[nodiscard]] std::string provider() const { return meter_->context().info().provider; }

    // Rank 0 leads, while the others follow.
    Links lead(size_t partners);
    void follow();

private:
    struct Request {
        int64_t source; // The host to read from; negative when the survey is over.
        ofishim_key key;
    };
    struct Reading {
        double microseconds, megabytes_per_second;
    };

    static int allgather(void *survey, const void *mine, void *all, size_t length) noexcept;
    [[nodiscard]] std::string gather(const std::string &mine) const;
    void exchange_keys();
    [[nodiscard]] std::string serve_until_message(int rank) const;
    Links measure(Links round);
    void confirm_slow(Links &links);

    const Job &job_;
    std::vector<int> ranks_;
    std::exception_ptr job_fault_; // Kept here while it crosses the library.
    std::optional<LinkMeter> meter_;
    std::vector<ofishim_key> keys_;
    Words key_failures_; // Why a host has no key; empty for one that has.
};

} // namespace ofishim::tool
