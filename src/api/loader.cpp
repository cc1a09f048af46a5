#include <ofishim/loader.h>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "loader/source.hpp"
#include "loader/table.hpp"

using namespace ofishim;

ofishim_status ofishim_load(uint32_t header_version, const char *library,
                            const ofishim_fi_table **table) noexcept
{
    return guarded(__func__, [&] {
        if (table == nullptr) fail(OFISHIM_ERR_ARGUMENT, "`table` is null");
        *table = nullptr;
        if (header_version < FI_VERSION(1, 0)) {
            fail(OFISHIM_ERR_ARGUMENT, "%u is no libfabric version; pass OFISHIM_FI_HEADER_VERSION",
                 header_version);
        }
        *table = &table_for(open_source(read_library_setting(library)), header_version);
    });
}
