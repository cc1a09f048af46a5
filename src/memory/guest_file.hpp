// The file through which processes outside a rank's group, its guests, become its neighbours. It is
// sparse. It says where the rank's part of the host's file lies, and has a ring for each guest.
#pragma once

#include "memory/mapping.hpp"
#include "transport/shm_endpoint.hpp"

#include <optional>

namespace ofishim {

// In the host's file.
struct OwnerPlace {
    uint64_t control_offset;
    uint64_t control_bytes;
    uint64_t chunk_offset;
    uint64_t chunk_bytes;
};

struct GuestList {
    static constexpr size_t capacity = 256;
    // A place holds the name of its guest's file server, or one of these.
    static constexpr uint64_t vacant = 0;
    static constexpr uint64_t left = 1;

    uint64_t wire_version;
    OwnerPlace owner;
    std::array<std::atomic<uint64_t>, capacity> places;
};

class GuestFile {
public:
    explicit GuestFile(const OwnerPlace &owner);

    [[nodiscard]] const Descriptor &file() const noexcept { return file_; }
    [[nodiscard]] std::span<Ring> rings() const noexcept;
    // Frees the places of guests that have left or died, once their rings are empty.
    void sweep(InboxFlags &flags) const noexcept;

private:
    Descriptor file_;
    Mapping whole_;
};

// Our place in another's guest file.
class GuestPlace {
public:
    // `name` is that of our file server. Fails if the file is not this release's, or is full.
    GuestPlace(const Descriptor &file, uint64_t name);
    GuestPlace(const GuestPlace &) = delete;
    GuestPlace &operator=(const GuestPlace &) = delete;
    ~GuestPlace() { list().places[index_] = GuestList::left; }

    [[nodiscard]] OwnerPlace owner() const noexcept { return list().owner; }
    // Also has the owner, whose flags those are, look at our ring.
    [[nodiscard]] Inbox enter(InboxFlags &flags, const Descriptor &file);

private:
    [[nodiscard]] GuestList &list() const noexcept
    {
        return *reinterpret_cast<GuestList *>(front_.data());
    }

    Mapping front_;
    std::optional<Mapping> ring_;
    uint32_t index_ = 0;
};

} // namespace ofishim
