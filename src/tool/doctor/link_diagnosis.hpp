// Decides which links are broken or slow, and whether a host is to blame for them.
#pragma once

#include "tool/doctor/link.hpp"
#include "tool/finding.hpp"

namespace ofishim::tool {

// What a sound link of this cluster achieves. It is taken from the hosts' best links, since in a
// small cluster one bad host has a part in most of them.
class Baseline {
public:
    Baseline(const Links &links, size_t host_count);

    [[nodiscard]] bool is_slow(const Link &link) const;
    [[nodiscard]] std::string text() const;

private:
    double microseconds_ = 0;
    double megabytes_per_second_ = 0;
};

Findings diagnose_links(const Links &links, const Words &host_names);

} // namespace ofishim::tool
