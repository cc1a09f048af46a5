// Checks that every entry point makes of its arguments.
#pragma once

#include "base/error.hpp"

#include <algorithm>
#include <cstring>

namespace ofishim {

template <class T> [[gnu::always_inline]] inline T *required(T *pointer, const char *name)
{
    if (pointer == nullptr) [[unlikely]]
        fail(OFISHIM_ERR_ARGUMENT, "`%s` is null", name);
    return pointer;
}

// Clears a handle that the call is to return, so that it is null after any failure.
template <class Handle> Handle *&result(Handle **handle, const char *name)
{
    return *required(handle, name) = nullptr;
}

inline size_t checked_struct_size(size_t size, const char *name)
{
    constexpr size_t beyond_any_release = 4096;
    if (size < sizeof size || size > beyond_any_release) {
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
        std::memcpy(&known, given,
                    std::min(checked_struct_size(given->struct_size, name), sizeof known));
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
    value.struct_size = checked_struct_size(required(to, name)->struct_size, name);
    std::memset(to, 0, value.struct_size);
    std::memcpy(to, &value, std::min(value.struct_size, sizeof value));
}

// A C caller can put any number in an enum, which C++ must not load as that type.
template <class Enum> unsigned number_in(const Enum &value) noexcept
{
    unsigned number = 0;
    static_assert(sizeof value == sizeof number);
    std::memcpy(&number, &value, sizeof number);
    return number;
}

} // namespace ofishim
