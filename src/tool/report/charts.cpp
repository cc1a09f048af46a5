#include "tool/report/charts.hpp"

#include "tool/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace ofishim::tool {
namespace {

constexpr int most_columns = 128;

std::string svg(double width, double height, const char *title, const std::string &body)
{
    return format(R"(<svg viewBox="0 0 %g %g" style="max-width:%gpx" role="img" aria-label="%s">)",
                  width, height, width, title) +
           body + "</svg>\n";
}

std::string box(const char *style, double x, double y, double width, double height)
{
    return format(R"(<rect class="%s" x="%.1f" y="%.1f" width="%.1f" height="%.1f"/>)", style, x, y,
                  width, height);
}

std::string label(double x, double y, const char *anchor, const std::string &text)
{
    return format(R"(<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>)", x, y, anchor,
                  text.c_str());
}

std::string with_tooltip(const std::string &tooltip, const std::string &body)
{
    return "<g><title>" + tooltip + "</title>" + body + "</g>";
}

// Group `index` of the job's ranks, in groups of `width`.
std::string ranks_text(int index, int width, int size)
{
    const int first = index * width;
    const int last = std::min(first + width, size) - 1;
    return first == last ? format("rank %d", first) : format("ranks %d to %d", first, last);
}

// Every how many of `count` places an axis gets a label.
int label_step(int count, int most)
{
    int step = 1;
    while (count > step * most) step *= 2;
    return step;
}

// 1, 2 or 5 times a power of ten, that cuts `range` into at most five parts.
double round_step(double range)
{
    const double power = std::pow(10, std::floor(std::log10(range / 5)));
    for (const double factor : {1.0, 2.0, 5.0}) {
        if (power * factor * 5 >= range) return power * factor;
    }
    return power * 10;
}

struct Column {
    TimeSpent sum;
    int count = 0;
    const RankProfile *slowest = nullptr;
};

std::vector<Column> columns_of(const Profile &profile)
{
    const int width = ranks_per_column(profile);
    std::vector<Column> columns(static_cast<size_t>((profile.size + width - 1) / width));
    for (const RankProfile &rank : profile.ranks) {
        Column &column = columns[static_cast<size_t>(rank.rank / width)];
        column.sum += rank.time;
        ++column.count;
        if (column.slowest == nullptr || rank.time.working() > column.slowest->time.working())
            column.slowest = &rank;
    }
    return columns;
}

} // namespace

int ranks_per_column(const Profile &profile)
{
    return (profile.size + most_columns - 1) / most_columns;
}

std::string time_chart(const Profile &profile)
{
    constexpr double left = 64;
    constexpr double bottom = 250;
    const int per_column = ranks_per_column(profile);
    const std::vector<Column> columns = columns_of(profile);
    const auto count = static_cast<int>(columns.size());
    const double pitch = std::min(896.0 / count, 96.0);
    double longest = 1e-5;
    for (const RankProfile &rank : profile.ranks) longest = std::max(longest, rank.time.elapsed());
    const double scale = (bottom - 10) / longest;

    std::string body;
    const double step = round_step(longest);
    const auto [unit, unit_name] = longest < 0.5 ? std::pair(1e-3, "ms") : std::pair(1.0, "s");
    for (int line = 0; line * step <= longest; ++line) {
        const double y = bottom - line * step * scale;
        body += box("rule", left - 4, y, pitch * count + 4, 1) +
                label(left - 8, y + 4, "end", format("%g %s", line * step / unit, unit_name));
    }
    for (int index = 0; index < count; ++index) {
        const double x = left + index * pitch + pitch * 0.1;
        if (index % label_step(count, 16) == 0)
            body +=
                label(x + pitch * 0.4, bottom + 16, "middle", std::to_string(index * per_column));
        const Column &column = columns[static_cast<size_t>(index)];
        if (column.count == 0) continue;
        std::string bars;
        std::string tooltip = ranks_text(index, per_column, profile.size);
        double y = bottom;
        for (const auto &[style, sum] : {std::pair("computing", column.sum.computing),
                                         {"communicating", column.sum.communicating},
                                         {"waiting", column.sum.waiting}}) {
            const double mean = sum / column.count;
            y -= mean * scale;
            bars += box(style, x, y, pitch * 0.8, mean * scale);
            tooltip += format(", %s %s", style, time_text(mean).c_str());
        }
        if (per_column > 1) {
            bars += box("slowest", x, bottom - column.slowest->time.working() * scale - 1.5,
                        pitch * 0.8, 3);
            tooltip += format("; the slowest is rank %d", column.slowest->rank);
        }
        body += with_tooltip(tooltip, bars);
    }
    body += label(left + pitch * count / 2, bottom + 34, "middle", "rank");
    return svg(left + pitch * count + 8, bottom + 40, "Time for each rank", body);
}

