// Host copies of buffers that may be on a device, for the layers that know only host memory.
#pragma once

#include "base/gather.hpp"
#include "device/devices.hpp"

namespace ofishim::device {

using HostBytes = std::unique_ptr<std::byte[]>;

// A buffer as the CPU can use it: itself, or a copy.
class HostView {
public:
    HostView(Devices &devices, const void *buffer, size_t length)
        : devices_(devices), buffer_(const_cast<void *>(buffer)), length_(length)
    {
        if (devices.locate(buffer, length).gpu == nullptr) return;
        copy_ = std::make_unique_for_overwrite<std::byte[]>(length);
        devices.copy(copy_.get(), buffer, length);
    }

    [[nodiscard]] void *data() const noexcept { return copy_ ? copy_.get() : buffer_; }
    void write_back() const
    {
        if (copy_) devices_.copy(buffer_, copy_.get(), length_);
    }

private:
    Devices &devices_;
    void *buffer_;
    size_t length_;
    HostBytes copy_;
};

// A message as the CPU can read it: itself, or one copy of all its pieces.
class HostMessage {
public:
    HostMessage(Devices &devices, Gather message) : message_(message)
    {
        if (devices.in_use()) [[unlikely]]
            copy_from(devices);
    }
    HostMessage(const HostMessage &) = delete;
    HostMessage &operator=(const HostMessage &) = delete;

    [[nodiscard]] Gather get() const noexcept { return message_; }
    [[nodiscard]] bool is_copy() const noexcept { return whole_.iov_base != nullptr; }
    // Hands over the copy, if there is one. get() stays valid while its new owner keeps it.
    HostBytes release() noexcept { return std::move(copy_); }

private:
    void copy_from(Devices &devices);

    Gather message_;
    HostBytes copy_;
    iovec whole_{};
};

} // namespace ofishim::device
