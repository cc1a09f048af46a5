// The operators other than the sum, in the 128-bit vectors that every processor has.
#include "kernels/kernels.hpp"
#include "kernels/lanes.hpp"
#include "kernels/long_double.hpp"

#include <type_traits>

namespace ofishim {
namespace {

template <ofishim_op op, class Vector> Vector combine(Vector present, Vector operand)
{
    const Vector zero{};
    const Vector one = zero + 1;
    if constexpr (op == OFISHIM_OP_PRODUCT) return present * operand;
    if constexpr (op == OFISHIM_OP_MIN) return operand < present ? operand : present;
    if constexpr (op == OFISHIM_OP_MAX) return operand > present ? operand : present;
    if constexpr (op == OFISHIM_OP_LOGICAL_AND)
        return ((present != 0) & (operand != 0)) ? one : zero;
    if constexpr (op == OFISHIM_OP_LOGICAL_OR) return (present | operand) != 0 ? one : zero;
    if constexpr (op == OFISHIM_OP_LOGICAL_XOR)
        return ((present != 0) ^ (operand != 0)) ? one : zero;
    if constexpr (op == OFISHIM_OP_BIT_AND) return present & operand;
    if constexpr (op == OFISHIM_OP_BIT_OR) return present | operand;
    if constexpr (op == OFISHIM_OP_BIT_XOR) return present ^ operand;
}

// Returns where it stopped: less than one vector before `width`.
template <ofishim_op op, class Vector>
size_t combine_from(size_t at, std::byte *to, const std::byte *from, size_t width)
{
    for (; at + sizeof(Vector) <= width; at += sizeof(Vector))
        store(to + at, combine<op>(load<Vector>(to + at), load<Vector>(from + at)));
    return at;
}

template <ofishim_op op, class T>
void reduce(const Places &to, const Places &from, size_t width, size_t count,
            const void * /*scale*/) noexcept
{
    for (size_t row = 0; row < count; ++row) {
        const size_t done =
            combine_from<op, typename Lanes<T, 16>::Vector>(0, to[row], from[row], width);
        combine_from<op, typename Lanes<T, sizeof(T)>::Vector>(done, to[row], from[row], width);
    }
}

template <class T>
void multiply_complex(const Places &to, const Places &from, size_t width, size_t count,
                      const void * /*scale*/) noexcept
{
    using Complex = std::array<T, 2>;
    for (size_t row = 0; row < count; ++row) {
        for (size_t at = 0; at < width; at += sizeof(Complex)) {
            const auto [a, b] = load<Complex>(to[row] + at);
            const auto [c, d] = load<Complex>(from[row] + at);
            store(to[row] + at, Complex{a * c - b * d, a * d + b * c});
        }
    }
}

template <ofishim_op op, class Value, class Index>
void locate(const Places &to, const Places &from, size_t width, size_t count,
            const void * /*scale*/) noexcept
{
    constexpr size_t size = sizeof(Value) + sizeof(Index);
    for (size_t row = 0; row < count; ++row) {
        std::byte *present = to[row];
        for (const std::byte *operand = from[row], *end = operand + width; operand != end;
             operand += size, present += size) {
            const auto old = load<Value>(present);
            const auto given = load<Value>(operand);
            const auto index = load<Index>(operand + sizeof given);
            if (op == OFISHIM_OP_MIN ? given < old : given > old) {
                std::memcpy(present, operand, size);
            } else if (given == old && index < load<Index>(present + sizeof old)) {
                store(present + sizeof old, index);
            }
        }
    }
}

template <ofishim_op op>
long double combine_unscaled(long double present, long double operand, long double /*scale*/)
{
    return combine<op>(present, operand);
}

void keep(const Places & /*to*/, const Places & /*from*/, size_t /*width*/, size_t /*count*/,
          const void * /*scale*/) noexcept
{
}

// Only an order depends on the sign. The rest share the unsigned kernel, in which integers wrap.
template <ofishim_op op, class Signed>
constexpr Kernel of_signed =
    reduce<op, std::conditional_t<op == OFISHIM_OP_MIN || op == OFISHIM_OP_MAX, Signed,
                                  std::make_unsigned_t<Signed>>>;

template <ofishim_op op> constexpr std::array<Kernel, type_count> by_type()
{
    std::array<Kernel, type_count> kernels{};
    kernels[OFISHIM_INT8] = of_signed<op, int8_t>;
    kernels[OFISHIM_INT16] = of_signed<op, int16_t>;
    kernels[OFISHIM_INT32] = of_signed<op, int32_t>;
    kernels[OFISHIM_INT64] = of_signed<op, int64_t>;
    kernels[OFISHIM_UINT8] = reduce<op, uint8_t>;
    kernels[OFISHIM_UINT16] = reduce<op, uint16_t>;
    kernels[OFISHIM_UINT32] = reduce<op, uint32_t>;
    kernels[OFISHIM_UINT64] = reduce<op, uint64_t>;
    if constexpr (applies(op, OFISHIM_FLOAT)) {
        kernels[OFISHIM_FLOAT] = reduce<op, float>;
        kernels[OFISHIM_DOUBLE] = reduce<op, double>;
        kernels[OFISHIM_LONG_DOUBLE] = combine_long_doubles<combine_unscaled<op>>;
    }
    if constexpr (applies(op, OFISHIM_PAIR_INT32_INT32)) {
        kernels[OFISHIM_PAIR_INT32_INT32] = locate<op, int32_t, int32_t>;
        kernels[OFISHIM_PAIR_FLOAT_INT32] = locate<op, float, int32_t>;
        kernels[OFISHIM_PAIR_FLOAT_FLOAT] = locate<op, float, float>;
        kernels[OFISHIM_PAIR_DOUBLE_DOUBLE] = locate<op, double, double>;
        kernels[OFISHIM_PAIR_DOUBLE_INT32] = locate<op, double, int32_t>;
        kernels[OFISHIM_PAIR_INT64_INT32] = locate<op, int64_t, int32_t>;
    }
    if constexpr (op == OFISHIM_OP_PRODUCT) {
        kernels[OFISHIM_COMPLEX_FLOAT] = multiply_complex<float>;
        kernels[OFISHIM_COMPLEX_DOUBLE] = multiply_complex<double>;
    }
    return kernels;
}

constexpr std::array from_product{
    by_type<OFISHIM_OP_PRODUCT>(),    by_type<OFISHIM_OP_MIN>(),
    by_type<OFISHIM_OP_MAX>(),        by_type<OFISHIM_OP_LOGICAL_AND>(),
    by_type<OFISHIM_OP_LOGICAL_OR>(), by_type<OFISHIM_OP_LOGICAL_XOR>(),
    by_type<OFISHIM_OP_BIT_AND>(),    by_type<OFISHIM_OP_BIT_OR>(),
    by_type<OFISHIM_OP_BIT_XOR>()};

} // namespace

Kernel portable_reducer(ofishim_op op, ofishim_type type) noexcept
{
    return op == OFISHIM_OP_NONE ? keep : from_product[op - OFISHIM_OP_PRODUCT][type];
}

} // namespace ofishim
