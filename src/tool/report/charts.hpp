// The charts of the report page, as inline SVG. They hold numbers and no names, and stop growing
// with the job once ranks share a column.
#pragma once

#include "tool/report/profile.hpp"

namespace ofishim::tool {

// Shades of the traffic map, which are the classes "h0", the lightest, and onwards.
constexpr int heat_levels = 8;

int ranks_per_column(const Profile &profile);
std::string time_chart(const Profile &profile);
// The profile must have traffic.
std::string traffic_map(const Profile &profile);
// The columns are the powers of two from `lowest` to `highest`.
std::string size_chart(const OperationProfile &operation, int lowest, int highest);

} // namespace ofishim::tool
