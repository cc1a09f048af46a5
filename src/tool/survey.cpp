#include "tool/survey.hpp"

namespace ofishim::tool {
namespace {

const char *name_of(ofishim_support support)
{
    switch (support) {
    case OFISHIM_SUPPORT_NATIVE: return "native";
    case OFISHIM_SUPPORT_EMULATED: return "emulated";
    default: return "absent";
    }
}

// Without a group, membership is open, so loopback is not preferred as it is for a one-host job.
ofishim_options options_for(const std::string &provider)
{
    auto options = sized<ofishim_options>();
    options.stats = "off"; // A job's statistics must not be overwritten.
    if (!provider.empty()) options.provider = provider.c_str();
    return options;
}

int count_devices()
{
    int count = 0;
    (void)ofishim_device_count(&count); // The context gives the cause again.
    return count;
}

const char *route_name(ofishim_support support, const char *native)
{
    if (support == OFISHIM_SUPPORT_NATIVE) return native;
    return support == OFISHIM_SUPPORT_EMULATED ? "pipeline" : "absent";
}

} // namespace

std::string Device::text() const
{
    const std::string model = name + ", " + std::to_string(memory >> 20U) + " MiB; ";
    if (std::string_view(within_host) == "absent")
        return model + "only for local buffers, since atomics are native";
    return model + "route within a host: " + within_host + "; between hosts: " + between_hosts;
}

Survey::Survey(const std::string &provider)
    : device_count_(count_devices()), context_(options_for(provider)), info_(context_.info()),
      candidates_(info_.candidate_count, sized<ofishim_candidate>())
{
    for (size_t index = 0; index < candidates_.size(); ++index)
        check(ofishim_get_candidate(context_.get(), index, &candidates_[index]));
    for (int number = 0; number < std::max(device_count_, 1); ++number) {
        auto device = sized<ofishim_device_info>();
        if (ofishim_device_get_info(context_.get(), number, &device) != OFISHIM_OK) {
            const std::string_view message = ofishim_last_error();
            device_obstacle_ = message.substr(message.find(": ") + 2);
            return;
        }
        devices_.push_back({device.name, device.memory, route_name(device.within_host, "ipc"),
                            route_name(device.between_hosts, "FI_HMEM")});
    }
}

std::string Survey::library_version() const
{
    return std::to_string(info_.library_version >> 16U) + "." +
           std::to_string(info_.library_version & 0xffffU);
}

std::array<Capability, 4> Survey::capabilities() const
{
    return {{{"rma", name_of(info_.rma)},
             {"tagged", name_of(info_.tagged)},
             {"atomics", name_of(info_.atomics)},
             {"channels", name_of(info_.channels)}}};
}

} // namespace ofishim::tool
