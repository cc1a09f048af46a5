// A way for operations to travel. The Router chooses one, and the Engine starts the operation on it
// once nothing is left that it could overtake.
#pragma once

#include "rma/operation.hpp"
#include "rma/tickets.hpp"

namespace ofishim {

class Route {
public:
    // Starts the blocks of the operation's current segment, or of all that are left, and gives the
    // row of the statistics that they count in. A route over the network runs under the progress
    // lock, and adds to `submission` what is unfinished. The others get null, and finish at once.
    virtual RouteKind start(Operation &operation, Submission *submission) = 0;

protected:
    ~Route() = default;
};

} // namespace ofishim
