// libfabric's own FI_ variables. Unlike ours, they are taken literally, spaces and quotes included.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace ofishim {

// Nothing if it is unset.
std::optional<std::string> libfabric_variable(const std::string &name);

// As libfabric reads it.
bool is_libfabric_switch_on(const std::string &name, bool otherwise);

using Variables = std::map<std::string, std::string>;

// Sets those of the defaults that the user has not, for as long as it lives. libfabric takes some
// settings in no other way, and neither MPI nor a child process should see them afterwards.
// Other threads may read the environment meanwhile. One that makes another of these waits, or it
// would take our defaults for the user's, and lose them halfway through its call.
class ScopedVariables {
public:
    explicit ScopedVariables(const std::function<Variables()> &choose_defaults);
    ~ScopedVariables();

private:
    std::lock_guard<std::mutex> lock_;
    std::vector<char *> entries_; // NAME=value
};

// NAME="value", with escapes for what a terminal would hide. Empty if it is unset.
std::string show_variable(const std::string &name);

// If the value is empty or holds quotes or white space: a clause to follow show_variable() that
// says so. Otherwise empty.
std::string literal_value_note(const std::string &name);

} // namespace ofishim
