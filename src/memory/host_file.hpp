// The one file in which the ranks of a host meet, so that starting costs each of them one fetch and
// not one for each neighbour. It is sparse, and has these parts, each by place on the host:
//
// the first chunk of every heap; every rank's control block; every inbox, which is a ring for each
// sender; and every rank's streams, for each of its rails.
#pragma once

#include "memory/mapping.hpp"
#include "transport/shm_endpoint.hpp"

#include <memory>
#include <vector>

namespace ofishim {

class HostFile {
public:
    struct Shape {
        size_t control_bytes;
        size_t count;   // Of ranks.
        size_t origins; // The most ranks of other hosts that have one rail here.
    };

    // `file` is one that another rank has made with this shape, or empty to make one.
    HostFile(Descriptor file, Shape shape, size_t place);

    [[nodiscard]] const Descriptor &file() const noexcept { return file_; }
    [[nodiscard]] size_t place() const noexcept { return place_; }
    [[nodiscard]] std::byte *control(size_t place) const noexcept
    {
        return front_.data() + control_offset(place);
    }
    [[nodiscard]] size_t control_offset(size_t place) const noexcept
    {
        return chunk_offset(count_) + place * control_bytes_;
    }
    [[nodiscard]] size_t chunk_offset(size_t place) const noexcept { return place * chunk_bytes_; }
    // Empty for a rank that is alone, and where addresses or the size of files are limited.
    [[nodiscard]] std::span<std::byte> chunk(size_t place) const noexcept
    {
        return {front_.data() + chunk_offset(place), chunk_bytes_};
    }

    // These leave the flags empty. The second maps our ring at the rank of that place.
    [[nodiscard]] Inbox own_inbox() const noexcept { return own_; }
    Inbox map_inbox(size_t place);

private:
    [[nodiscard]] size_t ring_offset(size_t owner, size_t sender) const noexcept;
    [[nodiscard]] size_t all_streams_bytes() const noexcept;
    [[nodiscard]] std::span<RailStream> streams(size_t owner, size_t rail,
                                                size_t rails) const noexcept;
    Descriptor open(Descriptor file);
    std::byte *map(size_t offset, size_t length);

    const size_t count_;
    const size_t place_;
    const size_t control_bytes_;
    const size_t streams_bytes_; // Of one rail at one rank, in whole cache lines.
    size_t chunk_bytes_ = 0;
    const Descriptor file_;
    const Mapping front_; // The chunks and the control blocks.
    std::vector<std::unique_ptr<Mapping>> mappings_;
    std::byte *streams_ = nullptr;
    Inbox own_;
};

} // namespace ofishim
