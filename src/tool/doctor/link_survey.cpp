#include "tool/doctor/link_survey.hpp"

#include "tool/doctor/link_diagnosis.hpp"

#include <algorithm>

namespace ofishim::tool {

LinkSurvey::LinkSurvey(const Job &job, std::vector<int> ranks, size_t host, int timeout_seconds)
    : job_(job), ranks_(std::move(ranks))
{
    const ofishim_group hosts{sizeof hosts, static_cast<int>(host), static_cast<int>(ranks_.size()),
                              allgather, this};
    try {
        meter_.emplace(hosts, timeout_seconds);
    } catch (const Error &) {
        if (job_fault_) std::rethrow_exception(job_fault_);
        throw;
    }
    exchange_keys();
}

int LinkSurvey::allgather(void *survey, const void *mine, void *all, size_t length) noexcept
{
    auto &self = *static_cast<LinkSurvey *>(survey);
    try {
        const std::string whole = self.gather({static_cast<const char *>(mine), length});
        Job::require_length(whole, length * self.ranks_.size());
        std::ranges::copy(whole, static_cast<char *>(all));
        return 0;
    } catch (...) {
        self.job_fault_ = std::current_exception();
        return 1;
    }
}

std::string LinkSurvey::gather(const std::string &mine) const
{
    if (job_.rank() != 0) {
        job_.send(0, mine);
        return job_.receive(0);
    }
    std::string whole = mine;
    for (const int rank : std::span(ranks_).subspan(1)) whole += job_.receive(rank);
    for (const int rank : std::span(ranks_).subspan(1)) job_.send(rank, whole);
    return whole;
}

void LinkSurvey::exchange_keys()
{
    ofishim_key key{};
    std::string failure;
    try {
        key = meter_->offer();
    } catch (const Error &error) {
        failure = error.what();
    }
    if (job_.rank() != 0) {
        job_.send_value(0, key);
        job_.send(0, failure);
        return;
    }
    for (const int rank : ranks_) {
        keys_.push_back(rank == 0 ? key : job_.receive_value<ofishim_key>(rank));
        key_failures_.push_back(rank == 0 ? failure : job_.receive(rank));
    }
}

// Inside the library a host answers its readers at once, as a rank that waits for others does.
std::string LinkSurvey::serve_until_message(int rank) const
{
    struct Wait {
        const Job &job;
        int rank;
        Job::Clock::time_point start;
    } wait{job_, rank, Job::Clock::now()};
    const auto is_over = [](void *user) {
        const auto &[job, sender, start] = *static_cast<Wait *>(user);
        return job.is_over(sender, start) ? 1 : 0;
    };
    // If this fails, the links to this host do too, and are reported.
    (void)ofishim_progress_until(meter_->context().get(), is_over, &wait);
    return job_.receive(rank, wait.start);
}

void LinkSurvey::follow()
{
    for (;;) {
        const auto request = Job::value_in<Request>(serve_until_message(0));
        if (request.source < 0) return;
        const Link link = meter_->measure(static_cast<size_t>(request.source), request.key);
        job_.send_value(0, Reading{link.microseconds, link.megabytes_per_second});
        job_.send(0, link.failure);
    }
}

Links LinkSurvey::measure(Links round)
{
    for (Link &link : round) {
        link.failure = key_failures_[link.from];
        if (link.failure.empty() && link.to != 0)
            job_.send_value(ranks_[link.to],
                            Request{static_cast<int64_t>(link.from), keys_[link.from]});
    }
    const auto own = std::ranges::find(round, size_t{0}, &Link::to);
    if (own != round.end() && own->failure.empty())
        *own = meter_->measure(own->from, keys_[own->from]);
    for (Link &link : round) {
        if (!link.failure.empty() || link.to == 0) continue;
        const auto reading = Job::value_in<Reading>(serve_until_message(ranks_[link.to]));
        link = {link.from, link.to, reading.microseconds, reading.megabytes_per_second,
                job_.receive(ranks_[link.to])};
    }
    return round;
}

// A link may have been slowed by the others of its round, or by a passing disturbance. So each slow
// one is tried again by itself, and keeps its best figures.
void LinkSurvey::confirm_slow(Links &links)
{
    constexpr int passes = 2;
    for (int pass = 0; pass < passes; ++pass) {
        const Baseline baseline(links, ranks_.size());
        for (Link &link : links) {
            if (!baseline.is_slow(link)) continue;
            const Link again = measure({link}).front();
            link = {link.from, link.to, std::min(link.microseconds, again.microseconds),
                    std::max(link.megabytes_per_second, again.megabytes_per_second), again.failure};
        }
    }
}

Links LinkSurvey::lead(size_t partners)
{
    Links links;
    for (Links &round : schedule_links(ranks_.size(), partners)) {
        // The way back is not tried after a failure, which may have taken a whole timeout.
        Links back;
        for (const Link &link : measure(std::move(round))) {
            links.push_back(link);
            if (link.failure.empty()) back.push_back({link.to, link.from});
        }
        for (const Link &link : measure(std::move(back))) links.push_back(link);
    }
    confirm_slow(links);
    for (const int rank : std::span(ranks_).subspan(1)) job_.send_value(rank, Request{-1, {}});
    return links;
}

} // namespace ofishim::tool
