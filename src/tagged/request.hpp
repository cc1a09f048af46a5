// A send, receive or one-sided operation that is under way. The progress lock guards it.
#pragma once

#include "base/slot_table.hpp"
#include "device/host_copy.hpp"
#include "ofi/endpoint.hpp"
#include "transport/peer.hpp"

#include <ofishim/tagged.h>

#include <vector>

namespace ofishim::tagged {
class Messenger;
}

struct ofishim_request {
    ofishim::tagged::Messenger *owner = nullptr;
    bool is_receipt = false; // Otherwise it is a Request.
};

namespace ofishim::tagged {

class Rendezvous;

// Which messages a receive or probe takes.
struct Pattern {
    int peer = OFISHIM_ANY_PEER;
    uint64_t tag = 0;
    uint64_t mask = 0;

    [[nodiscard]] bool matches(const ofishim_envelope &message) const noexcept
    {
        return ((tag ^ message.tag) & mask) == 0 &&
               (peer == OFISHIM_ANY_PEER || peer == message.peer);
    }
};

// Where a receive puts its message.
struct Destination {
    std::span<std::byte> bytes;
    bool on_device;
};

// How the caller learns the outcome.
struct Notice {
    ofishim_callback callback = nullptr;
    void *user = nullptr;
    ofishim_request **handle = nullptr;
};

enum class Phase : uint8_t {
    unused,
    unmatched, // A receive.
    clearing,  // A receive that must ask for its next chunk.
    receiving,
    zero_copy, // An eager send, whose last piece is with the provider.
    ready,     // A send that waits for a ClearToSend.
    cleared,   // A send that must hand over a chunk.
    sending,   // A send whose last chunk is with the provider.
    gathered,  // An eager send that waits for others to share its batch.
    one_sided,
    calling_back,
    done
};

struct Request;

// All that is forgotten between two uses of a Request.
struct RequestState {
    Phase phase = Phase::unused;
    bool is_send = false;
    bool has_handle = false;
    bool with_provider = false; // It cannot be used again until the provider lets go.
    bool direct = false;        // The provider can reach the bytes where they lie.
    bool last_chunk = false;
    ofishim_status status = OFISHIM_OK;
    Peer *peer = nullptr; // Watched, from when it is set until the request completes.
    Request *next = nullptr;
    ofishim_callback callback = nullptr;
    void *user = nullptr;
    ofishim_envelope envelope{};

    // Only a one-sided operation has this, which fails as it did.
    void (*raise)(const Peer *target, ofishim_status status) = nullptr;
    const Peer *failed_target = nullptr;

    Pattern pattern;
    uint64_t posted_as = 0;      // Orders the receives that wait.
    std::span<std::byte> buffer; // A receive's.
    void *on_device = nullptr;   // The caller's buffer, if it is on a device.
    size_t moved = 0;            // Bytes of `buffer`, or of a send's current piece.
    size_t piece = 0;
    size_t uncleared = 0; // Of a send.
    size_t chunk = 0;     // What is left of the current chunk.
    uint64_t private_tag = 0;
    uint64_t remote_id = 0; // Of the other side's request.
};

struct Request : ofishim_request, Posted, Slot, RequestState {
    Rendezvous *rendezvous = nullptr;
    std::vector<LocalBuffer> pieces; // Of a rendezvous.
    device::HostBytes host_copy;     // Stands in for the caller's bytes on a device.
    std::vector<Registration> registrations;
};

// Requests in order, chained through themselves; so each is in one queue at most.
class Queue {
public:
    [[nodiscard]] Request *front() const noexcept { return first_; }

    void push(Request &request) noexcept
    {
        request.next = nullptr;
        (first_ == nullptr ? first_ : last_->next) = &request;
        last_ = &request;
    }

    Request *pop() noexcept
    {
        return take_first([](const Request &) { return true; });
    }

    template <class Wanted> Request *take_first(Wanted &&wanted) noexcept
    {
        Request *before = nullptr;
        for (Request *request = first_; request != nullptr; request = request->next) {
            if (wanted(*request)) {
                (before == nullptr ? first_ : before->next) = request->next;
                if (last_ == request) last_ = before;
                return request;
            }
            before = request;
        }
        return nullptr;
    }

private:
    Request *first_ = nullptr;
    Request *last_ = nullptr;
};

} // namespace ofishim::tagged
