#include "transport/peer.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace ofishim {

std::string describe(const Peer &link)
{
    return format("peer %d (%s)", link.peer, to_text(link.address).c_str());
}

void fail_unusable(const Peer &link)
{
    if (link.failed())
        fail(link.failure, "%s %s", describe(link).c_str(), link.failure_text.c_str());
    fail(OFISHIM_ERR_PEER, "%s was removed; add it again to use it", describe(link).c_str());
}

} // namespace ofishim
