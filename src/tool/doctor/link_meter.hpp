// One host's part in measuring links, on the provider that a job on all these hosts gets.
#pragma once

#include "tool/doctor/link.hpp"

#include <ofishim/ofishim.hpp>

#include <map>

namespace ofishim::tool {

class LinkMeter {
public:
    // Collective. Throws Error on every host if a job could not start.
    LinkMeter(const ofishim_group &hosts, int timeout_seconds);

    [[nodiscard]] const Context &context() const { return context_; }
    // Lets other hosts read from this one, with the key that it returns. Throws Error.
    ofishim_key offer();
    // Reads from that host, which need do nothing, and checks the data.
    Link measure(size_t host, const ofishim_key &key);

private:
    // Closing would wait for the hosts that cannot be reached.
    struct AbandonedContext : Context {
        using Context::Context;
        ~AbandonedContext() { ofishim_abandon(release()); }
    };

    // The provider may hold these until the context has gone.
    std::vector<uint64_t> offered_;
    std::vector<uint64_t> fetched_;
    AbandonedContext context_;
    size_t host_;
    std::map<size_t, size_t> long_reads_; // By host.
};

} // namespace ofishim::tool
