// Discards the messages that no receive of ours is meant for, which ofi_rxm would keep for ever.
//
// Receives match in the order of posting, and none can ask for "any tag but 0". So one receive, a
// sink, stands for each bit that a tag may have set. It is cancelled when a real receive needs one
// of its tags, and then posted again behind that. FI_DISCARD would not do: each such call removes
// one message, but also polls, and so lets many more in.
#pragma once

#include "ofi/completion_queue.hpp"

#include <rdma/fi_endpoint.h>

#include <deque>
#include <vector>

namespace ofishim {

class UnexpectedMessages {
public:
    // `caps` tell which kinds of message the endpoint's owner receives. The endpoint must need no
    // descriptors for local buffers, and must close before this goes.
    UnexpectedMessages(fid_ep &endpoint, uint64_t caps, size_t usual_length);

    // Call this before posting a receive for `tag`.
    void make_way_for(uint64_t tag) noexcept;

private:
    struct Pattern {
        bool tagged = true;
        uint64_t tag = 0;
        uint64_t mask = 0; // The bits of a tag that count.
    };

    struct Sink : Posted {
        UnexpectedMessages *owner = nullptr;
        Pattern pattern;
        bool spare = false;
        bool waiting = false; // It is posted, and not cancelled.
    };

    Sink &add(Pattern pattern);
    bool post(Sink &sink) noexcept;
    void cancel(Sink &sink) noexcept;
    void on_finished(Sink &sink, int error) noexcept;

    fid_ep &endpoint_;
    std::vector<std::byte> scratch_; // Shared by all sinks, and never read.
    std::deque<Sink> sinks_;
    std::vector<Sink *> spares_; // Those that are free.
};

} // namespace ofishim
