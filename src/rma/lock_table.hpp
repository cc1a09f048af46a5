// A handle to locks that lie, one after another, in a window of their own.
#pragma once

#include "rma/window.hpp"

namespace ofishim {

// `Locks` derives from this, and has a `noun` and a `plural` for messages, and a
// `bytes_each(group)`.
template <class Locks> class LockTable {
public:
    struct Place {
        Segment segment;
        uint64_t address;
    };

    // Both collective. `count` gives this rank's, or fails for all the group.
    static Locks &make(WindowServices services, const Group &group,
                       const std::function<size_t()> &count)
    {
        Locks *locks = nullptr;
        const auto describe = [&] {
            const size_t wanted = count();
            if (wanted > PTRDIFF_MAX / Locks::bytes_each(group)) {
                fail(OFISHIM_ERR_ARGUMENT, "the count of %s is negative or too large: %zd",
                     Locks::plural, static_cast<ssize_t>(wanted));
            }
            locks = &services.handles.make<Locks>();
            return MemoryRequest{nullptr, wanted * Locks::bytes_each(group), true};
        };
        try {
            Window &window = Window::make(services, group, std::cref(describe));
            locks->handles_ = &services.handles;
            locks->window_ = &window;
            return *locks;
        } catch (...) {
            services.handles.destroy(locks);
            throw;
        }
    }
    void free()
    {
        Window &window = *window_;
        handles_->destroy(static_cast<Locks *>(this));
        window.free();
    }

    [[nodiscard]] Window &window() const noexcept { return *window_; }

    static Place locate(Window &window, int rank, size_t index)
    {
        const size_t bytes = Locks::bytes_each(window.group());
        const size_t count = window.part(rank).length / bytes;
        if (index >= count) {
            fail(OFISHIM_ERR_ARGUMENT, "there is no %s %zd on rank %d, which has %zu", Locks::noun,
                 static_cast<ssize_t>(index), rank, count);
        }
        uint64_t address = index * bytes;
        const Segment segment = window.space().locate(rank, address, bytes);
        return {segment, address};
    }

private:
    HandleRegistry *handles_ = nullptr;
    Window *window_ = nullptr;
};

} // namespace ofishim
