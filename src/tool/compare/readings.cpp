#include "tool/compare/readings.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <istream>
#include <stdexcept>

namespace ofishim::tool {
namespace {

void add_words(Reading &reading, std::string_view text)
{
    for (const char letter : text)
        if (std::isspace(static_cast<unsigned char>(letter)) == 0) reading.words += letter;
}

void add_numbers(Reading &reading, const std::string &text)
{
    // Fortran writes the exponent of a double with a D.
    static const Pattern number(
        R"([-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([ed][-+]?[0-9]+)?|\<nan\>|\<inf(inity)?\>))",
        REG_ICASE);
    const char *rest = text.c_str();
    for (std::optional<regmatch_t> found; (found = number.find(rest)); rest += found->rm_eo) {
        add_words(reading, {rest, rest + found->rm_so});
        reading.words += ' ';
        std::string digits(rest + found->rm_so, rest + found->rm_eo);
        std::ranges::replace_if(
            digits, [](char letter) { return letter == 'd' || letter == 'D'; }, 'e');
        reading.numbers.push_back(std::strtod(digits.c_str(), nullptr));
    }
    add_words(reading, rest);
}

} // namespace

Pattern::Pattern(const std::string &expression, int flags)
{
    auto compiled = std::make_unique<regex_t>();
    if (const int error = regcomp(compiled.get(), expression.c_str(), REG_EXTENDED | flags)) {
        std::array<char, 128> cause{};
        regerror(error, compiled.get(), cause.data(), cause.size());
        throw std::invalid_argument(shell_quote(expression) +
                                    " is not a regular expression: " + cause.data());
    }
    compiled_.reset(compiled.release(), [](regex_t *done) {
        regfree(done);
        delete done;
    });
}

std::optional<regmatch_t> Pattern::find(const char *text) const
{
    regmatch_t found{};
    if (regexec(compiled_.get(), text, 1, &found, 0) != 0) return std::nullopt;
    return found;
}

void read_lines(std::istream &output, const Selection &selection, std::vector<Reading> &readings)
{
    for (std::string line; std::getline(output, line);) {
        std::erase_if(line, [](char letter) { return letter == '\0' || letter == '\r'; });
        for (const Pattern &pattern : selection.patterns) {
            const std::optional<regmatch_t> found = pattern.find(line.c_str());
            if (!found) continue;
            const std::string part(line.begin() + found->rm_so, line.begin() + found->rm_eo);
            add_numbers(readings.emplace_back(Reading{line, {}, {}}),
                        selection.only_matching ? part : line);
            break;
        }
    }
}

Agreement compare_readings(const std::vector<Reading> &own, const std::vector<Reading> &ours,
                           Tolerance tolerance)
{
    Agreement agreement;
    const auto agree = [&](const Reading &first, const Reading &second) {
        // The words hold a mark for each number, so the counts are equal too.
        if (first.words != second.words) return false;
        bool same = true;
        for (size_t index = 0; index < first.numbers.size(); ++index) {
            const double expected = first.numbers[index];
            const double found = second.numbers[index];
            const double gap = expected == found ? 0 : std::abs(found - expected);
            ++agreement.numbers;
            if (std::isfinite(gap)) agreement.largest_gap = std::max(agreement.largest_gap, gap);
            same = same && (gap == 0 ||
                            (std::isfinite(gap) &&
                             gap <= tolerance.absolute + tolerance.relative * std::abs(expected)));
        }
        return same;
    };
    for (size_t index = 0; index < std::max(own.size(), ours.size()); ++index) {
        if (index < own.size() && index < ours.size() && agree(own[index], ours[index])) continue;
        Difference &difference = agreement.differences.emplace_back();
        if (index < own.size()) difference.own = own[index].line;
        if (index < ours.size()) difference.ours = ours[index].line;
    }
    return agreement;
}

} // namespace ofishim::tool
