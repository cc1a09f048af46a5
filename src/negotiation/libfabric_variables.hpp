// libfabric's own FI_ variables. Unlike ours, they are taken literally, spaces and quotes included.
#pragma once

#include <optional>
#include <string>

namespace ofishim {

// Nothing if it is unset.
std::optional<std::string> libfabric_variable(const std::string &name);

// NAME="value", with escapes for what a terminal would hide. Empty if it is unset.
std::string show_variable(const std::string &name);

// If the value is empty or holds quotes or white space: a clause to follow show_variable() that
// says so. Otherwise empty.
std::string literal_value_note(const std::string &name);

} // namespace ofishim
