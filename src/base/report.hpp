// Tables of named values, written as aligned text or as JSON.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ofishim {

class Report {
public:
    struct Field {
        Field(const char *field_name, std::string text) : name(field_name), value(std::move(text))
        {
        }
        Field(const char *field_name, const char *text) : name(field_name), value(text) {}
        template <class Number>
        requires std::is_arithmetic_v<Number> Field(const char *field_name, Number number)
            : name(field_name), value(std::to_string(number)), numeric(true)
        {
        }

        const char *name;
        std::string value;
        bool numeric = false;
    };
    using Row = std::vector<Field>;

    // In JSON, an object.
    void add_record(const char *title, Row row);
    // In JSON, an array of objects. All rows have the same fields.
    void add_table(const char *title, std::vector<Row> rows);

    [[nodiscard]] std::string text() const;
    [[nodiscard]] std::string json() const;

private:
    struct Section {
        const char *title;
        std::vector<Row> rows;
        bool table;
    };

    std::vector<Section> sections_;
};

} // namespace ofishim
