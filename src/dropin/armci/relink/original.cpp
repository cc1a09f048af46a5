// Linking our archive leaves nothing of the program's own ARMCI.
#include "dropin/armci/core/original.hpp"

comex_runtime ofishim::armci::original_runtime()
{
    return RUNTIME_UNKNOWN;
}
