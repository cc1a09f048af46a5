// Lists, paths, quoting, and figures as people read them.
#pragma once

#include "base/text.hpp"

#include <cstdint>

namespace ofishim::tool {

using Words = std::vector<std::string>;

// Empty pieces are kept, since in a search path they mean the current folder. "" has no pieces.
Words split(std::string_view text, std::string_view separators);

// `word`, safe to paste into a shell.
std::string shell_quote(const std::string &word);

std::string base_name(const std::string &path);
std::string folder_of(const std::string &path);
// Absolute and without links; `path` itself if there is no such file.
std::string real_path(const std::string &path);

// The variable's value; empty if it is unset.
std::string environment(const char *name);

std::string time_text(double seconds);                  // "12 ms", "3.1 s", "310 s", "5.2 h"
std::string bytes_text(double bytes);                   // "512 B", "1.5 MiB"
std::string count_text(uint64_t count);                 // "4,096"
std::string count_text(uint64_t count, const char *of); // "1 rank", "4,096 ranks"

// A name from outside, with "?" for whatever could command a terminal.
std::string printable(std::string_view name);

} // namespace ofishim::tool
