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

struct Device {
    std::string name;
    size_t memory;
    const char *within_host;   // "ipc", "pipeline" or "absent".
    const char *between_hosts; // "FI_HMEM", "pipeline" or "absent".

    [[nodiscard]] std::string text() const;
};

class Survey {
public:
    // `provider` is as OFISHIM_PROVIDER, which decides when it is empty. Sends nothing.
    explicit Survey(const std::string &provider);

    [[nodiscard]] const ofishim_info &info() const { return info_; }
    [[nodiscard]] const std::vector<ofishim_candidate> &candidates() const { return candidates_; }
    [[nodiscard]] std::string library_version() const;
    [[nodiscard]] std::string library_text() const
    {
        return library_version() + " at " + info_.library_path;
    }
    [[nodiscard]] std::array<Capability, 4> capabilities() const;
    [[nodiscard]] const std::vector<Device> &devices() const { return devices_; }
    // Why there is no device.
    [[nodiscard]] const std::string &device_obstacle() const { return device_obstacle_; }

private:
    int device_count_; // Counting starts the driver, so that the context then asks for FI_HMEM.
    Context context_;  // Owns the strings of the members below.
    ofishim_info info_;
    std::vector<ofishim_candidate> candidates_;
    std::vector<Device> devices_;
    std::string device_obstacle_;
};

} // namespace ofishim::tool
