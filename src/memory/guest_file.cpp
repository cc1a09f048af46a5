#include "memory/guest_file.hpp"

#include "memory/file_server.hpp"
#include "memory/system.hpp"

#include <sys/stat.h>

namespace ofishim {
namespace {

// The list comes first, in the room of a ring.
constexpr size_t offset_of_ring(size_t index)
{
    return (1 + index) * sizeof(Ring);
}

size_t ring_count(size_t file_bytes)
{
    return std::min(file_bytes / sizeof(Ring) - 1, GuestList::capacity);
}

} // namespace

GuestFile::GuestFile(const OwnerPlace &owner)
    : file_(create_memory_file(
          offset_of_ring(is_address_space_rationed() ? 16 : GuestList::capacity))),
      whole_(file_)
{
    commit_pages(file_, 0, sizeof(GuestList));
    auto &list = *reinterpret_cast<GuestList *>(whole_.data());
    list.wire_version = wire::version;
    list.owner = owner;
}

std::span<Ring> GuestFile::rings() const noexcept
{
    return {reinterpret_cast<Ring *>(whole_.data() + offset_of_ring(0)), ring_count(whole_.size())};
}

void GuestFile::sweep(InboxFlags &flags) const noexcept
{
    auto &list = *reinterpret_cast<GuestList *>(whole_.data());
    for (size_t index = 0; index < rings().size(); ++index) {
        const uint64_t guest = list.places[index];
        if (guest == GuestList::vacant ||
            (guest != GuestList::left && FileServer::is_listening(guest)))
            continue;
        if (rings()[index].has_message()) {
            flags.watched |= Inbox::bit_of(index); // Its sender may have died before it could.
        } else if (fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                             static_cast<off_t>(offset_of_ring(index)), sizeof(Ring)) == 0) {
            list.places[index] = GuestList::vacant;
        }
    }
}

GuestPlace::GuestPlace(const Descriptor &file, uint64_t name) : front_(file, 0, offset_of_ring(0))
{
    struct stat status {};
    if (fstat(file.get(), &status) != 0 || status.st_uid != geteuid())
        fail(OFISHIM_ERR_PEER, "it is another user's process");
    if (list().wire_version != wire::version)
        fail(OFISHIM_ERR_PEER, "it has another release of ofishim");
    const size_t count = ring_count(static_cast<size_t>(status.st_size));
    for (; index_ < count; ++index_) {
        if (uint64_t vacant = GuestList::vacant;
            list().places[index_].compare_exchange_strong(vacant, name))
            return;
    }
    fail(OFISHIM_ERR_MEMORY, "it has %zu neighbours from outside its group already", count);
}

Inbox GuestPlace::enter(InboxFlags &flags, const Descriptor &file)
{
    auto *ring =
        reinterpret_cast<Ring *>(ring_.emplace(file, offset_of_ring(index_), sizeof(Ring)).data());
    for (uint32_t used = flags.guest_rings;
         used <= index_ && !flags.guest_rings.compare_exchange_weak(used, index_ + 1);) {
    }
    return {.flags = &flags, .rings = {ring, 1}, .bit = Inbox::bit_of(index_)};
}

} // namespace ofishim
