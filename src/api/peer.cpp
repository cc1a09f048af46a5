#include "api/handles.hpp"
#include "base/deadline.hpp"

using namespace ofishim;

namespace {

// Some providers' names are too long, which must not hide the rest of what is known about a peer.
ofishim_address public_form_or_zeros(const Address &address)
{
    try {
        return encode(address);
    } catch (const Error &) {
        return {};
    }
}

} // namespace

ofishim_status ofishim_peer_add(ofishim_context *context, const ofishim_address *address,
                                int *peer) noexcept
{
    return on(__func__, context, [&](Context &self) {
        required(peer, "peer");
        *peer = self.add_peer(decode(*required(address, "address")));
    });
}

ofishim_status ofishim_peer_remove(ofishim_context *context, int peer) noexcept
{
    return on(__func__, context, [&](Context &self) { self.remove_peer(peer); });
}

ofishim_status ofishim_peer_get_info(ofishim_context *context, int peer,
                                     ofishim_peer_info *info) noexcept
{
    return on(__func__, context, [&](Context &self) {
        const ProgressGuard guard(self.transport().mutex());
        const Peer &found = self.transport().peers().at(peer);
        const ofishim_status status =
            found.removed && !found.failed() ? OFISHIM_ERR_PEER : found.failure;
        write_struct(info,
                     {0, public_form_or_zeros(found.address), found.host, status, found.host_name},
                     "info");
    });
}

ofishim_status ofishim_peer_next_event(ofishim_context *context, int64_t timeout_ms,
                                       ofishim_peer_event *event) noexcept
{
    return on(__func__, context, [&](Context &self) {
        checked_struct_size(required(event, "event"), "event");
        const Deadline deadline(timeout_ms);
        ProgressLock lock(self.transport().progress());
        lock.poll();
        std::optional<ofishim_peer_event> found;
        lock.wait_until({Call::receive}, [&]() LOCKED {
            found = self.transport().events().take();
            return found || deadline.passed();
        });
        if (!found) return OFISHIM_AGAIN;
        write_struct(event, *found, "event");
        return OFISHIM_OK;
    });
}

ofishim_status ofishim_peer_monitor(ofishim_context *context, int peer) noexcept
{
    return on(__func__, context, [&](Context &self) {
        const ProgressGuard guard(self.transport().mutex());
        self.transport().events().monitor(self.transport().peers().at(peer));
    });
}

ofishim_status ofishim_get_address(const ofishim_context *context,
                                   ofishim_address *address) noexcept
{
    return on(__func__, context, [&](Context &self) {
        *required(address, "address") = encode(self.transport().peers().self().address);
    });
}
