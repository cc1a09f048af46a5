#include "device/host_copy.hpp"

#include <algorithm>

namespace ofishim::device {

void HostMessage::copy_from(Devices &devices)
{
    const auto on_device = [&](const iovec &piece) {
        return devices.locate(piece.iov_base, piece.iov_len).gpu != nullptr;
    };
    if (std::ranges::none_of(message_.pieces, on_device)) return;
    copy_ = std::make_unique_for_overwrite<std::byte[]>(message_.length);
    std::byte *place = copy_.get();
    for (const iovec &piece : message_.pieces) {
        devices.copy(place, piece.iov_base, piece.iov_len);
        place += piece.iov_len;
    }
    whole_ = {copy_.get(), message_.length};
    message_.pieces = {&whole_, 1};
}

} // namespace ofishim::device
