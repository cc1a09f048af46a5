// How the streams between this rank and one peer travel, in a job with rails.
#pragma once

#include "transport/peer.hpp"

namespace ofishim {

// One origin's stream to one target, in memory that the target shares with the origin's rail.
struct alignas(32) RailStream {
    std::atomic<uint64_t> applied;   // By either of them.
    std::atomic<uint64_t> passed_on; // The rail has given the target batches up to here.
    std::atomic<uint32_t> refused;
    std::atomic<bool> only_target; // It has failed or barred the origin, so the rail serves none.
};

// Each is null where the stream is direct.
struct RailLinks {
    Peer *rail = nullptr;         // On its host, and takes our batches for it.
    Peer *reply_rail = nullptr;   // On our host, and takes its batches and our replies.
    RailStream *stream = nullptr; // Of those batches.

    void keep_rail_from_serving() const noexcept
    {
        if (stream != nullptr) stream->only_target = true;
    }
};

} // namespace ofishim
