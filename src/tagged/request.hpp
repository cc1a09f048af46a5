// Sends and receives that are under way. The progress lock guards them.
#pragma once

#include "ofi/endpoint.hpp"
#include "transport/peer.hpp"

#include <ofishim/tagged.h>

#include <deque>
#include <vector>

struct ofishim_request {};

namespace ofishim::tagged {

class Messenger;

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

// How the caller learns the outcome.
struct Notice {
    ofishim_callback callback = nullptr;
    void *user = nullptr;
    ofishim_request **handle = nullptr;
};

enum class Phase : uint8_t {
    unused,
    unmatched, // A receive.
    granting,  // A receive that must ask for its next stretch.
    receiving,
    lending, // A whole message, whose last piece is with the provider.
    offered, // A send that waits for a grant.
    granted, // A send that must hand over a stretch.
    sending, // A send whose last stretch is with the provider.
    calling_back,
    done
};

struct Request;

// All that is forgotten between two uses of a Request.
struct Progress {
    Phase phase = Phase::unused;
    bool has_handle = false;
    bool with_provider = false; // It cannot be used again until the provider lets go.
    bool direct = false;        // The provider can reach the bytes where they lie.
    bool last_stretch = false;
    ofishim_status status = OFISHIM_OK;
    Peer *link = nullptr; // Watched, from when it is set until the request completes.
    Request *next = nullptr;
    ofishim_callback callback = nullptr;
    void *user = nullptr;
    ofishim_envelope envelope{};

    Pattern pattern;
    std::span<std::byte> buffer; // A receive's.
    size_t moved = 0;            // Bytes of `buffer`, or of a send's current piece.
    size_t piece = 0;
    size_t ungranted = 0; // Of a send.
    size_t stretch = 0;   // What is left of the current grant.
    uint64_t private_tag = 0;
    uint64_t counterpart = 0; // The other side's name for the message.
};

struct Request : ofishim_request, Posted, Progress {
    Request(Messenger &messenger, uint64_t index) : owner(messenger), name(index) {}

    Messenger &owner;
    uint64_t name;                   // Its index, and above that how often it was used.
    std::vector<LocalBuffer> pieces; // Of a long message.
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

// Grows to the most requests that were ever under way at once.
class Stock {
public:
    Request &take(Messenger &owner)
    {
        if (unused_ == nullptr) return all_.emplace_back(owner, all_.size());
        return *std::exchange(unused_, unused_->next);
    }

    void give(Request &request) noexcept
    {
        static_cast<Progress &>(request) = {};
        request.pieces.clear();
        request.name += uint64_t{1} << index_bits;
        request.next = std::exchange(unused_, &request);
    }

    // What a peer's record refers to, if that is its own and in the right phase; else null.
    Request *find(uint64_t name, const Peer &link, Phase phase) noexcept
    {
        const size_t index = name & ((uint64_t{1} << index_bits) - 1);
        if (index >= all_.size()) return nullptr;
        Request &request = all_[index];
        return request.name == name && request.link == &link && request.phase == phase ? &request
                                                                                       : nullptr;
    }

    [[nodiscard]] std::deque<Request> &all() noexcept { return all_; }

private:
    static constexpr unsigned index_bits = 32;
    std::deque<Request> all_;
    Request *unused_ = nullptr;
};

} // namespace ofishim::tagged
