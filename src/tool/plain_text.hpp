// Figures and names, as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ofishim::tool {

[[gnu::format(printf, 1, 2)]] std::string printed(const char *pattern, ...);

std::string time_text(double seconds);                  // "12 ms", "3.1 s", "310 s", "5.2 h"
std::string bytes_text(double bytes);                   // "512 B", "1.5 MiB"
std::string count_text(uint64_t count);                 // "4,096"
std::string count_text(uint64_t count, const char *of); // "1 rank", "4,096 ranks"

// A name from outside, with "?" for whatever could command a terminal.
std::string printable(std::string_view name);

} // namespace ofishim::tool
