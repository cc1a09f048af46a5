// What negotiation chooses on this machine for a job that spans hosts.
#pragma once

#include <ofishim/context.h>

#include <array>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace ofishim::tool {

class Error : public std::runtime_error {
public:
    explicit Error(ofishim_status status)
        : std::runtime_error(ofishim_last_error()), status_(status)
    {
    }
    [[nodiscard]] ofishim_status status() const noexcept { return status_; }

private:
    ofishim_status status_;
};

// Throws the library's message, unless `status` is success.
void check(ofishim_status status);

using Context = std::unique_ptr<ofishim_context, decltype(&ofishim_abandon)>;
Context open_context(const ofishim_options &options);

struct Capability {
    const char *name;
    const char *support; // "native", "emulated" or "absent".
};

class Survey {
public:
    // `provider` is as OFISHIM_PROVIDER, which decides when it is empty. Sends nothing.
    explicit Survey(const std::string &provider);

    [[nodiscard]] const ofishim_info &info() const { return info_; }
    [[nodiscard]] const std::vector<ofishim_candidate> &candidates() const { return candidates_; }
    [[nodiscard]] std::string library_version() const;
    [[nodiscard]] std::array<Capability, 4> capabilities() const;

private:
    Context context_; // Owns the strings of the members below.
    ofishim_info info_{};
    std::vector<ofishim_candidate> candidates_;
};

} // namespace ofishim::tool
