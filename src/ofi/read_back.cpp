#include "ofi/read_back.hpp"

#include <rdma/fi_errno.h>

#include <utility>

namespace ofishim {

ReadBack::ReadBack(fid_ep &endpoint, size_t depth, LocalBuffer scratch)
    : endpoint_(endpoint), scratch_{scratch.data, 1, scratch.descriptor}, slots_(depth)
{
    for (Slot &slot : slots_) {
        slot.owner = this;
        slot.next = std::exchange(free_, &slot);
    }
}

// The read is posted once the write has completed, so that the pair takes one place in the queue.
ssize_t ReadBack::write(RemotePlace place, LocalBuffer buffer, uint64_t flags,
                        Posted &posted) noexcept
{
    Slot *slot = free_;
    if (slot == nullptr) return -FI_EAGAIN;
    slot->write = &posted;
    slot->canceled = false;
    slot->last_byte = {place.peer, place.address + buffer.length - 1, place.key};
    slot->finished = on_written;
    const ssize_t code = post_write(endpoint_, place, buffer, flags, *slot);
    if (code == 0) free_ = slot->next;
    return code;
}

void ReadBack::on_written(Posted &posted, int error, size_t /*length*/)
{
    if (error != 0) return finish(posted, error, 0);
    auto &slot = static_cast<Slot &>(posted);
    slot.finished = finish;
    slot.next = std::exchange(slot.owner->awaiting_read_, &slot);
}

void ReadBack::finish(Posted &posted, int error, size_t /*length*/)
{
    auto &slot = static_cast<Slot &>(posted);
    slot.next = std::exchange(slot.owner->free_, &slot);
    slot.write->finished(*slot.write, error, 0);
}

size_t ReadBack::post_reads()
{
    // One unreachable peer must not hold up the reads to the others.
    for (Slot **link = &awaiting_read_; *link != nullptr;) {
        Slot &slot = **link;
        const ssize_t code =
            slot.canceled ? -FI_ECANCELED : post_read(endpoint_, slot.last_byte, scratch_, slot);
        if (code == -FI_EAGAIN) {
            link = &slot.next;
            continue;
        }
        *link = slot.next;
        if (code == 0) continue;
        finish(slot, static_cast<int>(-code), 0);
        return 1; // The callback may have changed the list.
    }
    return 0;
}

void ReadBack::cancel_writes_to(fi_addr_t peer) noexcept
{
    for (Slot &slot : slots_) {
        if (slot.last_byte.peer == peer) slot.canceled = true;
    }
}

} // namespace ofishim
