#include "ofi/event_queue.hpp"

#include "ofi/wait.hpp"

#include <rdma/fi_errno.h>

#include <algorithm>
#include <cstdlib>

namespace ofishim {

EventQueue::EventQueue(const Library &library, fid_fabric &fabric, Waiting waiting)
    : library_(library), fabric_(fabric)
{
    Padded<fi_eq_attr> attr;
    attr.value.wait_obj = FI_WAIT_FD;
    if (waiting == Waiting::wait_set) {
        check(library, open_wait_set(fabric, wait_set_), "open a wait set");
        attr.value.wait_obj = FI_WAIT_SET;
        attr.value.wait_set = wait_set_.get();
    }
    const auto open = [&](fid_eq **queue) {
        return fi_eq_open(&fabric, &attr.value, queue, nullptr);
    };
    check(library, open_into(queue_, open), "open an event queue");
    check(library, fi_control(wait_set_ ? &wait_set_->fid : &queue_->fid, FI_GETWAIT, &descriptor_),
          "get an event queue's descriptor");
}

std::optional<ConnectionEvent> EventQueue::read(Buffer &buffer)
{
    const std::span<std::byte> bytes = buffer.bytes;
    uint32_t kind = 0;
    const ssize_t length = fi_eq_read(queue_.get(), &kind, bytes.data(), bytes.size(), 0);
    if (length == -FI_EAGAIN || length == -FI_EINTR) return std::nullopt;
    if (length == -FI_EAVAIL) {
        Padded<fi_eq_err_entry> error;
        check(library_, fi_eq_readerr(queue_.get(), &error.value, 0), "read a connection's error");
        return ConnectionEvent{.endpoint = error.value.fid, .error = std::abs(error.value.err)};
    }
    check(library_, length, "read connection events");
    const auto *entry = reinterpret_cast<const fi_eq_cm_entry *>(bytes.data());
    const size_t end = std::max(static_cast<size_t>(length), sizeof *entry);
    return ConnectionEvent{
        .kind = kind,
        .endpoint = entry->fid,
        .request = InfoList(kind == FI_CONNREQ ? entry->info : nullptr, {library_.calls}),
        .private_data = bytes.first(end).subspan(sizeof *entry)};
}

bool EventQueue::may_sleep() const noexcept
{
    return may_sleep_on(fabric_, queue_->fid, wait_set_.get());
}

} // namespace ofishim
