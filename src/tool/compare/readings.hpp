// The numbers in the lines that the user selects from a job's output, and how two jobs' differ.
#pragma once

#include "tool/text.hpp"

#include <iosfwd>
#include <memory>
#include <optional>
#include <regex.h>

namespace ofishim::tool {

// An extended regular expression, as grep -E takes.
class Pattern {
public:
    // Throws with the cause if it is not one.
    explicit Pattern(const std::string &expression, int flags = 0);

    // The first match.
    [[nodiscard]] std::optional<regmatch_t> find(const char *text) const;

private:
    std::shared_ptr<regex_t> compiled_;
};

struct Reading {
    std::string line;
    std::string words; // What stands between the numbers, without spaces.
    std::vector<double> numbers;
};

struct Selection {
    std::vector<Pattern> patterns;
    bool only_matching = false; // The part of a line that matches, and not all of it.
};

void read_lines(std::istream &output, const Selection &selection, std::vector<Reading> &readings);

struct Tolerance {
    double absolute;
    double relative; // To the first of the two numbers.
};

struct Difference {
    std::optional<std::string> own, ours; // A job that has fewer lines has none.
};

struct Agreement {
    size_t numbers = 0;
    double largest_gap = 0;
    std::vector<Difference> differences;
};

Agreement compare_readings(const std::vector<Reading> &own, const std::vector<Reading> &ours,
                           Tolerance tolerance);

} // namespace ofishim::tool