std::string traffic_map(const Profile &profile)
{
    constexpr double left = 60;
    constexpr double top = 40;
    const int per_cell = profile.ranks_per_cell();
    const int count = (profile.size + per_cell - 1) / per_cell;
    const int pitch = std::min(448 / count, 56);
    const int side = pitch * count;
    double most = 1;
    for (const auto &[cell, bytes] : profile.traffic) most = std::max(most, bytes);

    // Each shade is half of the next. The cells of a shade are one path, to keep the page small.
    std::array<std::string, heat_levels> paths;
    std::string tooltips;
    for (const auto &[cell, bytes] : profile.traffic) {
        if (bytes == 0) continue;
        const auto [row, column] = cell;
        const int halvings = std::min(static_cast<int>(std::log2(most / bytes)), heat_levels - 1);
        const std::string square = format("M%d %dh1v1h-1z", column, row);
        paths[static_cast<size_t>(heat_levels - 1 - halvings)] += square;
        if (count > Profile::map_side / 2) continue;
        tooltips += format(R"(<path class="spot" d="%s"><title>rank %d with %d: %s</title></path>)",
                           square.c_str(), row, column, bytes_text(bytes).c_str());
    }
    std::string body = box("blank", left, top, side, side);
    body +=
        format(R"svg(<g transform="translate(%g %g) scale(%d)" shape-rendering="crispEdges">)svg",
               left, top, pitch);
    for (size_t level = 0; level < paths.size(); ++level)
        body += format(R"(<path class="h%zu" d="%s"/>)", level, paths[level].c_str());
    body += tooltips + "</g>";

    for (int index = 0; index < count; index += label_step(count, 8)) {
        const double middle = (index + 0.5) * pitch;
        body += label(left + middle, top - 6, "middle", std::to_string(index * per_cell)) +
                label(left - 6, top + middle + 4, "end", std::to_string(index * per_cell));
    }
    body += label(left + side / 2.0, 14, "middle", "peer") +
            R"svg(<g transform="rotate(-90)">)svg" +
            label(-top - side / 2.0, 12, "middle", "calling rank") + "</g>";
    for (int halvings = 0; halvings < heat_levels; ++halvings) {
        const double y = top + halvings * 20;
        body +=
            box(format("h%d", heat_levels - 1 - halvings).c_str(), left + side + 16, y, 16, 16) +
            label(left + side + 38, y + 12, "start",
                  "up to " + bytes_text(std::ceil(std::ldexp(most, -halvings))));
    }
    return svg(left + side + 136, top + std::max(side, heat_levels * 20) + 4,
               "Traffic between ranks", body);
}

std::string size_chart(const OperationProfile &operation, int lowest, int highest)
{
    constexpr double left = 44;
    constexpr double bottom = 110;
    constexpr double height = 100;
    const int count = highest - lowest + 1;
    const double pitch = std::min(400.0 / count, 64.0);
    double calls = 0;
    double bytes = 0;
    for (const auto &[power, volume] : operation.sizes) {
        calls += static_cast<double>(volume.calls);
        bytes += volume.bytes;
    }

    std::string body;
    for (const int percent : {0, 50, 100}) {
        const double y = bottom - height * percent / 100;
        body += box("rule", left - 4, y, pitch * count + 4, 1) +
                label(left - 8, y + 4, "end", format("%d%%", percent));
    }
    for (int index = 0; index < count; index += label_step(count, 6)) {
        body += label(left + (index + 0.5) * pitch, bottom + 16, "middle",
                      bytes_text(std::ldexp(1, lowest + index)));
    }
    for (const auto &[power, volume] : operation.sizes) {
        const double x = left + (power - lowest + 0.1) * pitch;
        const auto bar = [&](const char *style, double at, double part, double whole) {
            const double tall = std::max(height * part / std::max(whole, 1.0), 1.0);
            return box(style, at, bottom - tall, pitch * 0.4, tall);
        };
        body += with_tooltip("up to " + bytes_text(std::ldexp(1, power)) + ": " +
                                 count_text(volume.calls, "call") + ", " + bytes_text(volume.bytes),
                             bar("calls", x, static_cast<double>(volume.calls), calls) +
                                 bar("bytes", x + pitch * 0.4, volume.bytes, bytes));
    }
    return svg(left + pitch * count + 20, bottom + 22, "Sizes of calls", body);
}

} // namespace ofishim::tool
