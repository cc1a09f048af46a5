#include "transport/peer.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace ofishim {

std::string describe(const Peer &peer)
{
    return format("peer %d (%s)", peer.number, to_text(peer.address).c_str());
}

void fail_unusable(const Peer &peer)
{
    if (peer.failed())
        fail(peer.failure, "%s %s", describe(peer).c_str(), peer.failure_text.c_str());
    fail(OFISHIM_ERR_PEER, "%s was removed; add it again to use it", describe(peer).c_str());
}

} // namespace ofishim
