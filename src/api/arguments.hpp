// Checks that every entry point makes of its arguments.
#pragma once

#include "base/c_enum.hpp"
#include "base/error.hpp"

#include <ofishim/negotiation.h>
#include <ofishim/ofishim.h>

#include <algorithm>
#include <cstring>

namespace ofishim {

template <class T> [[gnu::always_inline]] inline T *required(T *pointer, const char *name)
{
    if (pointer == nullptr) [[unlikely]]
        fail(OFISHIM_ERR_ARGUMENT, "`%s` is null", name);
    return pointer;
}

// For a handle that the call is to return, before anything can fail.
template <class Handle> void clear_result(Handle **handle) noexcept
{
    if (handle != nullptr) *handle = nullptr;
}

// A struct's size in its first release, below which a `struct_size` is a slip such as `sizeof
// pointer`.
template <class T> inline constexpr size_t first_size = SIZE_MAX;
#define OFISHIM_FIRST_ENDED_AT(type, member)                                                       \
    template <>                                                                                    \
    inline constexpr size_t first_size<type> =                                                     \
        (offsetof(type, member) + sizeof(decltype(type::member)))
OFISHIM_FIRST_ENDED_AT(ofishim_candidate, reason);
OFISHIM_FIRST_ENDED_AT(ofishim_channel_info, max_message);
OFISHIM_FIRST_ENDED_AT(ofishim_channel_options, source_length);
OFISHIM_FIRST_ENDED_AT(ofishim_device_info, between_hosts);
OFISHIM_FIRST_ENDED_AT(ofishim_envelope, reserved);
OFISHIM_FIRST_ENDED_AT(ofishim_event, reason);
OFISHIM_FIRST_ENDED_AT(ofishim_group, user);
OFISHIM_FIRST_ENDED_AT(ofishim_info, reserved);
OFISHIM_FIRST_ENDED_AT(ofishim_job_info, progress);
OFISHIM_FIRST_ENDED_AT(ofishim_key_info, reserved);
OFISHIM_FIRST_ENDED_AT(ofishim_memory_options, device);
OFISHIM_FIRST_ENDED_AT(ofishim_negotiated, delivery_complete);
OFISHIM_FIRST_ENDED_AT(ofishim_negotiation_options, open_membership);
OFISHIM_FIRST_ENDED_AT(ofishim_options, reserved);
OFISHIM_FIRST_ENDED_AT(ofishim_peer_event, cause);
OFISHIM_FIRST_ENDED_AT(ofishim_peer_info, status);
OFISHIM_FIRST_ENDED_AT(ofishim_team_options, user);
OFISHIM_FIRST_ENDED_AT(ofishim_window_part, reach);
#undef OFISHIM_FIRST_ENDED_AT

template <class T> size_t checked_struct_size(const T *given, const char *name)
{
    constexpr size_t beyond_any_release = 4096;
    const size_t size = required(given, name)->struct_size;
    if (size < first_size<T> || size > beyond_any_release) {
        fail(OFISHIM_ERR_ARGUMENT, "`%s->struct_size` is %zu: set it to the struct's sizeof", name,
             size);
    }
    return size;
}

// As much of a caller's struct as both sides know; all defaults for null.
template <class T> T read_known(const T *given, const char *name)
{
    T known{};
    if (given != nullptr) {
        std::memcpy(&known, given, std::min(checked_struct_size(given, name), sizeof known));
    }
    known.struct_size = sizeof known;
    return known;
}

// Likewise, but refuses a newer caller's members that are set.
template <class T> T read_struct(const T *given, const char *name)
{
    const T known = read_known(given, name);
    const auto *bytes = reinterpret_cast<const unsigned char *>(given);
    if (given != nullptr && given->struct_size > sizeof known &&
        std::any_of(bytes + sizeof known, bytes + given->struct_size,
                    [](auto byte) { return byte != 0; })) {
        fail(OFISHIM_ERR_UNSUPPORTED, "`%s` sets members that this release does not know", name);
    }
    return known;
}

// Fills a caller's struct, which may be older or newer than ours.
template <class T> void write_struct(T *to, T value, const char *name)
{
    value.struct_size = checked_struct_size(to, name);
    std::memset(to, 0, value.struct_size);
    std::memcpy(to, &value, std::min(value.struct_size, sizeof value));
}

} // namespace ofishim
