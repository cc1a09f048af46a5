#include "negotiation/tcp_settings.hpp"

#include "base/text.hpp"
#include "negotiation/libfabric_variables.hpp"
#include "negotiation/provider_names.hpp"

#include <algorithm>
#include <set>

namespace ofishim {
namespace {

constexpr const char *tcp_prefix = "FI_TCP_";
constexpr const char *tcp_interface = "FI_TCP_IFACE";
constexpr std::array port_variables{"PORT_LOW_RANGE", "PORT_HIGH_RANGE"};
// The rest of what tcp reads in the releases that also have net.
constexpr std::array tuning_variables{"NODELAY", "STAGING_SBUF_SIZE", "PREFETCH_RBUF_SIZE",
                                      "ZEROCOPY_SIZE"};

bool has_value(const std::string &variable)
{
    return !libfabric_variable(variable).value_or("").empty();
}

std::string absent_interface(const std::string &variable)
{
    const std::string note = literal_value_note(variable);
    if (!note.empty()) return show_variable(variable) + note;
    std::set<std::string> names;
    for (const HostAddress &each : host_addresses()) names.insert(each.interface);
    return format("%s is not an interface of this host that is up and has an address (those with "
                  "an address are %.200s)",
                  show_variable(variable).c_str(), join(names).c_str());
}

// We filter even for the provider that owns `variable`, since tcp in 1.17 lists every interface.
Objection interface_objection(const Offer &offer, const std::string &variable)
{
    std::string wanted = libfabric_variable(variable).value_or("");
    if (wanted == "loopback") wanted = "lo";
    if (wanted.empty() || offer.interface.domain == wanted) return {};
    if (std::ranges::count(host_addresses(), wanted, &HostAddress::interface) == 0) {
        return {absent_interface(variable)};
    }
    return {show_variable(variable) + " leaves it out", true};
}

template <class Names> Objection ignored_variable(const std::string &prefix, const Names &names)
{
    for (const char *name : names) {
        const std::string variable = std::string(tcp_prefix) + name;
        if (has_value(variable) && !has_value(prefix + name))
            return {"it would ignore " + variable};
    }
    return {};
}

} // namespace

Objection tcp_settings_objection(const Offer &offer, const NameList &providers,
                                 const NameList &interfaces, bool private_job)
{
    const CoreQuirks core = core_quirks(offer.provider);
    const std::string prefix(core.socket_variables);
    if (prefix.empty()) return {};
    const bool exempt = prefix == tcp_prefix || is_named(providers, core.name);

    const std::string own_interface = prefix + "IFACE";
    const std::optional<std::string> own_value = libfabric_variable(own_interface);
    // A provider that does not find its interface lists itself without an address.
    if (own_value && offer.interface.address.family == 0) return {absent_interface(own_interface)};

    Objection objection;
    if (interfaces.asks()) {
        if (own_value == offer.interface.domain && !offer.interface.preference(interfaces)) {
            objection.reason =
                format("%s names an interface that %s leaves out",
                       show_variable(own_interface).c_str(), interfaces.origin.c_str());
        }
    } else if ((own_value || !exempt) &&
               !(private_job && offer.interface.reach == Reach::loopback)) {
        objection = interface_objection(offer, own_value ? own_interface : tcp_interface);
    }
    if (exempt) return objection;
    if (objection.reason.empty()) objection = ignored_variable(prefix, port_variables);
    if (objection.reason.empty() && !core.fork_of.empty()) {
        objection = ignored_variable(prefix, tuning_variables);
    }
    return objection;
}

std::string port_range_note(const Offer &offer)
{
    const std::string prefix(core_quirks(offer.provider).socket_variables);
    if (prefix.empty() || !has_value(prefix + "PORT_HIGH_RANGE")) return {};
    const std::string low = show_variable(prefix + "PORT_LOW_RANGE");
    return format("; each rank of a host needs a free port within %s%s%s", low.c_str(),
                  low.empty() ? "" : " and ", show_variable(prefix + "PORT_HIGH_RANGE").c_str());
}

std::vector<std::string> tcp_limits()
{
    std::vector<std::string> limits;
    for (const char *name : {tcp_interface, "FI_TCP_PORT_LOW_RANGE", "FI_TCP_PORT_HIGH_RANGE"}) {
        if (libfabric_variable(name)) limits.push_back(show_variable(name));
    }
    return limits;
}

} // namespace ofishim
