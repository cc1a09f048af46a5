#include "transport/peer.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace ofishim {

std::string describe(const Peer &peer)
{
    if (peer.in_shared_memory && peer.host_name != nullptr)
        return format("peer %d (%s)", peer.number, peer.host_name);
    const std::string address = to_text(peer.address);
    if (peer.host_name == nullptr) return format("peer %d (%s)", peer.number, address.c_str());
    return format("peer %d (%s, %s)", peer.number, peer.host_name, address.c_str());
}

void fail_unusable(const Peer &peer)
{
    if (peer.failed()) fail(peer.failure, "%s %s", describe(peer).c_str(), peer.failure_text);
    fail(OFISHIM_ERR_PEER, "%s was removed; add it again to use it", describe(peer).c_str());
}

} // namespace ofishim
