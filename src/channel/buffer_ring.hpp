// The send or receive buffers of a channel, in registered memory.
#pragma once

#include "memory/mapping.hpp"
#include "ofi/connection.hpp"

#include <vector>

namespace ofishim::channel {

// Told when the provider is done with a frame. `error` is 0 or a positive libfabric code.
struct FrameObserver {
    virtual void frame_finished(int error) noexcept = 0;

protected:
    ~FrameObserver() = default;
};

struct Frame : Posted {
    FrameObserver *observer = nullptr;
    std::byte *bytes = nullptr;
    size_t received = 0;
    int error = 0;
    bool done = false;
};

inline void *descriptor_of(const Owned<fid_mr> &region) noexcept
{
    return region ? fi_mr_desc(region.get()) : nullptr;
}

template <class Slot> class BufferRing {
public:
    BufferRing(ConnectionDomain &domain, uint64_t access, size_t depth, size_t frame_size,
               FrameObserver &observer)
        : completions_(domain, depth), slots_(depth), memory_(depth * stride_for(frame_size))
    {
        const size_t stride = stride_for(frame_size);
        region_ = domain.register_memory(memory_.data(), depth * stride, access);
        for (size_t index = 0; index < depth; ++index) {
            slots_[index].observer = &observer;
            slots_[index].bytes = memory_.data() + index * stride;
            slots_[index].finished = [](Posted &posted, int error, size_t length) {
                auto &frame = static_cast<Frame &>(posted);
                frame.received = length;
                frame.error = error;
                frame.done = true;
                frame.observer->frame_finished(error);
            };
        }
    }

    [[nodiscard]] size_t depth() const noexcept { return slots_.size(); }
    [[nodiscard]] void *descriptor() const noexcept { return descriptor_of(region_); }
    Slot &operator[](size_t count) noexcept { return slots_[count % slots_.size()]; }
    const Slot &operator[](size_t count) const noexcept { return slots_[count % slots_.size()]; }

private:
    static size_t stride_for(size_t frame_size) noexcept
    {
        constexpr size_t cache_line = 64;
        return (frame_size + cache_line - 1) / cache_line * cache_line;
    }

    ConnectionDomain::Reservation completions_;
    std::vector<Slot> slots_;
    Mapping memory_; // A buffer costs only address space until it is first used.
    Owned<fid_mr> region_;
};

} // namespace ofishim::channel
