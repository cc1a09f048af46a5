/**
 * @file
 * What the classes of ofishim.hpp are built on: exceptions, buffers and ownership.
 */
#ifndef OFISHIM_OWNER_HPP
#define OFISHIM_OWNER_HPP

#include <ofishim/ofishim.h>

#include <cstddef>
#include <memory>
#include <ranges>
#include <span>
#include <stdexcept>

namespace ofishim {
inline namespace v1 {

/** A failed call, with the text of ofishim_last_error(). */
class Error : public std::runtime_error {
public:
    /** Takes the calling thread's last message. */
    explicit Error(ofishim_status code) : std::runtime_error(ofishim_last_error()), status_(code) {}
    /** What the call returned. */
    [[nodiscard]] ofishim_status status() const noexcept { return status_; }

private:
    ofishim_status status_;
};

/** A receive whose buffer was too small, and holds the start of the message. */
class Truncated : public Error {
public:
    /** Takes the calling thread's last message. */
    explicit Truncated(const ofishim_envelope &whole)
        : Error(OFISHIM_ERR_TRUNCATED), envelope_(whole)
    {
    }
    /** The message's sender, tag and true length. */
    [[nodiscard]] const ofishim_envelope &envelope() const noexcept { return envelope_; }

private:
    ofishim_envelope envelope_;
};

/** Throws for a failure. Returns false for ::OFISHIM_AGAIN. */
inline bool check(ofishim_status status)
{
    if (status != OFISHIM_OK && status != OFISHIM_AGAIN) throw Error(status);
    return status == OFISHIM_OK;
}

/** An option or result struct: zeros, and its `struct_size`. */
template <class Struct> constexpr Struct sized() noexcept
{
    Struct value{};
    value.struct_size = sizeof value;
    return value;
}

/** A span, array, vector or string of plain values. A list of pieces is not one. */
template <class Range>
concept Plain = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
    std::is_trivially_copyable_v<std::ranges::range_value_t<Range>> &&
    !std::is_same_v<std::ranges::range_value_t<Range>, iovec>;

/** One whose values outlive the call: not a temporary vector or string. */
template <class Range>
concept Lasting = Plain<Range> && std::ranges::borrowed_range<Range>;

/** Where the bytes of @p range are, as one piece of a message. */
template <Lasting Range> iovec piece(Range &&range) noexcept
{
    const std::span bytes = std::as_bytes(std::span(range));
    return {const_cast<std::byte *>(bytes.data()), bytes.size()};
}

/** Owns a handle, and passes it to @p End on destruction. */
template <class Handle, auto End> class Owner {
public:
    /** Takes over @p handle, which may be null. */
    explicit Owner(Handle *handle = nullptr) noexcept : handle_(handle) {}
    /** The handle, for the C functions. */
    [[nodiscard]] Handle *get() const noexcept { return handle_.get(); }
    /** The handle, which the caller now owns. */
    [[nodiscard]] Handle *release() noexcept { return handle_.release(); }
    /** Whether there is a handle. */
    explicit operator bool() const noexcept { return handle_ != nullptr; }

protected:
    /** Owns what a C function leaves in its last parameter. */
    template <class Function, class... Arguments> void make(Function open, Arguments... arguments)
    {
        Handle *handle = nullptr;
        check(open(arguments..., &handle));
        handle_.reset(handle);
    }

private:
    struct Deleter {
        void operator()(Handle *handle) const noexcept { (void)End(handle); }
    };
    std::unique_ptr<Handle, Deleter> handle_;
};

/** @cond */
namespace detail {

template <class Result, class Function, class... Arguments>
Result fetch(Function function, Arguments... arguments)
{
    Result result{};
    if constexpr (requires { result.struct_size; }) result.struct_size = sizeof result;
    check(function(arguments..., &result));
    return result;
}

} // namespace detail
/** @endcond */

} // namespace v1
} // namespace ofishim

#endif
