#include "ofi/completion_queue.hpp"

#include "ofi/wait.hpp"

#include <rdma/fi_errno.h>

#include <cstdlib>

namespace ofishim {

CompletionQueue::CompletionQueue(const Library &library, fid_fabric &fabric, fid_domain &domain,
                                 size_t size, Waiting waiting, bool silent)
    : library_(library), fabric_(fabric)
{
    if (waiting != Waiting::none && open_waitable(domain, silent ? 1 : size, waiting)) {
        if (!silent) return;
        idle_queue_ = std::move(queue_);
    } else {
        descriptor_ = -1;
        queue_.reset();
        wait_set_.reset();
    }
    check(library, open(domain, size, FI_WAIT_NONE), "open a completion queue");
}

bool CompletionQueue::open_waitable(fid_domain &domain, size_t size, Waiting waiting)
{
    if (waiting != Waiting::wait_set) {
        return open(domain, size, FI_WAIT_FD) == 0 &&
               fi_control(&queue_->fid, FI_GETWAIT, &descriptor_) == 0;
    }
    return open_wait_set(fabric_, wait_set_) == 0 && open(domain, size, FI_WAIT_SET) == 0 &&
           fi_control(&wait_set_->fid, FI_GETWAIT, &descriptor_) == 0;
}

int CompletionQueue::open(fid_domain &domain, size_t size, fi_wait_obj wait)
{
    Padded<fi_cq_attr> attr;
    attr.value.size = size;
    attr.value.format = FI_CQ_FORMAT_MSG;
    attr.value.wait_obj = wait;
    attr.value.wait_set = wait == FI_WAIT_SET ? wait_set_.get() : nullptr;
    return open_into(
        queue_, [&](fid_cq **queue) { return fi_cq_open(&domain, &attr.value, queue, nullptr); });
}

// The entries of the last read must have been used up.
ssize_t CompletionQueue::read_entries() noexcept
{
    const ssize_t code = fi_cq_read(queue_.get(), entries_.data(), entries_.size());
    next_ = 0;
    count_ = code < 0 ? 0 : static_cast<size_t>(code);
    return code;
}

size_t CompletionQueue::poll()
{
    if (next_ == count_) {
        if (stopped_) return 0;
        const ssize_t code = read_entries();
        if (code == -FI_EAGAIN) return 0;
        if (code < 0) return report_errors(code);
    }
    const size_t count = count_ - next_;
    while (next_ != count_) {
        const fi_cq_msg_entry &entry = entries_[next_++];
        auto *posted = static_cast<Posted *>(entry.op_context);
        if (posted != nullptr) posted->finished(*posted, 0, entry.len);
    }
    return count;
}

size_t CompletionQueue::report_errors(ssize_t code)
{
    if (code == -FI_EINTR) return 0;
    if (code != -FI_EAVAIL) fail_provider(library_, code, "read completions");
    size_t count = 0;
    while (count < entries_per_poll && !stopped_ && report_error()) ++count;
    return count;
}

// False if the next entry is not an error.
bool CompletionQueue::report_error()
{
    Padded<fi_cq_err_entry> entry;
    const ssize_t code = fi_cq_readerr(queue_.get(), &entry.value, 0);
    if (code == -FI_EAGAIN || code == 0) return false;
    check(library_, code, "read a failed completion");
    // A failed inject has no context; and shm's codes can be negative.
    if (auto *posted = static_cast<Posted *>(entry.value.op_context)) {
        const int error = entry.value.err == 0 ? FI_EOTHER : std::abs(entry.value.err);
        posted->finished(*posted, error, entry.value.len);
    }
    return true;
}

bool CompletionQueue::may_sleep() noexcept
{
    if (next_ != count_) return false;
    if (descriptor_ < 0 || stopped_) return true;
    if (!idle_queue_) return may_sleep_on(fabric_, queue_->fid, wait_set_.get());
    return read_entries() != -FI_EAVAIL && count_ == 0;
}

} // namespace ofishim
