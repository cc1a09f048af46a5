// What stands in for a libfabric that could not be loaded.
#pragma once

#include <ofishim/loader.h>

OFISHIM_BEGIN_DECLS

// Its getinfo and fabric give -FI_ENOSYS. It still makes empty hints, because few programs expect
// fi_allocinfo to fail, and they would crash before they reach the failure that they do handle.
extern const ofishim_fi_table ofishim_absent_libfabric;

OFISHIM_END_DECLS
