// What a context keeps about one peer. The progress lock guards all that is not atomic or constant.
#pragma once

#include "base/clock.hpp"
#include "ofi/address.hpp"
#include "transport/reorder_buffer.hpp"

#include <rdma/fabric.h>

#include <atomic>
#include <string>
#include <vector>

namespace ofishim {

struct Message;

// Messages in order, chained through themselves.
struct MessageQueue {
    Message *first = nullptr;
    Message *last = nullptr;
};

struct Peer {
    // False when no one-sided operation is unfinished, unacknowledged or unreported, and the peer
    // is usable: then a flush, or an access to shared memory, needs no lock.
    std::atomic<bool> unsettled = false;
    int peer = -1;
    int host = -1;
    Address address{};
    fi_addr_t destination = FI_ADDR_NOTAVAIL; // Inserted at first contact.
    fi_addr_t atomics_destination = FI_ADDR_NOTAVAIL;

    // Our stream to the peer.
    uint64_t sent = 0;         // Where the open or next batch starts.
    uint64_t filled = 0;       // Where the last batch that had records ends.
    uint64_t requested = 0;    // The peer has been asked to acknowledge up to here.
    uint64_t acknowledged = 0; // The peer has applied up to here.
    Message *open = nullptr;
    MessageQueue unposted; // Turned away by the provider for now.
    std::vector<Message *> unanswered;
    uint32_t batches_held = 0;
    uint32_t refusals_seen = 0;
    bool needs_introduction = false;

    // The peer's stream to us.
    uint64_t applied = 0;
    ParkedBatches parked; // Early, or without room for the answer.
    size_t parked_weight = 0;
    uint32_t answers_held = 0;
    uint32_t refused = 0;
    ofishim_status refusal = OFISHIM_OK;
    bool owes_answer = false;

    // Liveness.
    uint32_t transfers = 0; // Provider operations, other than messages, posted or about to be.
    uint32_t watchers = 0;  // Waits that have no deadline, but must end if the peer dies.
    bool heard = true;      // Since the last tick.
    Duration silence{};
    bool removed = false;
    ofishim_status failure = OFISHIM_OK; // Final.
    std::string failure_text;

    // One-sided operations.
    uint64_t written = 0;    // Visible once `acknowledged` has reached it.
    uint32_t operations = 0; // Unfinished.
    uint32_t visitors = 0;   // Calls that are still starting theirs.
    uint32_t unreported = 0; // Failed or refused, for the next flush to report.
    ofishim_status unreported_status = OFISHIM_OK;
    uint32_t reports = 0;       // How often a flush has reported them.
    uint32_t window_faults = 0; // Refusals that cannot be put down to a stale key, ever.

    // Membership of the lists that let work cost by the peers in use.
    bool in_opened = false;
    bool in_backlog = false;
    bool in_timed = false;
    bool in_touched = false;

    std::atomic<uint64_t> traffic = 0; // Bytes, counted only with statistics on.

    [[nodiscard]] bool failed() const noexcept { return failure != OFISHIM_OK; }
    // It has owed an answer for a whole tick, and may never give it.
    [[nodiscard]] bool stalled() const noexcept
    {
        return failed() || (!heard && silence != Duration{});
    }
};

// "peer 3 (192.0.2.1:7000)"
std::string describe(const Peer &link);

// Fails, naming the peer and the cause, if the link has failed or was removed.
[[noreturn, gnu::cold]] void fail_unusable(const Peer &link);
inline void require_usable(const Peer &link)
{
    if (link.failed() || link.removed) [[unlikely]]
        fail_unusable(link);
}

// Links with some kind of work, each at most once. Adding allocates nothing after reserve().
template <bool Peer::*listed> class LinkList {
public:
    void reserve(size_t peers)
    {
        if (links_.capacity() < peers) links_.reserve(2 * peers);
    }
    void add(Peer &link)
    {
        if (link.*listed) return;
        links_.push_back(&link);
        link.*listed = true;
    }
    [[nodiscard]] bool empty() const noexcept { return links_.empty(); }
    [[nodiscard]] size_t size() const noexcept { return links_.size(); }
    [[nodiscard]] Peer &operator[](size_t index) const noexcept { return *links_[index]; }

    // Drops the links for which `visit`, which may add others, returns false.
    template <class Visit> void sweep(Visit &&visit)
    {
        for (size_t index = 0; index < links_.size();) {
            if (visit(*links_[index])) {
                ++index;
                continue;
            }
            links_[index]->*listed = false;
            links_[index] = links_.back();
            links_.pop_back();
        }
    }

private:
    std::vector<Peer *> links_;
};

} // namespace ofishim
