// Has a one-sided operation complete as a tagged message does, which joins those two layers.
#pragma once

#include "runtime/context.hpp"
#include "tagged/request.hpp"

namespace ofishim {

void make_request_for(Context &context, ofishim_ticket ticket, const tagged::Notice &notice);

} // namespace ofishim
