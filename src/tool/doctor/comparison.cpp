#include "tool/doctor/comparison.hpp"

#include <algorithm>
#include <set>

namespace ofishim::tool {
namespace {

constexpr size_t most_listed = 4;

struct HostGroup {
    std::string value;
    Words hosts;
};

// The hosts by their value of `name`, the largest group first. Only a setting counts when absent.
std::vector<HostGroup> group_by(const std::vector<Host> &hosts, Facts Host::*kind,
                                const std::string &name)
{
    std::vector<HostGroup> groups;
    std::map<std::string, size_t> places;
    for (const Host &host : hosts) {
        const auto entry = (host.*kind).find(name);
        const bool is_absent = entry == (host.*kind).end();
        if (is_absent && kind == &Host::facts) continue;
        const std::string value = is_absent              ? "not set"
                                  : kind == &Host::facts ? entry->second
                                                         : shell_quote(entry->second);
        const auto [place, is_new] = places.try_emplace(value, groups.size());
        if (is_new) groups.push_back({value, {}});
        groups[place->second].hosts.push_back(host.name);
    }
    std::ranges::stable_sort(groups, std::greater(),
                             [](const HostGroup &group) { return group.hosts.size(); });
    return groups;
}

std::set<std::string> names_of(const std::vector<Host> &hosts, Facts Host::*kind)
{
    std::set<std::string> names;
    for (const Host &host : hosts)
        for (const auto &[name, value] : host.*kind) names.insert(name);
    return names;
}

// Where no group is the largest, no host can be called the odd one, and all are named.
Finding difference(const std::string &name, const std::vector<HostGroup> &groups, std::string cure)
{
    const bool has_majority = groups[0].hosts.size() > groups[1].hosts.size();
    Words odd;
    std::string values;
    for (size_t place = 0; place < groups.size(); ++place) {
        const HostGroup &group = groups[place];
        if (place > 0 || !has_majority)
            odd.insert(odd.end(), group.hosts.begin(), group.hosts.end());
        if (place < most_listed) values += "\n" + name_some(group.hosts) + ": " + group.value;
    }
    if (groups.size() > most_listed)
        values += "\nand " + std::to_string(groups.size() - most_listed) + " other values";
    const std::string where = has_majority ? " on " + name_some(odd) : " between the hosts";
    return {Verdict::warning, name + " differs" + where + values, std::move(cure), odd};
}

const char *cure_for(const std::string &fact)
{
    if (fact == "ofishim") return "install the same release on every host";
    if (fact == "libfabric")
        return "load the same module on every host, or name one file in OFISHIM_LIBRARY";
    if (fact == "provider")
        return "a job uses only a provider that all its hosts have; `ofishim info` on each "
               "says why it lacks the other";
    if (fact == "MTU") return "give the interface the same MTU on every host";
    return "set the limit where the ranks start: in the launcher's daemon, or in a wrapper script";
}

} // namespace

std::string name_some(const Words &names)
{
    if (names.size() < 2) return join(names, "");
    const size_t listed = std::min(names.size() - 1, most_listed);
    const size_t rest = names.size() - listed;
    return join({names.begin(), names.begin() + static_cast<ptrdiff_t>(listed)}, ", ") + " and " +
           (rest == 1 ? names.back() : std::to_string(rest) + " more");
}

Findings compare_hosts(const std::vector<Host> &hosts)
{
    Findings findings;
    for (const std::string &name : names_of(hosts, &Host::facts)) {
        const std::vector<HostGroup> groups = group_by(hosts, &Host::facts, name);
        const HostGroup &first = groups.front();
        if (groups.size() > 1)
            findings.push_back(difference(name, groups, cure_for(name)));
        else if (first.hosts.size() == hosts.size())
            findings.push_back({Verdict::fine, name + ": " + first.value});
        else
            findings.push_back({Verdict::fine,
                                name + ": " + first.value + " on " + name_some(first.hosts), "",
                                first.hosts});
    }
    Words shared;
    for (const std::string &name : names_of(hosts, &Host::settings)) {
        const std::vector<HostGroup> groups = group_by(hosts, &Host::settings, name);
        if (groups.size() == 1)
            shared.push_back(name + "=" + groups.front().value);
        else
            findings.push_back(difference(
                name, groups,
                "give every host the same value; Open MPI passes it on only with mpirun -x " +
                    name));
    }
    if (!shared.empty()) findings.push_back({Verdict::fine, "settings: " + join(shared, " ")});
    return findings;
}

Findings merge_findings(const std::vector<Host> &hosts, Findings Host::*part)
{
    Findings merged;
    std::map<std::string, size_t> places;
    for (const Host &host : hosts) {
        for (const Finding &finding : host.*part) {
            const auto [place, is_new] = places.try_emplace(finding.text, merged.size());
            if (is_new) merged.push_back(finding);
            merged[place->second].hosts.push_back(host.name);
        }
    }
    for (Finding &finding : merged) {
        if (finding.hosts.size() < hosts.size())
            finding.text = name_some(finding.hosts) + ": " + finding.text;
        else if (finding.verdict != Verdict::fine)
            finding.text = "every host: " + finding.text;
    }
    return merged;
}

} // namespace ofishim::tool
