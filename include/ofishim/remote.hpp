/**
 * @file
 * The one-sided operations of ofishim.hpp.
 */
#ifndef OFISHIM_REMOTE_HPP
#define OFISHIM_REMOTE_HPP

#include <ofishim/owner.hpp>

#include <bit>
#include <complex>
#include <vector>

namespace ofishim {
inline namespace v1 {

/** A number for which there is an ::ofishim_type. */
template <class Value>
concept Element =
    (std::is_integral_v<Value> && sizeof(Value) <= 8) || std::is_same_v<Value, float> ||
    std::is_same_v<Value, double> || std::is_same_v<Value, long double> ||
    std::is_same_v<Value, std::complex<float>> || std::is_same_v<Value, std::complex<double>>;

/** The ::ofishim_type of @p Value. */
template <Element Value>
inline constexpr ofishim_type type_of = [] {
    constexpr ofishim_type integers[2][4] = {
        {OFISHIM_UINT8, OFISHIM_UINT16, OFISHIM_UINT32, OFISHIM_UINT64},
        {OFISHIM_INT8, OFISHIM_INT16, OFISHIM_INT32, OFISHIM_INT64}};
    if constexpr (std::is_integral_v<Value>) {
        return integers[std::is_signed_v<Value> ? 1 : 0][std::countr_zero(sizeof(Value))];
    } else if constexpr (std::is_same_v<Value, long double>) {
        return OFISHIM_LONG_DOUBLE;
    } else if constexpr (std::is_floating_point_v<Value>) {
        return sizeof(Value) == 4 ? OFISHIM_FLOAT : OFISHIM_DOUBLE;
    } else {
        return sizeof(Value) == 8 ? OFISHIM_COMPLEX_FLOAT : OFISHIM_COMPLEX_DOUBLE;
    }
}();

/** One-sided operations on a window. Put and get are write and read: `get()` is the handle. */
template <class Base> class Remote : public Base {
public:
    using Base::Base;
    /** ofishim_put(), which blocks. */
    template <Plain Range> void write(int rank, uint64_t offset, const Range &source) const
    {
        write(rank, offset, source, nullptr);
    }
    /** ofishim_put(). */
    template <Lasting Range>
    void write(int rank, uint64_t offset, Range &&source, ofishim_ticket *ticket) const
    {
        const iovec bytes = piece(source);
        check(ofishim_put(this->get(), rank, offset, bytes.iov_base, bytes.iov_len, ticket));
    }
    /** ofishim_get(). */
    template <Lasting Range>
    void read(int rank, uint64_t offset, Range &&destination,
              ofishim_ticket *ticket = nullptr) const
    {
        const std::span bytes = std::as_writable_bytes(std::span(destination));
        check(ofishim_get(this->get(), rank, offset, bytes.data(), bytes.size(), ticket));
    }
    /** ofishim_accumulate(), unscaled, which blocks. */
    template <Plain Range>
    void accumulate(int rank, uint64_t offset, const Range &source, ofishim_type type) const
    {
        accumulate(rank, offset, source, type, nullptr);
    }
    /** ofishim_accumulate(), unscaled. */
    template <Lasting Range>
    void accumulate(int rank, uint64_t offset, Range &&source, ofishim_type type,
                    ofishim_ticket *ticket) const
    {
        const iovec bytes = piece(source);
        check(ofishim_accumulate(this->get(), rank, offset, bytes.iov_base, bytes.iov_len, type,
                                 nullptr, ticket));
    }
    /** ofishim_fetch_add() on a 64-bit word. */
    [[nodiscard]] int64_t fetch_add(int rank, uint64_t offset, int64_t operand) const
    {
        int64_t previous = 0;
        check(ofishim_fetch_add(this->get(), rank, offset, OFISHIM_INT64, operand, &previous,
                                nullptr));
        return previous;
    }

    /** ofishim_put() of one number, which blocks. Since 1.1, like all that follows. */
    template <Element Value> void write(int rank, uint64_t offset, Value value) const
    {
        check(ofishim_put(this->get(), rank, offset, &value, sizeof value, nullptr));
    }
    /** ofishim_get() of one number. */
    template <Element Value> [[nodiscard]] Value read(int rank, uint64_t offset) const
    {
        Value value{};
        check(ofishim_get(this->get(), rank, offset, &value, sizeof value, nullptr));
        return value;
    }
    /** ofishim_accumulate_op(), which blocks. */
    template <Plain Range>
    void accumulate(int rank, uint64_t offset, const Range &source, ofishim_op op) const
    {
        const iovec bytes = piece(source);
        check(ofishim_accumulate_op(this->get(), rank, offset, bytes.iov_base, bytes.iov_len,
                                    type_of<std::ranges::range_value_t<Range>>, op, nullptr));
    }
    /** ofishim_get_accumulate(), which gives the earlier values. */
    template <Plain Range>
    [[nodiscard]] auto get_accumulate(int rank, uint64_t offset, const Range &source,
                                      ofishim_op op) const
    {
        using Value = std::ranges::range_value_t<Range>;
        const iovec bytes = piece(source);
        std::vector<Value> previous(std::ranges::size(source));
        check(ofishim_get_accumulate(this->get(), rank, offset, bytes.iov_base, previous.data(),
                                     bytes.iov_len, type_of<Value>, op, nullptr));
        return previous;
    }
    /** ofishim_fetch_op(). */
    template <Element Value>
    [[nodiscard]] Value fetch_op(int rank, uint64_t offset, Value operand, ofishim_op op) const
    {
        check(ofishim_fetch_op(this->get(), rank, offset, &operand, &operand, type_of<Value>, op,
                               nullptr));
        return operand;
    }
    /** Replaces the element with @p operand, and gives its earlier value. */
    template <Element Value>
    // NOLINTNEXTLINE(bugprone-exception-escape): this is the atomic, not std::swap.
    [[nodiscard]] Value swap(int rank, uint64_t offset, Value operand) const
    {
        return fetch_op(rank, offset, operand, OFISHIM_OP_REPLACE);
    }
    /** ofishim_compare_swap_typed(), which gives the earlier value. */
    template <Element Value>
    [[nodiscard]] Value compare_swap(int rank, uint64_t offset, Value expected, Value operand) const
    {
        Value previous{};
        check(ofishim_compare_swap_typed(this->get(), rank, offset, &expected, &operand, &previous,
                                         type_of<Value>, nullptr));
        return previous;
    }
    /** ofishim_put_layout(). */
    void write(int rank, uint64_t offset, const ofishim_layout &remote, const void *source,
               const ofishim_layout &local, ofishim_ticket *ticket = nullptr) const
    {
        check(ofishim_put_layout(this->get(), rank, offset, &remote, source, &local, ticket));
    }
    /** ofishim_get_layout(). */
    void read(int rank, uint64_t offset, const ofishim_layout &remote, void *destination,
              const ofishim_layout &local, ofishim_ticket *ticket = nullptr) const
    {
        check(ofishim_get_layout(this->get(), rank, offset, &remote, destination, &local, ticket));
    }
    /** ofishim_put_signal(), which blocks. */
    template <Plain Range>
    void write_signal(int rank, uint64_t offset, const Range &source, uint64_t signal_offset,
                      uint64_t value, ofishim_op op = OFISHIM_OP_REPLACE) const
    {
        const iovec bytes = piece(source);
        check(ofishim_put_signal(this->get(), rank, offset, bytes.iov_base, bytes.iov_len,
                                 signal_offset, value, op, nullptr));
    }
    /** ofishim_flush_rank(). */
    void flush_rank(int rank) const { check(ofishim_flush_rank(this->get(), rank)); }
    /** ofishim_flush_local(). */
    void flush_local(int rank = OFISHIM_ALL_RANKS) const
    {
        check(ofishim_flush_local(this->get(), rank));
    }
    /** ofishim_fence(). */
    void fence(int rank = OFISHIM_ALL_RANKS) const { check(ofishim_fence(this->get(), rank)); }
};

} // namespace v1
} // namespace ofishim

#endif
