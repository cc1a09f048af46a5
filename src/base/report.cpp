#include "base/report.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <cstring>

namespace ofishim {
namespace {

// The strings are names from the system, which need not be UTF-8, so only ASCII passes as it is.
std::string quoted(const std::string &text)
{
    std::string result = "\"";
    for (const char character : text) {
        const auto byte = static_cast<unsigned char>(character);
        const bool plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
        result += plain ? std::string(1, character) : format("\\u%04x", byte);
    }
    return result + '"';
}

std::string object(const Report::Row &row)
{
    std::string text;
    for (const Report::Field &field : row) {
        text += (text.empty() ? "" : ", ") + quoted(field.name) + ": " +
                (field.numeric ? field.value : quoted(field.value));
    }
    return '{' + text + '}';
}

std::string aligned(const std::vector<Report::Row> &rows)
{
    if (rows.empty()) return "  none\n";
    std::vector<size_t> widths;
    for (const Report::Field &field : rows[0]) widths.push_back(std::strlen(field.name));
    for (const Report::Row &row : rows) {
        for (size_t column = 0; column < row.size(); ++column) {
            widths[column] = std::max(widths[column], row[column].value.size());
        }
    }
    std::string text;
    const auto add_line = [&](const Report::Row &row, bool heading) {
        for (size_t column = 0; column < row.size(); ++column) {
            const Report::Field &field = row[column];
            text += format("  %*s", static_cast<int>(widths[column]) * (field.numeric ? 1 : -1),
                           heading ? field.name : field.value.c_str());
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    };
    add_line(rows[0], true);
    for (const Report::Row &row : rows) add_line(row, false);
    return text;
}

} // namespace

void Report::add_record(const char *title, Row row)
{
    sections_.push_back({title, {std::move(row)}, false});
}

void Report::add_table(const char *title, std::vector<Row> rows)
{
    sections_.push_back({title, std::move(rows), true});
}

std::string Report::text() const
{
    std::string text;
    for (const Section &section : sections_)
        text += format("%s:\n", section.title) + aligned(section.rows);
    return text;
}

std::string Report::json() const
{
    std::string text;
    for (const Section &section : sections_) {
        std::string rows;
        for (const Row &row : section.rows) {
            rows += (rows.empty() ? "" : ",") + std::string(section.table ? "\n    " : "") +
                    object(row);
        }
        text += (text.empty() ? "\n  " : ",\n  ") + quoted(section.title) + ": " +
                (section.table ? '[' + rows + ']' : rows);
    }
    return '{' + text + "\n}\n";
}

} // namespace ofishim
