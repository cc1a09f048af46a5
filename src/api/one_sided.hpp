// What the entry points of one-sided operations share.
#pragma once

#include "api/handles.hpp"

// Each entry point gets its own copy of the same-host path, with its verb folded in.
#define OFISHIM_INLINE __attribute__((always_inline))

namespace ofishim {

OFISHIM_INLINE inline void clear(ofishim_ticket *ticket)
{
    if (ticket != nullptr) *ticket = OFISHIM_TICKET_DONE;
}

// An Action as the caller gave it, with numbers that may be out of range.
struct UncheckedAction {
    Verb verb;
    unsigned type = OFISHIM_INT32;
    unsigned op = OFISHIM_OP_SUM;
    const void *scale = nullptr;
    const void *expected = nullptr;

    [[nodiscard]] OFISHIM_INLINE bool is_valid() const noexcept
    {
        if (verb == Verb::atomic && type > OFISHIM_INT64) return false;
        return type < type_count && op < op_count &&
               applies(static_cast<ofishim_op>(op), static_cast<ofishim_type>(type));
    }
    // It must be valid.
    [[nodiscard]] OFISHIM_INLINE Action action() const noexcept
    {
        const auto known = static_cast<ofishim_type>(type);
        return {verb, known, static_cast<ofishim_op>(op),
                scale == nullptr || is_one(known, scale) ? nullptr : scale, expected};
    }
    [[nodiscard]] OFISHIM_INLINE Action checked() const
    {
        if (!is_valid()) require_applies(op, type);
        return action();
    }
};

inline const char *name_of_buffer(const Action &action)
{
    return action.verb == Verb::get ? "destination" : "source";
}

// TargetMap::locate() of a word, which must be aligned.
inline Segment locate_word(const TargetMap &space, int rank, uint64_t &place, size_t size)
{
    const Segment segment = space.locate(rank, place, size, Verb::accumulate);
    if (place % size != 0)
        fail(OFISHIM_ERR_ARGUMENT, "the remote word is not aligned to its %zu bytes", size);
    return segment;
}

// A call on one contiguous range, with the caller's arguments.
template <Verb verb> struct RowCall {
    ofishim_window *window;
    int rank;
    uint64_t offset;
    const void *local; // For an action that only fetches, it is `previous`.
    size_t length;
    unsigned type = OFISHIM_INT32;
    unsigned op = OFISHIM_OP_SUM;
    const void *scale = nullptr;
    void *previous = nullptr;
    const void *expected = nullptr;

    OFISHIM_INLINE ofishim_status run(const char *function, ofishim_ticket *ticket) const noexcept
    {
        clear(ticket);
        if (is_ordinary() && !engine().devices().driver_may_be_loaded() && try_mapped()) [[likely]]
            return OFISHIM_OK;
        if (verb <= Verb::get) return copy_out_of_line(window, rank, offset, local, length, ticket);
        // Passing a copy lets the shortcut keep the members in registers.
        return RowCall(*this).update_out_of_line(function, ticket);
    }

private:
    [[nodiscard]] OFISHIM_INLINE Engine &engine() const noexcept
    {
        return unwrap(window)->engine();
    }
    [[nodiscard]] OFISHIM_INLINE UncheckedAction given() const noexcept
    {
        if (verb <= Verb::get) return {verb};
        return {verb, type, op, scale, expected};
    }

    // Whether a shortcut may trust the arguments.
    [[nodiscard]] OFISHIM_INLINE bool is_ordinary() const noexcept
    {
        if (window == nullptr || local == nullptr || length == 0 || !given().is_valid())
            return false;
        const Action action{verb, static_cast<ofishim_type>(type)};
        return (verb == Verb::atomic || is_whole(length, action.element())) &&
               (previous != nullptr || !action.fetches()) && !engine().lease().closes_shortcuts();
    }

    [[nodiscard]] OFISHIM_INLINE bool try_mapped() const noexcept
    {
        uint64_t address = offset;
        const Segment *segment = unwrap(window)->recall_mapped(rank, address, length);
        if (segment == nullptr || (verb == Verb::atomic && (address & (length - 1)) != 0))
            return false;
        // A byte cannot be seen half written, so reading one needs no lock.
        const bool reads_byte =
            verb == Verb::get_accumulate && op == OFISHIM_OP_NONE && type_sizes[type] == 1;
        const Action action = reads_byte ? Action{Verb::get} : given().action();
        return engine().enter_shortcut(*segment, action) &&
               direct::try_row(engine().kernels(), *segment, action,
                               Block::one_row(local, address, length, previous));
    }

    [[nodiscard]] OFISHIM_INLINE bool try_other_shortcuts() const noexcept
    {
        if (!is_ordinary()) return false;
        if (device::Devices &devices = engine().devices(); devices.driver_may_be_loaded()) {
            // An atomic's operand is an argument, and so on the stack.
            const bool knows_local = verb == Verb::atomic || local == previous;
            if (!devices.are_host_memory(knows_local ? nullptr : local, previous)) return false;
            if (try_mapped()) return true;
        }
        if (verb != Verb::put && (verb != Verb::accumulate || op == OFISHIM_OP_NONE)) return false;
        uint64_t address = offset;
        const Segment segment = unwrap(window)->find(rank, address, length);
        return segment.peer != nullptr &&
               engine().try_append(segment, given().action(),
                                   Block::one_row(local, address, length));
    }

    // These arguments fit the registers, so a put or get needs no room on the stack for them.
    [[gnu::noinline]] static ofishim_status copy_out_of_line(ofishim_window *window, int rank,
                                                             uint64_t offset, const void *local,
                                                             size_t length,
                                                             ofishim_ticket *ticket) noexcept
    {
        if (RowCall{window, rank, offset, local, length}.try_other_shortcuts()) return OFISHIM_OK;
        return RowCall{window, rank, offset, local, length}.issue(
            verb == Verb::put ? "ofishim_put" : "ofishim_get", ticket);
    }
    [[gnu::noinline]] ofishim_status update_out_of_line(const char *function,
                                                        ofishim_ticket *ticket) const noexcept
    {
        return try_other_shortcuts() ? OFISHIM_OK : issue(function, ticket);
    }

    [[gnu::noinline]] ofishim_status issue(const char *function,
                                           ofishim_ticket *ticket) const noexcept
    {
        return on(function, window, [&](const TargetMap &space) OFISHIM_INLINE {
            if (verb == Verb::atomic && type > OFISHIM_INT64) {
                fail(OFISHIM_ERR_ARGUMENT,
                     "the type of an atomic must be OFISHIM_INT32 or OFISHIM_INT64");
            }
            const Action action = given().checked();
            if (length == 0) return space.require_rank(rank);
            uint64_t address = offset;
            const Segment segment = verb == Verb::atomic
                                        ? locate_word(space, rank, address, length)
                                        : space.locate(rank, address, length, verb);
            require_whole_elements(length, action.element());
            if (!action.sends() && !action.receives()) return;
            if (action.op != OFISHIM_OP_NONE) required(local, name_of_buffer(action));
            if (action.fetches()) required(previous, "previous");
            Operation operation(segment, action, Block::one_row(local, address, length, previous));
            space.engine().issue(operation, ticket);
        });
    }
};

} // namespace ofishim
