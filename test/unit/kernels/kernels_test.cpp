// Every set of kernels that this processor runs, against plain loops; and shapes.
#include "kernels/kernels.hpp"
#include "kernels/shape.hpp"

#include <atomic>
#include <chrono>
#include <complex>
#include <random>
#include <thread>

#include "support/unit.h"

namespace {

using namespace ofishim;
using Bytes = std::vector<std::byte>;

constexpr size_t rows = 3;
constexpr size_t widest = 272; // Past two of the widest vectors, with every size of tail.
constexpr size_t stride = widest + 19;

template <class T> Bytes random_rows(unsigned seed, size_t skew)
{
    std::mt19937 random(seed);
    Bytes bytes(rows * stride + skew);
    for (size_t row = 0; row < rows; ++row) {
        for (size_t at = 0; at < widest; at += sizeof(T)) {
            store(&bytes[skew + row * stride + at], static_cast<T>(random()) / T{7});
        }
    }
    return bytes;
}

template <class T, size_t parts> void check_arithmetic(ofishim_type type)
{
    using Element = std::array<T, parts>;
    const std::array<T, 2> scale{static_cast<T>(4e9) / 3, 5};
    const Bytes source = random_rows<T>(1, 1);
    const auto check = [&](Kernel kernel, bool scaled, bool added) {
        for (size_t width = sizeof(Element); width <= widest; width += sizeof(Element)) {
            Bytes actual = random_rows<T>(2, 3);
            Bytes expected = actual;
            for (size_t index = 0; index < rows * (width / sizeof(Element)); ++index) {
                const size_t at = index % rows * stride + index / rows * sizeof(Element);
                auto value = load<Element>(&source[1 + at]);
                if constexpr (parts == 2) {
                    if (scaled) {
                        value = {value[0] * scale[0] - value[1] * scale[1],
                                 value[1] * scale[0] + value[0] * scale[1]};
                    }
                } else if (scaled) {
                    value[0] *= scale[0];
                }
                const auto present = load<Element>(&expected[3 + at]);
                for (size_t part = 0; added && part < parts; ++part) value[part] += present[part];
                store(&expected[3 + at], value);
            }
            kernel(Places::spaced(&actual[3], stride), Places::spaced(&source[1], stride), width,
                   rows, scale.data());
            assert_memory_equal(actual.data(), expected.data(), actual.size());
        }
    };
    for (const Kernels *kernels : available_kernels()) {
        check(kernels->add[type], false, true);
        check(kernels->add_scaled[type], true, true);
        check(kernels->copy_scaled[type], true, false);
    }
}

void arithmetic_gives_the_bits_of_a_plain_loop(void ** /*state*/)
{
    check_arithmetic<uint64_t, 1>(OFISHIM_INT64);
    check_arithmetic<uint32_t, 1>(OFISHIM_INT32);
    check_arithmetic<uint64_t, 1>(OFISHIM_UINT64);
    check_arithmetic<uint32_t, 1>(OFISHIM_UINT32);
    check_arithmetic<float, 1>(OFISHIM_FLOAT);
    check_arithmetic<double, 1>(OFISHIM_DOUBLE);
    check_arithmetic<float, 2>(OFISHIM_COMPLEX_FLOAT);
    check_arithmetic<double, 2>(OFISHIM_COMPLEX_DOUBLE);
}

template <class T> T plainly(ofishim_op op, T present, T operand)
{
    if (op == OFISHIM_OP_REPLACE) return operand;
    if (op == OFISHIM_OP_NONE) return present;
    if constexpr (std::is_arithmetic_v<T>) {
        if (op == OFISHIM_OP_MIN) return std::min(present, operand);
        if (op == OFISHIM_OP_MAX) return std::max(present, operand);
    }
    if constexpr (std::is_integral_v<T>) {
        const auto a = static_cast<uint64_t>(+present);
        const auto b = static_cast<uint64_t>(+operand);
        switch (op) {
        case OFISHIM_OP_SUM: return static_cast<T>(a + b);
        case OFISHIM_OP_PRODUCT: return static_cast<T>(a * b);
        case OFISHIM_OP_LOGICAL_AND: return a != 0 && b != 0;
        case OFISHIM_OP_LOGICAL_OR: return a != 0 || b != 0;
        case OFISHIM_OP_LOGICAL_XOR: return (a != 0) != (b != 0);
        case OFISHIM_OP_BIT_AND: return static_cast<T>(a & b);
        case OFISHIM_OP_BIT_OR: return static_cast<T>(a | b);
        default: return static_cast<T>(a ^ b);
        }
    } else {
        return op == OFISHIM_OP_SUM ? present + operand : present * operand;
    }
}

template <class T> void check_operators(ofishim_type type, size_t expected_count)
{
    std::mt19937_64 random(type);
    const auto draw = [&]() -> T {
        if (random() % 4 == 0) return T{};
        const auto small = [&] { return static_cast<float>(random() % 64) - 31.5F; };
        if constexpr (std::is_integral_v<T>)
            return static_cast<T>(random());
        else if constexpr (std::is_floating_point_v<T>)
            return small();
        else
            return T(small(), small());
    };
    assert_int_equal(size_of(type), sizeof(T));
    size_t checked = 0;
    for (unsigned number = 0; number < op_count; ++number) {
        const auto op = static_cast<ofishim_op>(number);
        if (!applies(op, type)) continue;
        ++checked;
        for (size_t count = 1; count <= 35; ++count) {
            std::vector<T> source(2 * count);
            std::vector<T> actual(2 * count + 2);
            std::ranges::generate(source, draw);
            std::ranges::generate(actual, draw);
            std::vector<T> expected = actual;
            for (size_t at = 0; at < source.size(); ++at)
                expected[at + at / count] = plainly(op, actual[at + at / count], source[at]);
            available_kernels().back()->reducer(op, type)(
                Places::spaced(actual.data(), (count + 1) * sizeof(T)),
                Places::spaced(source.data(), count * sizeof(T)), count * sizeof(T), 2, nullptr);
            assert_true(actual == expected);
        }
    }
    assert_int_equal(checked, expected_count);
}

void every_operator_gives_the_result_of_a_plain_loop(void ** /*state*/)
{
    check_operators<int8_t>(OFISHIM_INT8, 12);
    check_operators<int16_t>(OFISHIM_INT16, 12);
    check_operators<int32_t>(OFISHIM_INT32, 12);
    check_operators<int64_t>(OFISHIM_INT64, 12);
    check_operators<uint8_t>(OFISHIM_UINT8, 12);
    check_operators<uint16_t>(OFISHIM_UINT16, 12);
    check_operators<uint32_t>(OFISHIM_UINT32, 12);
    check_operators<uint64_t>(OFISHIM_UINT64, 12);
    check_operators<float>(OFISHIM_FLOAT, 6);
    check_operators<double>(OFISHIM_DOUBLE, 6);
    check_operators<std::complex<float>>(OFISHIM_COMPLEX_FLOAT, 4);
    check_operators<std::complex<double>>(OFISHIM_COMPLEX_DOUBLE, 4);
}

void copies_of_every_width_touch_nothing_else(void ** /*state*/)
{
    Bytes source(9000);
    for (size_t at = 0; at < source.size(); ++at) source[at] = static_cast<std::byte>(at % 251 + 1);
    for (const Kernels *kernels : available_kernels()) {
        for (size_t width = 1; width <= 4200; ++width) {
            Bytes actual(source.size());
            Bytes expected(source.size());
            const std::array<uint64_t, 2> offsets{4500, 7};
            for (size_t row = 0; row < 2; ++row)
                std::memcpy(&expected[offsets[row]], &source[row * 5], width);
            kernels->copy(
                Places::table(offsets.data(), 8, reinterpret_cast<uint64_t>(actual.data())),
                Places::spaced(source.data(), 5), width, 2, nullptr);
            assert_true(actual == expected);
        }
    }
}

void a_copied_row_may_overlap_its_source(void ** /*state*/)
{
    const Bytes original = random_rows<uint64_t>(3, 0);
    for (const Kernels *kernels : available_kernels()) {
        for (size_t width = 1; width <= 200; ++width) {
            for (size_t to = 0; to <= 400; ++to) {
                Bytes actual = original;
                Bytes expected = actual;
                std::memmove(&expected[to], &expected[200], width);
                kernels->copy(Places::spaced(&actual[to], 0), Places::spaced(&actual[200], 0),
                              width, 1, nullptr);
                assert_true(actual == expected);
            }
        }
    }
}

void megabytes_may_touch_or_overlap_their_source(void ** /*state*/)
{
    constexpr size_t length = past_string_copies + 5;
    constexpr size_t from = length + 64;
    Bytes original(3 * from);
    for (size_t at = 0; at < original.size(); ++at)
        original[at] = static_cast<std::byte>(at * at >> 7);
    for (const size_t to : {size_t{0}, from - length, from - length + 1, from - 1, from, from + 1,
                            from + length - 1, from + length}) {
        Bytes expected = original;
        Bytes moved = original;
        Bytes copied = original;
        std::memmove(&expected[to], &expected[from], length);
        move_bytes(&moved[to], &moved[from], length);
        available_kernels().back()->copy(Places::spaced(&copied[to], 0),
                                         Places::spaced(&copied[from], 0), length, 1, nullptr);
        assert_true(moved == expected && copied == expected);
    }
}

void long_moves_are_right_at_every_distance_within_a_page(void ** /*state*/)
{
    Bytes original(size_t{1} << 15);
    for (size_t at = 0; at < original.size(); ++at)
        original[at] = static_cast<std::byte>(at * at >> 3);
    for (const size_t length : {size_t{2049}, size_t{4096}, size_t{9001}}) {
        for (const size_t page : {size_t{0}, size_t{3}, size_t{4}, size_t{5}}) {
            for (size_t gap = 0; gap <= 33; ++gap) {
                Bytes actual = original;
                Bytes expected = original;
                const size_t from = size_t{3} * 4096;
                const size_t to = page * 4096 + gap;
                std::memmove(&expected[to], &expected[from], length);
                move_bytes(&actual[to], &actual[from], length);
                assert_true(actual == expected);
                assert_int_equal(stalls_string_copy(&actual[to], &actual[from], length),
                                 gap != 0 && gap < 32);
            }
        }
    }
}

void levels_that_continue_each_other_are_joined(void ** /*state*/)
{
    const std::array<ofishim_level, 3> dense{{{4, 16, 16}, {1, 999, 7}, {2, 64, 64}}};
    const Shape joined(16, dense.data(), dense.size());
    assert_true(joined.contiguous());
    assert_int_equal(joined.width(), 128);

    const std::array<ofishim_level, 2> nested{{{4, 32, 48}, {5, 128, 192}}};
    size_t blocks = 0;
    std::array<std::byte, 640> local{};
    const Shape shape(16, nested.data(), nested.size());
    Block block = shape.first_block(local.data(), 0);
    Shape::Position position{};
    do {
        assert_int_equal(block.rows, 20);
        ++blocks;
    } while (shape.advance(block, position));
    assert_int_equal(blocks, 1);
    assert_int_equal(shape.remote_extent(), 19 * 48 + 16);
    assert_true(shape.rows_apart());

    const ofishim_level overlapping{2, 16, 8};
    assert_false(Shape(16, &overlapping, 1).rows_apart());
}

void overflowing_shapes_are_refused(void ** /*state*/)
{
    const ofishim_level negative{static_cast<size_t>(-2), 8, 8};
    assert_fails(Shape(8, &negative, 1), OFISHIM_ERR_ARGUMENT, "-2 rows");
    const ofishim_level far{3, 8, SIZE_MAX / 2};
    assert_fails(Shape(8, &far, 1), OFISHIM_ERR_ARGUMENT, "overflowing");
    assert_fails(Shape(8, &far, 9), OFISHIM_ERR_ARGUMENT, "9 stride levels");
}

void slices_cover_a_block_once_and_in_order(void ** /*state*/)
{
    Bytes local(4000);
    for (const size_t limit : {192U, 250U, 336U, 700U, 5000U}) {
        std::vector<uint64_t> seen;
        for (Slicer slicer({local.data(), 0, 500, 1000, 336, 7}); slicer.remaining() != 0;) {
            const Block slice = slicer.next(limit);
            assert_in_range(slice.bytes(), 1, limit);
            assert_int_equal(slice.width % 16, 0);
            assert_int_equal(slice.local - local.data(),
                             slice.remote / 1000 * 500 + slice.remote % 1000);
            for (size_t byte = 0; byte < slice.bytes(); ++byte) {
                seen.push_back(slice.remote + byte / slice.width * 1000 + byte % slice.width);
            }
        }
        assert_int_equal(seen.size(), 7 * 336);
        for (size_t byte = 0; byte < seen.size(); ++byte) {
            assert_int_equal(seen[byte], byte / 336 * 1000 + byte % 336);
        }
    }
}

// Programs spin on such words as flags. A tear shows only while both threads have a core.
template <class Word> void an_aligned_word_is_copied_whole(void **)
{
    for (const Kernels *kernels : available_kernels()) {
        std::atomic<Word> flag = 0;
        std::atomic<bool> done = false;
        std::thread writer([&] {
            for (Word value = 0; !done; value = ~value) {
                kernels->copy(Places::spaced(&flag, 0), Places::spaced(&value, 0), sizeof value, 1,
                              nullptr);
            }
        });
        size_t torn = 0;
        const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(300);
        for (size_t look = 1; look % 4096 != 0 || std::chrono::steady_clock::now() < end; ++look) {
            const Word seen = flag.load(std::memory_order_relaxed);
            torn += seen != 0 && seen != ~Word{0};
        }
        done = true;
        writer.join();
        assert_int_equal(torn, 0);
    }
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_gives_the_bits_of_a_plain_loop),
        cmocka_unit_test(every_operator_gives_the_result_of_a_plain_loop),
        cmocka_unit_test(copies_of_every_width_touch_nothing_else),
        cmocka_unit_test(a_copied_row_may_overlap_its_source),
        cmocka_unit_test(long_moves_are_right_at_every_distance_within_a_page),
        cmocka_unit_test(megabytes_may_touch_or_overlap_their_source),
        cmocka_unit_test(an_aligned_word_is_copied_whole<uint32_t>),
        cmocka_unit_test(an_aligned_word_is_copied_whole<uint64_t>),
        cmocka_unit_test(levels_that_continue_each_other_are_joined),
        cmocka_unit_test(overflowing_shapes_are_refused),
        cmocka_unit_test(slices_cover_a_block_once_and_in_order),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests_name("kernels", tests, nullptr, nullptr);
}
