// ofishim report: a run's statistics as one HTML page, which has no script and loads nothing.
#include "tool/commands.hpp"
#include "tool/report/charts.hpp"
#include "tool/text.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <random>

namespace ofishim::tool {
namespace {

namespace fs = std::filesystem;

// A larger job lists half as many of its slowest ranks, and of its fastest.
constexpr size_t most_listed_ranks = 10;

constexpr const char *head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c232b; background: #fff; max-width: 970px;
       margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 1.6em } h2 { margin: 1.8em 0 .2em; font-size: 1.2em }
h3 { margin: .8em 0 0; font-size: 1em } p { margin: .4em 0 }
.aside { color: #56616d }
.notice { background: #fff5d9; border-left: 4px solid #d99a00; padding: .4em .8em }
.findings { background: #f2f5f8; padding: .8em 1em .8em 2em; margin: 1em 0 }
.row { display: flex; flex-wrap: wrap; gap: 0 2em; align-items: flex-start }
.row > div { flex: 1 1 440px; min-width: 0 } .row > .narrow { flex: 0 1 270px }
.scroll { overflow-x: auto }
table { border-collapse: collapse; margin: .8em 0; font-variant-numeric: tabular-nums }
th, td { padding: .2em .7em; text-align: right; border-bottom: 1px solid #dde2e8; white-space: nowrap }
.name { text-align: left }
svg { display: block; width: 100%; font-size: 12px } text { fill: #56616d }
i { display: inline-block; width: .8em; height: .8em; margin: 0 .35em 0 1em } i:first-child { margin-left: 0 }
.computing { fill: #3b78b8; background: #3b78b8 } .communicating { fill: #e8902a; background: #e8902a }
.waiting { fill: #c5ccd4; background: #c5ccd4 } .slowest { fill: #b3182b; background: #b3182b }
.calls { fill: #6b55a3; background: #6b55a3 } .bytes { fill: #4fb39a; background: #4fb39a }
.rule { fill: #dde2e8 } .blank { fill: #fff; stroke: #c5ccd4 } .spot { fill: transparent }
.h0 { fill: #e8f0f8 } .h1 { fill: #cfe1f2 } .h2 { fill: #a9cbe6 } .h3 { fill: #7bb0d8 }
.h4 { fill: #4f93c7 } .h5 { fill: #2c74b3 } .h6 { fill: #135296 } .h7 { fill: #082f66 }
</style>
)";

std::string escaped(std::string_view text)
{
    std::string safe;
    for (const char character : text) {
        const bool special = std::string_view("&<>\"'").find(character) != std::string_view::npos;
        safe += special ? format("&#%d;", character) : std::string(1, character);
    }
    return safe;
}

// The only way for text to get into the page.
std::string element(const std::string &tag, std::string_view text, const std::string &style = "")
{
    return '<' + tag + (style.empty() ? "" : " class=\"" + style + '"') + '>' + escaped(text) +
           "</" + tag + '>';
}

std::string aside(const std::string &text)
{
    return element("p", text, "aside") + '\n';
}

// Each entry is a style and its meaning.
std::string legend(const std::vector<std::pair<std::string, std::string>> &entries)
{
    std::string html;
    for (const auto &[style, meaning] : entries) html += element("i", "", style) + escaped(meaning);
    return "<p>" + html + "</p>\n";
}

// The first row is the heading. Columns hold figures, except for `names`.
std::string table(const std::vector<Words> &rows, std::initializer_list<size_t> names = {})
{
    std::string html = R"(<div class="scroll"><table>)";
    for (const Words &row : rows) {
        html += "<tr>";
        for (size_t column = 0; column < row.size(); ++column) {
            html += element(&row == rows.data() ? "th" : "td", row[column],
                            std::ranges::count(names, column) != 0 ? "name" : "");
        }
        html += "</tr>\n";
    }
    return html + "</table></div>\n";
}

std::string title(const Profile &profile)
{
    return profile.calls_only ? "A run of ofishim 1.0" : profile.program;
}

std::string facts(const Profile &profile)
{
    double longest = 0;
    for (const RankProfile &rank : profile.ranks) longest = std::max(longest, rank.time.elapsed());
    return count_text(static_cast<uint64_t>(profile.size), "rank") + " on " +
           count_text(static_cast<uint64_t>(profile.host_count), "host") +
           (profile.calls_only ? "" : " for " + time_text(longest)) + ", over " +
           (profile.provider == "none" ? "shared memory" : profile.provider) +
           (profile.calls_only ? "" : "; job " + profile.job);
}

// For a run without the time of its ranks, and so without their chart.
std::string time_in_calls_section(const Profile &profile)
{
    std::vector<Words> rows{{"Rank", "Time in calls"}};
    for (const RankProfile *rank : profile.ranks_by_work())
        rows.push_back({std::to_string(rank->rank), time_text(rank->seconds_in_calls)});
    return element("h2", "Time in one-sided calls, waits and flushes") + table(rows);
}

std::string time_section(const Profile &profile)
{
    std::string html = element("h2", "Time for each rank") +
                       aside("A rank works while it computes or communicates. Computing is all the "
                             "time outside ofishim, which includes the program's own MPI calls.");
    std::vector<std::pair<std::string, std::string>> colours{
        {"computing", "computing"},
        {"communicating", "communicating"},
        {"waiting", "waiting for other ranks"}};
    if (const int width = ranks_per_column(profile); width > 1) {
        html += aside(format("Each column is the mean of %d ranks.", width));
        colours.emplace_back("slowest", "work of the column's slowest rank");
    }
    html += legend(colours) + time_chart(profile);

    std::vector<Words> rows{{"Rank", "Host", "Computing", "Communicating", "Waiting"}};
    const std::vector<const RankProfile *> sorted = profile.ranks_by_work();
    for (size_t place = 0; place < sorted.size(); ++place) {
        if (place == most_listed_ranks / 2 && sorted.size() > most_listed_ranks) {
            rows.push_back(
                {"…", count_text(sorted.size() - most_listed_ranks) + " more", "", "", ""});
            place = sorted.size() - most_listed_ranks / 2;
        }
        const RankProfile &rank = *sorted[place];
        rows.push_back({std::to_string(rank.rank), rank.host, time_text(rank.time.computing),
                        time_text(rank.time.communicating), time_text(rank.time.waiting)});
    }
    return html + element("h3", "From the slowest to the fastest") + table(rows, {1});
}

std::string busiest_pairs(const Profile &profile)
{
    std::vector<Words> rows{{"Rank", "Peer", "Bytes"}};
    for (const Flow &flow : profile.busiest)
        rows.push_back(
            {std::to_string(flow.from), std::to_string(flow.to), bytes_text(flow.bytes)});
    return element("h3", "Busiest pairs") + table(rows);
}

std::string traffic_section(const Profile &profile)
{
    std::string html = element("h2", "Traffic between ranks");
    // A map would show the pairs that were not recorded as idle.
    if (profile.calls_only) {
        return html +
               aside("Each rank recorded only its five busiest peers, of which it may itself be "
                     "one. A pair that is not listed may have moved data too.") +
               busiest_pairs(profile);
    }
    if (profile.traffic.empty()) return html + aside("No rank moved data to or from another.");
    html +=
        aside("The bytes of each rank's one-sided calls and messages, by peer. Collectives, and "
              "what a rank does to its own memory, are left out.");
    if (const int width = profile.ranks_per_cell(); width > 1)
        html += aside(format("Each row and column is the sum of %d ranks.", width));
    return html + R"(<div class="row"><div>)" + traffic_map(profile) +
           R"(</div><div class="narrow">)" + busiest_pairs(profile) + "</div></div>\n";
}

std::string routes_of(const OperationProfile &operation)
{
    Words shares;
    for (const auto &[route, volume] : operation.routes) {
        if (route != "-" && volume.bytes > 0)
            shares.push_back(
                format("%s %.0f%%", route.c_str(), 100 * volume.bytes / operation.bytes));
    }
    return join(shares, ", ");
}

std::string operations_section(const Profile &profile)
{
    std::vector<std::pair<std::string, OperationProfile>> sorted(profile.operations.begin(),
                                                                 profile.operations.end());
    std::ranges::stable_sort(sorted, {}, [](const auto &entry) { return -entry.second.seconds; });
    std::vector<Words> rows{
        {"Operation", "Calls", "Bytes", "Time per rank", "Routes of the bytes"}};
    int lowest = INT32_MAX;
    int highest = 0;
    for (const auto &[name, operation] : sorted) {
        rows.push_back({name, count_text(operation.calls), bytes_text(operation.bytes),
                        time_text(profile.per_rank(operation.seconds)), routes_of(operation)});
        if (operation.sizes.empty()) continue;
        lowest = std::min(lowest, operation.sizes.begin()->first);
        highest = std::max(highest, operation.sizes.rbegin()->first);
    }
    std::string html = element("h2", "Operations") + table(rows, {0, 4});
    if (lowest > highest) return html;

    html += element("h2", "Sizes for each operation") +
            aside("A column holds the calls of up to its size, and more than half of it.") +
            legend({{"calls", "share of the calls"}, {"bytes", "share of the bytes"}}) +
            R"(<div class="row">)";
    for (const auto &[name, operation] : sorted) {
        if (!operation.sizes.empty())
            html +=
                "<div>" + element("h3", name) + size_chart(operation, lowest, highest) + "</div>";
    }
    return html + "</div>\n";
}

std::string page(const Profile &profile)
{
    std::string html = head + element("title", title(profile) + ": where the time went") + '\n' +
                       element("h1", title(profile)) + aside(facts(profile));
    for (const std::string &notice : profile.notices) html += element("p", notice, "notice");
    html += R"(<ul class="findings">)";
    for (const std::string &finding : profile.findings()) html += element("li", finding);
    return html + "</ul>\n" +
           (profile.calls_only ? time_in_calls_section(profile) : time_section(profile)) +
           traffic_section(profile) + operations_section(profile) + "</html>\n";
}

[[noreturn]] void fail_to_write(const fs::path &path, int error)
{
    throw std::system_error(error, std::generic_category(),
                            "cannot write " + printable(path.native()));
}

// False, with errno set, if that fails.
bool write_file(const fs::path &path, const char *mode, const std::string &text)
{
    FILE *file = std::fopen(path.c_str(), mode);
    if (file == nullptr) return false;
    const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
    return std::fclose(file) == 0 && written;
}

// For a name of our choosing, in a folder that others may write to. What has that name is never
// opened, since it may be a link to another file.
void replace_file(const fs::path &path, const std::string &text)
{
    std::error_code unknown;
    if (const fs::file_status found = fs::symlink_status(path, unknown);
        exists(found) && !is_regular_file(found)) {
        throw std::runtime_error(printable(path.native()) +
                                 " is not a plain file; name the page with --output");
    }
    const fs::path draft = path.native() + format(".%08x", std::random_device()());
    if (write_file(draft, "wxe", text) && std::rename(draft.c_str(), path.c_str()) == 0) return;
    const int error = errno;
    if (error != EEXIST) fs::remove(draft, unknown);
    fail_to_write(path, error);
}

} // namespace

int report(const ReportOptions &options)
{
    const Profile profile = read_profile(options.path);
    fs::path output = options.output;
    if (output.empty()) {
        const fs::path given = options.path;
        output = (is_directory(given) ? given : given.parent_path()) / "ofishim-report.html";
        replace_file(output, page(profile));
    } else if (!write_file(output, "we", page(profile))) {
        fail_to_write(output, errno);
    }
    std::printf("%s: %s\n", title(profile).c_str(), facts(profile).c_str());
    for (const Words &sentences : {profile.notices, profile.findings()}) {
        for (const std::string &sentence : sentences) std::puts(sentence.c_str());
    }
    std::printf("The page is %s\n", printable(output.native()).c_str());
    return 0;
}

} // namespace ofishim::tool
