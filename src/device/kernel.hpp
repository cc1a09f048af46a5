// The one kernel that moves and combines rows on a device, as the work of one of its threads. It
// gives the same bits as the loops in src/kernels. After a change, run `make ptx`.
#pragma once

#include <ofishim/rma.h>

namespace ofishim::device {

// Rows of one width, at addresses that the device can reach.
struct Move {
    uint64_t to;
    uint64_t from;
    uint64_t to_stride;
    uint64_t from_stride;
    uint64_t width;
    uint64_t rows;
};

// What happens to each element at `to`.
struct Work {
    enum Kind : uint32_t {
        copy,
        combine,
        add_scaled,  // `constant` is the scale.
        compare_swap // It is replaced if it equals `constant`.
    };
    Kind kind = copy;
    uint32_t op = OFISHIM_OP_REPLACE;
    uint32_t type = OFISHIM_UINT8;
    uint32_t unit = 16; // What a thread takes at a time: an element, or an aligned run of a copy.
    uint64_t constant[2] = {};
    uint64_t previous_at = 0; // Unless 0, the old element goes this far after its operand.
};

struct Launch {
    Work work;
    Move first;
    const Move *moves; // All of them, the first too.
    uint64_t count;
};

// Threads share out a row's units along x, the rows along y, and the moves along z.
struct Grid {
    uint32_t x;
    uint32_t y;
    uint32_t z;
};

namespace kernel {

template <class T> T read(uint64_t address)
{
    if (address % sizeof(T) == 0) return *reinterpret_cast<const T *>(address);
    uint64_t bits = 0;
    for (unsigned byte = 0; byte < sizeof(T); ++byte)
        bits |= uint64_t{*reinterpret_cast<const uint8_t *>(address + byte)} << 8 * byte;
    return static_cast<T>(bits);
}

template <class T> void write(uint64_t address, T bits)
{
    if (address % sizeof(T) == 0) {
        *reinterpret_cast<T *>(address) = bits;
        return;
    }
    for (unsigned byte = 0; byte < sizeof(T); ++byte)
        *reinterpret_cast<uint8_t *>(address + byte) = static_cast<uint8_t>(bits >> 8 * byte);
}

inline uint64_t read_word(uint64_t address, unsigned size)
{
    if (size == 8) return read<uint64_t>(address);
    if (size == 4) return read<uint32_t>(address);
    return size == 2 ? read<uint16_t>(address) : read<uint8_t>(address);
}

inline void write_word(uint64_t address, unsigned size, uint64_t bits)
{
    if (size == 8) return write(address, bits);
    if (size == 4) return write(address, static_cast<uint32_t>(bits));
    if (size == 2) return write(address, static_cast<uint16_t>(bits));
    write(address, static_cast<uint8_t>(bits));
}

// An element's bytes: only double complex numbers and some pairs have more than `low`.
struct alignas(16) Bits {
    uint64_t low;
    uint64_t high;
};

inline Bits read_element(uint64_t address, unsigned size)
{
    return {read_word(address, size < 8 ? size : 8),
            size > 8 ? read_word(address + 8, size - 8) : 0};
}

inline void write_element(uint64_t address, unsigned size, Bits bits)
{
    write_word(address, size < 8 ? size : 8, bits.low);
    if (size > 8) write_word(address + 8, size - 8, bits.high);
}

inline uint64_t combine_integers(const Work &work, uint64_t present, uint64_t operand)
{
    const bool is_signed = work.type <= OFISHIM_INT16;
    // With the sign flipped, signed numbers have the order of unsigned ones.
    const uint64_t sign = is_signed ? uint64_t{1} << (8 * work.unit - 1) : 0;
    switch (work.op) {
    case OFISHIM_OP_PRODUCT: return present * operand;
    case OFISHIM_OP_MIN: return (operand ^ sign) < (present ^ sign) ? operand : present;
    case OFISHIM_OP_MAX: return (operand ^ sign) > (present ^ sign) ? operand : present;
    case OFISHIM_OP_LOGICAL_AND: return present != 0 && operand != 0 ? 1 : 0;
    case OFISHIM_OP_LOGICAL_OR: return (present | operand) != 0 ? 1 : 0;
    case OFISHIM_OP_LOGICAL_XOR: return (present != 0) != (operand != 0) ? 1 : 0;
    case OFISHIM_OP_BIT_AND: return present & operand;
    case OFISHIM_OP_BIT_OR: return present | operand;
    case OFISHIM_OP_BIT_XOR: return present ^ operand;
    default:
        return present + (work.kind == Work::add_scaled ? operand * work.constant[0] : operand);
    }
}

// The imaginary part of a real number is never looked at.
template <class Real> struct Number {
    Real real;
    Real imaginary;
};

template <class Real> Number<Real> number_in(Bits bits)
{
    Number<Real> number;
    __builtin_memcpy(&number, &bits, sizeof number);
    return number;
}

template <class Real> Number<Real> multiply(Number<Real> one, Number<Real> other, bool complex)
{
    if (!complex) return {one.real * other.real, 0};
    return {one.real * other.real - one.imaginary * other.imaginary,
            one.real * other.imaginary + one.imaginary * other.real};
}

template <class Real> Bits combine_reals(const Work &work, Bits present, Bits operand)
{
    const bool complex = work.unit > sizeof(Real);
    Number<Real> result = number_in<Real>(present);
    Number<Real> term = number_in<Real>(operand);
    if (work.op == OFISHIM_OP_MIN) return term.real < result.real ? operand : present;
    if (work.op == OFISHIM_OP_MAX) return term.real > result.real ? operand : present;
    if (work.op == OFISHIM_OP_PRODUCT) {
        result = multiply(result, term, complex);
    } else {
        if (work.kind == Work::add_scaled)
            term = multiply(term, number_in<Real>({work.constant[0], work.constant[1]}), complex);
        result = {result.real + term.real, result.imaginary + term.imaginary};
    }
    __builtin_memcpy(&present, &result, sizeof result);
    return present;
}

template <class Value, class Index> Bits locate(const Work &work, Bits present, Bits operand)
{
    struct Pair {
        Value value;
        Index index;
    } old, given;
    __builtin_memcpy(&old, &present, sizeof old);
    __builtin_memcpy(&given, &operand, sizeof given);
    if (work.op == OFISHIM_OP_MIN ? given.value < old.value : given.value > old.value)
        return operand;
    if (given.value == old.value && given.index < old.index) old.index = given.index;
    __builtin_memcpy(&present, &old, sizeof old);
    return present;
}

inline Bits combine_pairs(const Work &work, Bits present, Bits operand)
{
    switch (work.type) {
    case OFISHIM_PAIR_INT32_INT32: return locate<int32_t, int32_t>(work, present, operand);
    case OFISHIM_PAIR_FLOAT_INT32: return locate<float, int32_t>(work, present, operand);
    case OFISHIM_PAIR_FLOAT_FLOAT: return locate<float, float>(work, present, operand);
    case OFISHIM_PAIR_DOUBLE_DOUBLE: return locate<double, double>(work, present, operand);
    case OFISHIM_PAIR_DOUBLE_INT32: return locate<double, int32_t>(work, present, operand);
    default: return locate<int64_t, int32_t>(work, present, operand);
    }
}

inline void update_element(const Work &work, uint64_t to, uint64_t from)
{
    const Bits present = read_element(to, work.unit);
    if (work.previous_at != 0) write_element(from + work.previous_at, work.unit, present);
    if (work.op == OFISHIM_OP_NONE) return;
    if (work.kind == Work::compare_swap && present.low != work.constant[0]) return;
    Bits result = read_element(from, work.unit);
    if (work.op == OFISHIM_OP_REPLACE) return write_element(to, work.unit, result);
    if (work.type >= OFISHIM_PAIR_INT32_INT32) {
        result = combine_pairs(work, present, result);
    } else if (work.type == OFISHIM_DOUBLE || work.type == OFISHIM_COMPLEX_DOUBLE) {
        result = combine_reals<double>(work, present, result);
    } else if (work.type == OFISHIM_FLOAT || work.type == OFISHIM_COMPLEX_FLOAT) {
        result = combine_reals<float>(work, present, result);
    } else {
        result.low = combine_integers(work, present.low, result.low);
    }
    write_element(to, work.unit, result);
}

template <class Word> void copy_words(uint64_t to, uint64_t from, uint64_t length)
{
    for (uint64_t at = 0; at < length; at += sizeof(Word))
        *reinterpret_cast<Word *>(to + at) = *reinterpret_cast<const Word *>(from + at);
}

inline void copy_run(uint64_t to, uint64_t from, uint64_t length)
{
    const uint64_t bits = to | from | length;
    if (bits % 16 == 0) return copy_words<Bits>(to, from, 16);
    if (bits % 8 == 0) return copy_words<uint64_t>(to, from, length);
    if (bits % 4 == 0) return copy_words<uint32_t>(to, from, length);
    copy_words<uint8_t>(to, from, length);
}

// A unit belongs to a thread by its address. So where there is one thread along y and z, rows that
// overlap are written in order without any barrier. `threads` is a power of two.
inline void do_row(const Work &work, uint64_t to, uint64_t from, uint64_t width, uint32_t thread,
                   uint32_t threads)
{
    const uint64_t place = work.unit == 12 ? to / 12 : to >> __builtin_ctz(work.unit);
    const uint64_t first = ((thread - place) & (threads - 1)) * work.unit;
    const uint64_t step = uint64_t{threads} * work.unit;
    if (work.kind != Work::copy) {
        for (uint64_t at = first; at < width; at += step) update_element(work, to + at, from + at);
        return;
    }
    const uint64_t skew = to & (work.unit - 1);
    for (uint64_t at = first; at < skew + width; at += step) {
        const uint64_t start = at < skew ? 0 : at - skew;
        const uint64_t end = at + work.unit - skew;
        copy_run(to + start, from + start, (end < width ? end : width) - start);
    }
}

inline void run_thread(const Launch &launch, Grid thread, Grid threads)
{
    for (uint64_t index = thread.z; index < launch.count; index += threads.z) {
        // The table is in host memory, and most launches need not go there.
        Move move = launch.first;
        if (index != 0) move = launch.moves[index];
        for (uint64_t row = thread.y; row < move.rows; row += threads.y) {
            do_row(launch.work, move.to + row * move.to_stride, move.from + row * move.from_stride,
                   move.width, thread.x, threads.x);
        }
    }
}

} // namespace kernel
} // namespace ofishim::device
