// Paths, lists and quoting.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ofishim::tool {

using Words = std::vector<std::string>;

// Empty pieces are kept, since in a search path they mean the current folder. "" has no pieces.
Words split(std::string_view text, std::string_view separators);
std::string join(const Words &words, std::string_view separator);

// `word`, safe to paste into a shell.
std::string shell_quote(const std::string &word);

std::string base_name(const std::string &path);
std::string folder_of(const std::string &path);
// Absolute and without links; `path` itself if there is no such file.
std::string real_path(const std::string &path);

// The variable's value; empty if it is unset.
std::string environment(const char *name);

} // namespace ofishim::tool
