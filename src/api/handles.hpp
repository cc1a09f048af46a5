// What the opaque handles stand for, and the firewall of calls on them.
#pragma once

#include "api/arguments.hpp"
#include "runtime/context.hpp"

namespace ofishim {

inline Context *unwrap(const ofishim_context *handle) noexcept
{
    return reinterpret_cast<Context *>(const_cast<ofishim_context *>(handle));
}

inline TargetMap *unwrap(const ofishim_window *handle) noexcept
{
    return reinterpret_cast<TargetMap *>(const_cast<ofishim_window *>(handle));
}

inline ofishim_window *wrap(TargetMap &space) noexcept
{
    return reinterpret_cast<ofishim_window *>(&space);
}

// guarded(), for a body that takes the Context. It must outlive the call.
template <class Body>
[[gnu::always_inline]] inline ofishim_status
on(const char *function, const ofishim_context *context, Body &&body) noexcept
{
    return guarded(
        function, [context] { return context == nullptr ? no_rank : unwrap(context)->log().rank; },
        [&]()
            __attribute__((always_inline)) { return body(*required(unwrap(context), "context")); });
}

// Likewise for a window's TargetMap.
template <class Body>
[[gnu::always_inline]] inline ofishim_status on(const char *function, const ofishim_window *window,
                                                Body &&body) noexcept
{
    return guarded(
        function,
        [window] { return window == nullptr ? no_rank : unwrap(window)->engine().log().rank; },
        [&]() __attribute__((always_inline)) { return body(*required(unwrap(window), "window")); });
}

// For a body that ends the life of what knows the rank.
template <class Body> ofishim_status on_rank(const char *function, int rank, Body &&body) noexcept
{
    return guarded(
        function, [rank] { return rank; }, body);
}

// A team's group gets an all-gather that throws the cause of a failure. Others stay as they are.
ofishim_group keeping_causes(ofishim_group group) noexcept;

// The group of a collective call; null means the context's own.
inline Group group_for(Context &context, const ofishim_group *group)
{
    return group == nullptr
               ? context.group()
               : context.with_progress(Group(keeping_causes(read_struct(group, "group"))));
}

struct MemoryOptions {
    uint64_t flags;
    std::optional<int> device;
};

// Only the flags in `allowed` may be set.
inline MemoryOptions read_memory_options(const ofishim_memory_options *options, uint64_t allowed)
{
    const ofishim_memory_options known = read_struct(options, "options");
    if ((known.flags & ~allowed) != 0)
        fail(OFISHIM_ERR_ARGUMENT, "the memory options have an unknown flag, or one out of place");
    const unsigned kind = number_in(known.kind);
    if (kind > OFISHIM_MEMORY_DEVICE) fail(OFISHIM_ERR_ARGUMENT, "%u is not a memory kind", kind);
    return {known.flags,
            kind == OFISHIM_MEMORY_DEVICE ? std::optional(known.device) : std::nullopt};
}

} // namespace ofishim
