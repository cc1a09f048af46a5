// ARMCI's transfers in ofishim's terms. This is the fast path: inline, with no lock and no MPI
// call.
//
// A transfer is a kind (Put, Get or Accumulate), a shape, and a completion (Blocking or a Handle).
#pragma once

#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/handle.hpp"
#include "dropin/armci/core/holds.hpp"
#include "dropin/armci/core/list_room.hpp"

#include <ofishim/rma.h>

#include <array>

namespace ofishim::armci {

static_assert(sizeof(void *) == sizeof(uint64_t) && sizeof(long) == sizeof(int64_t));

inline uint64_t remote_address(const void *pointer)
{
    return reinterpret_cast<uint64_t>(pointer);
}

// Given a property of the source and of the destination, these pick the local or the remote one.
struct Outward {
    template <class T> static T local(T source, T /*destination*/) { return source; }
    template <class T> static T remote(T /*source*/, T destination) { return destination; }
};
struct Inward {
    template <class T> static T local(T /*source*/, T destination) { return destination; }
    template <class T> static T remote(T source, T /*destination*/) { return source; }
};

template <class Direction, auto by_length, auto by_levels, auto by_lists> struct Copy : Direction {
    auto contiguous(ofishim_ticket *ticket, auto... shape) const
    {
        return by_length(state.space, shape..., ticket);
    }
    auto strided(ofishim_ticket *ticket, auto... shape) const
    {
        return by_levels(state.space, shape..., ticket);
    }
    auto vector(ofishim_ticket *ticket, auto... shape) const
    {
        return by_lists(state.space, shape..., ticket);
    }
};
using Put = Copy<Outward, ofishim_put, ofishim_put_strided, ofishim_put_vector>;
using Get = Copy<Inward, ofishim_get, ofishim_get_strided, ofishim_get_vector>;

struct Accumulate : Outward {
    ofishim_type type;
    const void *scale;

    auto contiguous(ofishim_ticket *ticket, auto... shape) const
    {
        return ofishim_accumulate(state.space, shape..., type, scale, ticket);
    }
    auto strided(ofishim_ticket *ticket, auto... shape) const
    {
        return ofishim_accumulate_strided(state.space, shape..., type, scale, ticket);
    }
    auto vector(ofishim_ticket *ticket, auto... shape) const
    {
        return ofishim_accumulate_vector(state.space, shape..., type, scale, ticket);
    }
};

struct Blocking {};

template <class Start>
[[gnu::always_inline]] inline int complete(Blocking /*unused*/, int proc, const char *call,
                                           Start &&start)
{
    const Access access(proc);
    check(start(nullptr), call);
    return 0;
}

template <class Start>
[[gnu::always_inline]] inline int complete(Handle handle, int proc, const char *call, Start &&start)
{
    const Access access(proc);
    ofishim_ticket ticket = OFISHIM_TICKET_DONE;
    check(start(&ticket), call);
    handle.add(ticket);
    return 0;
}

template <class Kind, class Completion>
[[gnu::always_inline]] inline int contiguous(Kind kind, void *src, void *dst, int bytes, int proc,
                                             Completion completion,
                                             const char *call = __builtin_FUNCTION())
{
    const size_t length = not_negative(bytes, "the count of bytes in a transfer");
    return complete(completion, proc, call, [&](ofishim_ticket *ticket) {
        return kind.contiguous(ticket, proc, remote_address(Kind::remote(src, dst)),
                               Kind::local(src, dst), length);
    });
}

using Levels = std::array<ofishim_level, OFISHIM_MAX_LEVELS>;

// Checks ARMCI's description of a shape, writes its first `levels` entries, and returns its width.
inline size_t describe_levels(Levels &shape, const int *local_strides, const int *remote_strides,
                              const int *count, int levels)
{
    if (levels < 0 || levels > OFISHIM_MAX_LEVELS) {
        fail("a transfer has %d stride levels; 0 to %d are allowed", levels, OFISHIM_MAX_LEVELS);
    }
    const size_t width =
        not_negative(required(count, "the array of counts"), "the count of bytes in a row");
    for (size_t level = 0; level < static_cast<size_t>(levels); ++level) {
        const size_t repeats = not_negative(count[level + 1], "the count of a stride level");
        const auto stride = [&](const int *strides) {
            return not_negative((&required(strides, "an array of strides"))[level], "a stride");
        };
        // Callers leave the stride of a level that does not repeat unset.
        shape[level] = repeats > 1
                           ? ofishim_level{repeats, stride(local_strides), stride(remote_strides)}
                           : ofishim_level{repeats, 0, 0};
    }
    return width;
}

// Out of line, so that the entry points need no stack frame for a shape of no levels.
template <class Kind, class Completion>
[[gnu::noinline]] int with_levels(void *src, const int *src_strides, void *dst,
                                  const int *dst_strides, const int *count, int levels, int proc,
                                  Kind kind, Completion completion, const char *call)
{
    Levels shape; // Only what is used is written.
    const size_t width = describe_levels(shape, Kind::local(src_strides, dst_strides),
                                         Kind::remote(src_strides, dst_strides), count, levels);
    return complete(completion, proc, call, [&](ofishim_ticket *ticket) {
        return kind.strided(ticket, proc, remote_address(Kind::remote(src, dst)),
                            Kind::local(src, dst), width, shape.data(),
                            static_cast<size_t>(levels));
    });
}

template <class Kind, class Completion>
[[gnu::always_inline]] inline int strided(Kind kind, void *src, const int *src_strides, void *dst,
                                          const int *dst_strides, const int *count, int levels,
                                          int proc, Completion completion,
                                          const char *call = __builtin_FUNCTION())
{
    if (levels == 0 && count != nullptr) {
        return contiguous(kind, src, dst, count[0], proc, completion, call);
    }
    return with_levels(src, src_strides, dst, dst_strides, count, levels, proc, kind, completion,
                       call);
}

// What the ABIs' lists of pieces have in common. Each face overloads as_pieces() for its own.
struct Pieces {
    void **sources;
    void **destinations;
    int count;
    int bytes;
};

template <class Kind, class List, class Completion>
int vectored(Kind kind, const List *lists, int list_count, int proc, Completion completion,
             const char *call = __builtin_FUNCTION())
{
    constexpr size_t few = 32;
    const size_t count = not_negative(list_count, "the count of lists in a transfer");
    if (count > 0) required(lists, "the array of lists");
    std::array<ofishim_pieces, few> on_stack;
    ofishim_pieces *described = count > few ? ListRoom::take(count) : on_stack.data();
    for (size_t index = 0; index < count; ++index) {
        const Pieces list = as_pieces(lists[index]);
        described[index] = {
            Kind::local(list.sources, list.destinations),
            reinterpret_cast<const uint64_t *>(Kind::remote(list.sources, list.destinations)),
            not_negative(list.count, "the count of pieces in a list"),
            not_negative(list.bytes, "the count of bytes in a piece")};
    }
    return complete(completion, proc, call, [&](ofishim_ticket *ticket) {
        return kind.vector(ticket, proc, count > 0 ? described : nullptr, count);
    });
}

} // namespace ofishim::armci
