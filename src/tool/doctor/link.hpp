// The way from one host to another, and the order in which those ways are tested.
#pragma once

#include <string>
#include <vector>

namespace ofishim::tool {

struct Link {
    size_t from; // Hosts' numbers. The data flows this way, fetched by `to`.
    size_t to;
    double microseconds = 0;         // The best round trip of 8 bytes.
    double megabytes_per_second = 0; // The best for 1 MiB.
    std::string failure{};           // Empty if it works.
};

using Links = std::vector<Link>;

// Rounds of links, in each of which no host appears twice. Each host meets `partners` others, or
// all of them if there are no more; one fewer if it sits a round out. A pair appears only once.
std::vector<Links> schedule_links(size_t hosts, size_t partners);

} // namespace ofishim::tool
