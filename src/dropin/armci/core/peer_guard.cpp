#include "dropin/armci/core/peer_guard.hpp"

#include "dropin/armci/core/failure.hpp"

namespace ofishim::armci {

// The drop-ins send no tagged message, so this receive ends only with its peer.
PeerGuard::PeerGuard(ofishim_context *context, int peer, const char *doing) : doing_(doing)
{
    if (ofishim_receive_start(context, peer, 0, OFISHIM_EXACT_TAG, nullptr, 0, on_end, this,
                              &request_) != OFISHIM_OK) {
        fail("while %s: %s", doing, ofishim_last_error());
    }
}

PeerGuard::~PeerGuard()
{
    (void)ofishim_request_cancel(request_);
    (void)ofishim_request_wait(request_, nullptr);
}

void PeerGuard::on_end(void *guard, ofishim_status status, const ofishim_envelope * /*envelope*/)
{
    if (status == OFISHIM_ERR_CANCELED) return;
    fail_without_mpi(static_cast<const PeerGuard *>(guard)->doing_, ofishim_last_error());
}

} // namespace ofishim::armci
