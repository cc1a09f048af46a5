#include "base/report.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace ofishim {
namespace {

// The bytes of the UTF-8 character that `text` starts with, or 0 if it must be escaped.
size_t plain_length(std::string_view text)
{
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80) return lead >= ' ' && lead <= '~' && lead != '"' && lead != '\\' ? 1 : 0;
    const auto length = static_cast<size_t>(std::countl_one(lead));
    if (length < 2 || length > 4 || length > text.size()) return 0;
    uint32_t code = lead & (0x7fU >> length);
    for (const char next : text.substr(1, length - 1)) {
        if (std::countl_one(static_cast<unsigned char>(next)) != 1) return 0;
        code = code << 6U | (static_cast<unsigned char>(next) & 0x3fU);
    }
    constexpr std::array<uint32_t, 3> lowest{0x80, 0x800, 0x10000};
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= lowest[length - 2] && code <= 0x10ffff && !surrogate ? length : 0;
}

// The strings are names from the system, which need not be UTF-8. Other bytes are taken as Latin-1.
std::string json_string(std::string_view text)
{
    std::string result = "\"";
    while (!text.empty()) {
        const size_t length = plain_length(text);
        result += length != 0 ? std::string(text.substr(0, length))
                              : format("\\u%04x", static_cast<unsigned char>(text[0]));
        text.remove_prefix(std::max<size_t>(length, 1));
    }
    return result + '"';
}

std::string object(const Report::Row &row)
{
    std::string text;
    for (const Report::Field &field : row) {
        text += (text.empty() ? "" : ", ") + json_string(field.name) + ": " +
                (field.numeric ? field.value : json_string(field.value));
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
        text += (text.empty() ? "\n  " : ",\n  ") + json_string(section.title) + ": " +
                (section.table ? '[' + rows + ']' : rows);
    }
    return '{' + text + "\n}\n";
}

} // namespace ofishim
