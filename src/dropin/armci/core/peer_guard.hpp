// MPI waits for ever for a rank that is stopped or cut off. For as long as this lives, the loss of
// one rank ends the job, even while the caller is blocked in MPI.
#pragma once

#include <ofishim/tagged.h>

namespace ofishim::armci {

class PeerGuard {
public:
    // `doing` continues "while".
    PeerGuard(ofishim_context *context, int peer, const char *doing);
    PeerGuard(const PeerGuard &) = delete;
    PeerGuard &operator=(const PeerGuard &) = delete;
    ~PeerGuard();

private:
    static void on_end(void *guard, ofishim_status status, const ofishim_envelope *envelope);

    const char *doing_;
    ofishim_request *request_ = nullptr;
};

} // namespace ofishim::armci
