#include <ofishim/loader.h>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "shim/shim.hpp"

using namespace ofishim;

ofishim_status ofishim_load(uint32_t header_version, const char *library,
                            const ofishim_fi_table **table) noexcept
{
    return guarded(__func__, [&] {
        if (table == nullptr) fail(OFISHIM_ERR_ARGUMENT, "`table` is null");
        *table = nullptr;
        *table = &shim::table_for(load_binding(header_version, read_library_setting(library)));
    });
}
