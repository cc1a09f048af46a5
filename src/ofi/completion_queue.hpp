// A completion queue that runs a callback for each entry, and that a thread can sleep on.
#pragma once

#include "ofi/owned.hpp"
#include "ofi/quirks.hpp"

#include <rdma/fi_domain.h>

#include <array>
#include <cstddef>

namespace ofishim {

// The base of everything posted. It must stay in place until `finished` has run.
struct Posted {
    fi_context2 provider_scratch{};
    // `error` is 0 or a positive libfabric code; `length` is a receive's. May post again.
    void (*finished)(Posted &posted, int error, size_t length) = nullptr;
};

// A struct for libfabric to read or fill, with zeros for members that newer releases have added.
template <class Struct> struct Padded {
    Struct value{};
    std::array<std::byte, 64> later_members{};
};

int open_wait_set(fid_fabric &fabric, Owned<fid_wait> &owner); // Returns libfabric's code.
// Whether the descriptor of `queue`, or of its `wait_set` if it has one, will show its next entry.
bool may_sleep_on(fid_fabric &fabric, fid &queue, fid_wait *wait_set) noexcept;

// Every operation's context must be a Posted, or null.
class CompletionQueue {
public:
    // If the provider refuses `waiting`, the queue has no descriptor.
    CompletionQueue(const Library &library, fid_fabric &fabric, fid_domain &domain, size_t size,
                    Waiting waiting);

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
    size_t report_error(ssize_t code);

    const Library &library_;
    fid_fabric &fabric_;
    Owned<fid_wait> wait_set_;
    Owned<fid_cq> queue_;
    int descriptor_ = -1;
    bool stopped_ = false;
    size_t next_ = 0;
    size_t count_ = 0;
    std::array<fi_cq_msg_entry, 32> entries_{};
};

} // namespace ofishim
