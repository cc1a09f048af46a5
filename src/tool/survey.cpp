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

} // namespace

Survey::Survey(const std::string &provider)
    : context_(options_for(provider)), info_(context_.info()),
      candidates_(info_.candidate_count, sized<ofishim_candidate>())
{
    for (size_t index = 0; index < candidates_.size(); ++index)
        check(ofishim_get_candidate(context_.get(), index, &candidates_[index]));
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
