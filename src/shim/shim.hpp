// What a program that calls libfabric itself gets in place of libfabric's own functions. The table
// of ofishim_load, the ofishim-fabric archives and the drop-in libfabric.so.1 all lead here.
#pragma once

#include "loader/table.hpp"

namespace ofishim::shim {

// The calls of `binding`, with the settings applied to getinfo and with other releases' requests
// translated. Fails with OFISHIM_ERR_SETTING.
const ofishim_fi_table &table_for(const Binding &binding);

} // namespace ofishim::shim
