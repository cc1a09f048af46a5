// A completion queue that runs a callback for each entry, and that a thread can sleep on.
#pragma once

#include "ofi/operation.hpp"
#include "ofi/owned.hpp"
#include "ofi/quirks.hpp"

#include <rdma/fi_domain.h>

#include <array>
#include <cstddef>

namespace ofishim {

// Every operation's context must be a Posted, or null.
class CompletionQueue {
public:
    // ofi_rxm takes in up to 32 messages at each poll, and only more than that reduces a backlog.
    static constexpr size_t entries_per_poll = 64;

    // If the provider refuses `waiting`, the queue has no descriptor.
    //
    // A queue with a descriptor signals it at each completion, and the signal must be cleared
    // before sleeping: two system calls a message. With `silent`, the descriptor is that of a
    // second, idle queue. It then shows the network's events, but not what a post or another thread
    // completes.
    CompletionQueue(const Library &library, fid_fabric &fabric, fid_domain &domain, size_t size,
                    Waiting waiting, bool silent = false);

    [[nodiscard]] fid &handle() noexcept { return queue_->fid; }

    // Drives the provider once and runs `finished` for what completed; returns how many. If one of
    // them throws, the rest run in the next call.
    size_t poll();
    // Readable when poll() has work, once may_sleep() has said yes; -1 if there is none.
    [[nodiscard]] int wait_descriptor() const noexcept { return descriptor_; }
    [[nodiscard]] bool may_sleep() noexcept;
    // Nothing completes after this: for when the posted operations' owners are going.
    void stop() noexcept
    {
        next_ = count_;
        stopped_ = true;
    }

private:
    bool open_waitable(fid_domain &domain, size_t size, Waiting waiting);
    int open(fid_domain &domain, size_t size, fi_wait_obj wait);
    ssize_t read_entries() noexcept;
    size_t report_errors(ssize_t code);
    bool report_error();

    const Library &library_;
    fid_fabric &fabric_;
    Owned<fid_wait> wait_set_;
    Owned<fid_cq> queue_;
    Owned<fid_cq> idle_queue_; // Null unless `queue_` is silent.
    int descriptor_ = -1;
    bool stopped_ = false;
    size_t next_ = 0;
    size_t count_ = 0;
    std::array<fi_cq_msg_entry, entries_per_poll> entries_{};
};

} // namespace ofishim
