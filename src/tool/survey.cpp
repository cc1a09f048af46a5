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
    ofishim_options options{};
    options.struct_size = sizeof options;
    if (!provider.empty()) options.provider = provider.c_str();
    return options;
}

} // namespace

void check(ofishim_status status)
{
    if (status != OFISHIM_OK) throw Error(status);
}

Context open_context(const ofishim_options &options)
{
    ofishim_context *context = nullptr;
    check(ofishim_open(&options, &context));
    return {context, ofishim_abandon};
}

Survey::Survey(const std::string &provider) : context_(open_context(options_for(provider)))
{
    info_.struct_size = sizeof info_;
    check(ofishim_get_info(context_.get(), &info_));
    candidates_.resize(info_.candidate_count);
    for (size_t index = 0; index < candidates_.size(); ++index) {
        candidates_[index].struct_size = sizeof(ofishim_candidate);
        check(ofishim_get_candidate(context_.get(), index, &candidates_[index]));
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
