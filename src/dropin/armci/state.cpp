#include "dropin/armci/core/state.hpp"

namespace ofishim::armci {

constinit State state{};

} // namespace ofishim::armci
