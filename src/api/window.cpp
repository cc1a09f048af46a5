#include "api/handles.hpp"
#include "memory/shareable_heap.hpp"

using namespace ofishim;

namespace {

void make_window(Context &context, const ofishim_group *group, MemoryRequest request,
                 const ofishim_memory_options *options, ofishim_window **window)
{
    const auto describe = [&] {
        required(window, "window");
        const auto [flags, device] =
            read_memory_options(options, OFISHIM_MEMORY_UNINITIALIZED | OFISHIM_MEMORY_ON_DEMAND |
                                             OFISHIM_MEMORY_RECYCLED);
        request.device = device;
        request.on_demand = (flags & OFISHIM_MEMORY_ON_DEMAND) != 0;
        // A spare's pages are there already, and it must have all of them.
        request.uninitialized = (flags & OFISHIM_MEMORY_UNINITIALIZED) != 0 && !request.on_demand;
        request.recycled = (flags & OFISHIM_MEMORY_RECYCLED) != 0 && !request.on_demand;
        return request;
    };
    // A copy would allocate, and a failure before the first all-gather would strand the group.
    Window &made = Window::make(context.services(), group_for(context, group), std::cref(describe));
    *window = wrap(made.space());
}

Window &window_of(const TargetMap &space)
{
    if (space.window() == nullptr) {
        fail(OFISHIM_ERR_ARGUMENT,
             "the address space has no parts or group: pass a window that was made");
    }
    return *space.window();
}

} // namespace

ofishim_status ofishim_window_allocate(ofishim_context *context, const ofishim_group *group,
                                       size_t length, const ofishim_memory_options *options,
                                       ofishim_window **window) noexcept
{
    clear_result(window);
    return on(__func__, context, [&](Context &self) {
        make_window(self, group, {nullptr, length, true}, options, window);
    });
}

void *ofishim_shareable_allocate(size_t length, size_t alignment) noexcept
{
    try {
        return ShareableHeap::of_process().allocate(length, alignment);
    } catch (...) {
        return nullptr;
    }
}

int ofishim_shareable_free(void *base) noexcept
{
    return ofishim_is_shareable(base, 1) != 0 && ShareableHeap::of_process().free(base) ? 1 : 0;
}

int ofishim_is_shareable(const void *base, size_t length) noexcept
{
    return ShareableHeap::chunk_of(base, length) != nullptr ? 1 : 0;
}

ofishim_status ofishim_window_create(ofishim_context *context, const ofishim_group *group,
                                     void *base, size_t length,
                                     const ofishim_memory_options *options,
                                     ofishim_window **window) noexcept
{
    clear_result(window);
    return on(__func__, context, [&](Context &self) {
        make_window(self, group, {base, length, false}, options, window);
    });
}

ofishim_status ofishim_window_create_dynamic(ofishim_context *context, const ofishim_group *group,
                                             ofishim_window **window) noexcept
{
    clear_result(window);
    return on(__func__, context, [&](Context &self) {
        make_window(self, group, {.base = nullptr, .length = 0, .allocate = false, .dynamic = true},
                    nullptr, window);
    });
}

ofishim_status ofishim_window_attach(ofishim_window *window, void *base, size_t length) noexcept
{
    return on(__func__, window,
              [&](const TargetMap &space) { window_of(space).attach(base, length); });
}

ofishim_status ofishim_window_detach(ofishim_window *window, const void *base) noexcept
{
    return on(__func__, window, [&](const TargetMap &space) { window_of(space).detach(base); });
}

ofishim_status ofishim_window_free(ofishim_window *window) noexcept
{
    if (window == nullptr) return OFISHIM_OK;
    const TargetMap &space = *unwrap(window);
    return on_rank(__func__, space.engine().log().rank, [&] { window_of(space).free(); });
}

void ofishim_window_abandon(ofishim_window *window) noexcept
{
    if (Window *own = window == nullptr ? nullptr : unwrap(window)->window()) own->abandon();
}

ofishim_window *ofishim_address_space(ofishim_context *context) noexcept
{
    return context == nullptr ? nullptr : wrap(unwrap(context)->address_space());
}

ofishim_status ofishim_window_get_part(const ofishim_window *window, int rank,
                                       ofishim_window_part *part) noexcept
{
    return on(__func__, window, [&](const TargetMap &space) {
        const Segment found = window_of(space).part(rank);
        const ofishim_reach reach = window_of(space).reach_of(found);
        write_struct(part, {0, found.base, found.length, found.local, found.peer->number, reach},
                     "part");
    });
}

void *ofishim_window_base(const ofishim_window *window) noexcept
{
    const Window *own = window == nullptr ? nullptr : unwrap(window)->window();
    return own == nullptr ? nullptr : own->base();
}

ofishim_status ofishim_window_barrier(ofishim_window *window) noexcept
{
    return on(__func__, window, [](const TargetMap &space) { window_of(space).barrier(); });
}
