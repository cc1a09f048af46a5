// Doctor's results as JSON: for scripts, and on their way from each host to rank 0.
#pragma once

#include "tool/doctor/checkup.hpp"

namespace ofishim::tool {

std::string to_json(const Checkup &checkup);

std::string encode_host(const Host &host);
Host decode_host(const std::string &text);

} // namespace ofishim::tool
