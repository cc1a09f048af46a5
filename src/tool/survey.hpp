// What negotiation chooses on this machine for a job that spans hosts.
#pragma once

#include <ofishim/ofishim.hpp>

#include <array>
#include <string>
#include <vector>

namespace ofishim::tool {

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
    ofishim_info info_;
    std::vector<ofishim_candidate> candidates_;
};

} // namespace ofishim::tool
