#include "tool/doctor/link_diagnosis.hpp"

#include <algorithm>
#include <functional>
#include <set>

namespace ofishim::tool {
namespace {

// A link that has lost half of its lanes must show, and a few more switches on the way must not.
constexpr double least_share_of_bandwidth = 0.6;
constexpr double most_times_the_latency = 5;
constexpr size_t most_pairs_listed = 8;

bool works(const Link &link)
{
    return link.failure.empty();
}

// Of those above zero, the value that only a quarter beat.
template <class Better> double good_value(std::vector<double> values, Better better)
{
    std::erase(values, 0.0);
    std::ranges::sort(values, better);
    return values.empty() ? 0 : values[values.size() / 4];
}

std::string figures(double microseconds, double megabytes_per_second)
{
    return format("%.*f MB/s and a round trip of %.1f us", megabytes_per_second < 100 ? 1 : 0,
                  megabytes_per_second, microseconds);
}

std::string median_figures(const Links &links)
{
    const auto median = [&links](double Link::*figure) {
        std::vector<double> values;
        for (const Link &link : links) values.push_back(link.*figure);
        std::ranges::sort(values);
        return values[values.size() / 2];
    };
    return figures(median(&Link::microseconds), median(&Link::megabytes_per_second));
}

enum class Side { both, sending, receiving };

struct Culprit {
    size_t host;
    Side side;
    Links links;
};

struct Blame {
    std::vector<Culprit> culprits;
    Links others; // Bad links that no host explains.
};

bool is_on(const Link &link, size_t host, Side side)
{
    return (side != Side::receiving && link.from == host) ||
           (side != Side::sending && link.to == host);
}

// A host is to blame if its links are bad with each of several partners, and some others are good.
Blame assign_blame(const Links &links, size_t host_count, std::initializer_list<Side> sides,
                   const std::function<bool(const Link &)> &is_bad)
{
    std::vector<Links> by_host(host_count);
    for (const Link &link : links)
        for (const size_t host : {link.from, link.to}) by_host[host].push_back(link);
    if (std::ranges::all_of(links, is_bad)) return {{}, links};

    Blame blame;
    std::set<std::pair<size_t, size_t>> explained;
    for (size_t host = 0; host < host_count; ++host) {
        for (const Side side : sides) {
            Links own = by_host[host];
            std::erase_if(own, [&](const Link &link) { return !is_on(link, host, side); });
            std::set<size_t> partners;
            for (const Link &link : own) partners.insert(link.from == host ? link.to : link.from);
            if (partners.size() < 2 || !std::ranges::all_of(own, is_bad)) continue;
            for (const Link &link : own) explained.emplace(link.from, link.to);
            blame.culprits.push_back({host, side, std::move(own)});
            break;
        }
    }
    for (const Link &link : links)
        if (is_bad(link) && !explained.contains({link.from, link.to})) blame.others.push_back(link);
    return blame;
}

// One finding for the links that no host explains, with a line for each of the first few.
Finding list_links(Finding finding, const Links &links, const Words &names,
                   const std::function<std::string(const Link &)> &describe)
{
    std::set<size_t> hosts;
    for (size_t index = 0; index < links.size(); ++index) {
        const Link &link = links[index];
        hosts.insert({link.from, link.to});
        if (index < most_pairs_listed)
            finding.text +=
                "\n" + names[link.from] + " to " + names[link.to] + ": " + describe(link);
    }
    if (links.size() > most_pairs_listed)
        finding.text += "\nand " + std::to_string(links.size() - most_pairs_listed) +
                        " more, which --json lists";
    for (const size_t host : hosts) finding.hosts.push_back(names[host]);
    return finding;
}

void report_broken(const Links &links, const Words &names, Findings &findings)
{
    constexpr const char *cure =
        "look for a firewall, a cable or a route; if the provider uses the "
        "wrong network, name the right one in OFISHIM_INTERFACE";
    const Blame blame = assign_blame(links, names.size(), {Side::both}, std::not_fn(works));
    for (const Culprit &culprit : blame.culprits) {
        const std::string &name = names[culprit.host];
        findings.push_back(
            {Verdict::fault,
             name + " is cut off from every host that was tried:\n" + culprit.links.front().failure,
             cure,
             {name}});
    }
    if (blame.others.empty()) return;
    const char *text =
        blame.others.size() == links.size() ? "no link works:" : "these links do not work:";
    findings.push_back(list_links({Verdict::fault, text, cure}, blame.others, names,
                                  [](const Link &link) { return link.failure; }));
}

void report_slow(const Links &working, const Baseline &baseline, const Words &names,
                 Findings &findings)
{
    const auto is_slow = [&baseline](const Link &link) { return baseline.is_slow(link); };
    const std::string sound = baseline.text();
    const Blame blame =
        assign_blame(working, names.size(), {Side::both, Side::sending, Side::receiving}, is_slow);
    for (const Culprit &culprit : blame.culprits) {
        const std::string &name = names[culprit.host];
        const char *when = culprit.side == Side::sending     ? " when it sends"
                           : culprit.side == Side::receiving ? " when it receives"
                                                             : "";
        std::string text = name + " has a slow link" + when + ": ";
        text += median_figures(culprit.links) + ";\n" + sound;
        findings.push_back({Verdict::warning,
                            text,
                            "check its cable, its port's speed and what else runs on it, or leave "
                            "it out of the job",
                            {name}});
    }
    if (blame.others.empty()) return;
    findings.push_back(list_links(
        {Verdict::warning, "these links are slow, where " + sound + ":",
         "check the switches between those hosts, and other jobs' traffic"},
        blame.others, names,
        [](const Link &link) { return figures(link.microseconds, link.megabytes_per_second); }));
}

} // namespace

Baseline::Baseline(const Links &links, size_t host_count)
{
    std::vector<double> latencies(host_count);
    std::vector<double> bandwidths(host_count);
    for (const Link &link : links) {
        if (!works(link)) continue;
        double &latency = latencies[link.from];
        latency = latency == 0 ? link.microseconds : std::min(latency, link.microseconds);
        bandwidths[link.from] = std::max(bandwidths[link.from], link.megabytes_per_second);
    }
    microseconds_ = good_value(latencies, std::less());
    megabytes_per_second_ = good_value(bandwidths, std::greater());
}

bool Baseline::is_slow(const Link &link) const
{
    return works(link) &&
           (link.megabytes_per_second < least_share_of_bandwidth * megabytes_per_second_ ||
            link.microseconds > most_times_the_latency * microseconds_);
}

std::string Baseline::text() const
{
    return "a sound one has " + figures(microseconds_, megabytes_per_second_);
}

Findings diagnose_links(const Links &links, const Words &host_names)
{
    Findings findings;
    Links working = links;
    std::erase_if(working, std::not_fn(works));
    const Baseline baseline(working, host_names.size());
    if (!working.empty()) {
        const size_t all = host_names.size() * (host_names.size() - 1);
        findings.push_back(
            {Verdict::fine, std::to_string(working.size()) + " of the " + std::to_string(all) +
                                " one-way links were seen to work;\n" + baseline.text()});
    }
    report_broken(links, host_names, findings);
    report_slow(working, baseline, host_names, findings);
    return findings;
}

} // namespace ofishim::tool
