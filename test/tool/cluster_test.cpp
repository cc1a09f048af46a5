// Doctor's reasoning about a cluster, on invented figures.
#include "tool/doctor/comparison.hpp"
#include "tool/doctor/link_diagnosis.hpp"

#include <algorithm>
#include <functional>
#include <random>
#include <set>

#include "support/unit.h"

namespace {

using namespace ofishim::tool;
using ofishim::join;

Words names(size_t count)
{
    Words list;
    for (size_t host = 0; host < count; ++host) list.push_back("n" + std::to_string(host));
    return list;
}

// Every problem's hosts and text, of a cluster whose sound links vary by a fifth.
std::string problems(size_t hosts, const std::function<void(Link &)> &spoil)
{
    std::mt19937 random(hosts);
    std::uniform_real_distribution<double> noise(0.9, 1.1);
    Links links;
    for (const Links &round : schedule_links(hosts, 16)) {
        for (const Link &pair : round) {
            spoil(links.emplace_back(
                Link{pair.from, pair.to, 2 * noise(random), 1e4 * noise(random)}));
            spoil(links.emplace_back(
                Link{pair.to, pair.from, 2 * noise(random), 1e4 * noise(random)}));
        }
    }
    std::string text;
    for (const Finding &finding : diagnose_links(links, names(hosts)))
        if (finding.verdict != Verdict::fine)
            text += "<" + join(finding.hosts, " ") + "> " + finding.text + "\n";
    return text;
}

bool touches(const Link &link, size_t host)
{
    return link.from == host || link.to == host;
}

void assert_one_problem(const std::string &text, const std::string &words)
{
    assert_contains(text, words);
    assert_int_equal(std::ranges::count(text, '<'), 1);
}

void each_pair_meets_once_and_each_host_once_a_round(void **)
{
    for (size_t hosts = 1; hosts < 40; ++hosts) {
        std::set<std::pair<size_t, size_t>> pairs;
        std::vector<size_t> partners(hosts);
        for (const Links &round : schedule_links(hosts, 16)) {
            std::set<size_t> busy;
            for (const Link &link : round) {
                assert_true(busy.insert(link.from).second && busy.insert(link.to).second);
                assert_true(pairs.insert(std::minmax(link.from, link.to)).second);
                ++partners.at(link.from), ++partners.at(link.to);
            }
        }
        for (const size_t count : partners)
            assert_in_range(count, hosts <= 17 ? hosts - 1 : 15, std::min<size_t>(hosts - 1, 16));
    }
}

void a_sound_cluster_has_no_problem(void **)
{
    for (const size_t hosts : {2U, 3U, 4U, 33U, 1000U})
        assert_string_equal(problems(hosts, [](Link &) {}).c_str(), "");
}

void a_slow_host_is_named_with_its_direction(void **)
{
    for (const size_t hosts : {3U, 4U, 17U, 1000U}) {
        const auto halved = [hosts](const std::function<bool(const Link &)> &test) {
            return problems(hosts,
                            [&](Link &link) { link.megabytes_per_second /= test(link) ? 2.2 : 1; });
        };
        assert_one_problem(halved([](const Link &link) { return touches(link, 0); }),
                           "<n0> n0 has a slow link: ");
        assert_one_problem(halved([](const Link &link) { return link.from == 2; }),
                           "<n2> n2 has a slow link when it sends");
        assert_one_problem(halved([](const Link &link) { return link.to == 1; }),
                           "<n1> n1 has a slow link when it receives");
        assert_one_problem(
            problems(hosts, [](Link &link) { link.microseconds *= touches(link, 2) ? 10 : 1; }),
            "<n2> n2 has a slow link: ");
    }
}

void one_bad_pair_blames_no_host(void **)
{
    const auto slow = [](Link &link) {
        link.megabytes_per_second /= link.from == 1 && link.to == 0 ? 9 : 1;
    };
    const auto cut = [](Link &link) {
        link.failure = touches(link, 1) && touches(link, 2) ? "cut" : "";
    };
    for (const size_t hosts : {2U, 3U, 100U})
        assert_one_problem(problems(hosts, slow), "<n0 n1> these links are slow");
    for (const size_t hosts : {3U, 100U})
        assert_one_problem(problems(hosts, cut), "<n1 n2> these links do not work:\nn1 to n2: cut");
}

void hosts_that_are_cut_off_are_named(void **)
{
    const std::string two = problems(
        5, [](Link &link) { link.failure = touches(link, 1) || touches(link, 4) ? "cut" : ""; });
    assert_contains(two, "<n1> n1 is cut off");
    assert_contains(two, "<n4> n4 is cut off");
    assert_int_equal(std::ranges::count(two, '<'), 2);
    const std::string all = problems(100, [](Link &link) { link.failure = "cut"; });
    assert_one_problem(all, "no link works");
    assert_contains(all, "\nand 1592 more");
}

std::vector<Host> alike(size_t count)
{
    std::vector<Host> hosts;
    for (const std::string &name : names(count))
        hosts.push_back({name, {{"libfabric", "1.17"}}, {{"FI_X", "a b"}}, {}, {}});
    return hosts;
}

void the_minority_is_the_odd_one(void **)
{
    std::vector<Host> hosts = alike(100);
    hosts[0].facts["libfabric"] = "2.6";
    hosts[7].settings.clear();
    hosts[8].facts.clear();
    const Findings findings = compare_hosts(hosts);
    assert_int_equal(findings.size(), 2);
    assert_string_equal(findings[0].text.c_str(),
                        "libfabric differs on n0\nn1, n2, n3, n4 and 94 more: 1.17\nn0: 2.6");
    assert_string_equal(join(findings[0].hosts, " ").c_str(), "n0");
    assert_contains(findings[1].text,
                    "FI_X differs on n7\nn0, n1, n2, n3 and 95 more: 'a b'\nn7: not set");
}

void a_tie_blames_nobody(void **)
{
    std::vector<Host> hosts = alike(2);
    hosts[1].facts["libfabric"] = "2.6";
    assert_string_equal(compare_hosts(hosts)[0].text.c_str(),
                        "libfabric differs between the hosts\nn0: 1.17\nn1: 2.6");
}

void a_shared_finding_appears_once(void **)
{
    std::vector<Host> hosts = alike(3);
    for (Host &host : hosts) host.machine = {{Verdict::warning, "low"}};
    hosts[0].machine.push_back({Verdict::fault, "broken"});
    hosts[2].machine.push_back({Verdict::fault, "broken"});
    const Findings findings = merge_findings(hosts, &Host::machine);
    assert_int_equal(findings.size(), 2);
    assert_string_equal(findings[0].text.c_str(), "every host: low");
    assert_string_equal(findings[1].text.c_str(), "n0 and n2: broken");
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(each_pair_meets_once_and_each_host_once_a_round),
        cmocka_unit_test(a_sound_cluster_has_no_problem),
        cmocka_unit_test(a_slow_host_is_named_with_its_direction),
        cmocka_unit_test(one_bad_pair_blames_no_host),
        cmocka_unit_test(hosts_that_are_cut_off_are_named),
        cmocka_unit_test(the_minority_is_the_odd_one),
        cmocka_unit_test(a_tie_blames_nobody),
        cmocka_unit_test(a_shared_finding_appears_once),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
