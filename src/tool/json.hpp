// JSON as the commands print it.
#pragma once

#include <nlohmann/json.hpp>

namespace ofishim::tool {

using Json = nlohmann::ordered_json;

// Paths, settings and a job's output need not be UTF-8, so other bytes are replaced.
template <class Value> std::string json_text(const Value &value, int indent = 2)
{
    return value.dump(indent, ' ', false, Value::error_handler_t::replace);
}

} // namespace ofishim::tool
