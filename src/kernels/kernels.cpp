#include "kernels/kernels.hpp"

#include "kernels/lanes.hpp"
#include "kernels/long_double.hpp"

#include <atomic>
#include <type_traits>
#include <utility>

#define OFISHIM_INLINE [[gnu::always_inline]] inline

namespace ofishim {
namespace {

enum class Effect { add, add_scaled, copy_scaled };

// Vectors go by reference: a wide one passed by value would depend on the caller's instruction set.
template <class Vector, class T, size_t... lane>
OFISHIM_INLINE void multiply_complex(Vector &value, const T *scale,
                                     std::index_sequence<lane...> /*lanes*/)
{
    const Vector swapped = {value[lane ^ 1]...};
    const Vector imaginary = {(lane % 2 == 0 ? -scale[1] : scale[1])...};
    value = value * scale[0] + swapped * imaginary;
}

// `parts` is 2 for complex numbers. Integers are unsigned here, so that they wrap.
template <Effect effect, class T, size_t parts> struct Arithmetic {
    static constexpr size_t element = sizeof(T) * parts;
    std::array<T, parts> scale{};

    OFISHIM_INLINE explicit Arithmetic(const void *given)
    {
        if constexpr (effect != Effect::add) std::memcpy(scale.data(), given, element);
    }

    template <size_t bytes> OFISHIM_INLINE void step(std::byte *to, const std::byte *from) const
    {
        typename Lanes<T, bytes>::Vector value;
        std::memcpy(&value, from, bytes);
        if constexpr (effect != Effect::add && parts == 2) {
            multiply_complex(value, scale.data(), std::make_index_sequence<bytes / sizeof(T)>());
        } else if constexpr (effect != Effect::add) {
            value *= scale[0];
        }
        if constexpr (effect != Effect::copy_scaled) {
            decltype(value) present;
            std::memcpy(&present, to, bytes);
            value = present + value;
        }
        std::memcpy(to, &value, bytes);
    }

    // The remainder after whole vectors, in vectors of half the size each time.
    template <size_t bytes>
    OFISHIM_INLINE void tail(std::byte *to, const std::byte *from, size_t width) const
    {
        if constexpr (bytes >= element) {
            const size_t done = width & bytes;
            if (done != 0) step<bytes>(to, from);
            tail<bytes / 2>(to + done, from + done, width);
        }
    }

    template <size_t bytes>
    OFISHIM_INLINE void row(std::byte *to, const std::byte *from, size_t width) const
    {
        size_t at = 0;
        for (; at + 2 * bytes <= width; at += 2 * bytes) {
            step<bytes>(to + at, from + at);
            step<bytes>(to + at + bytes, from + at + bytes);
        }
        if (at != width) tail<bytes>(to + at, from + at, width);
    }
};

// One comparison covers both directions.
OFISHIM_INLINE bool overlap(const void *to, const void *from, size_t length)
{
    return reinterpret_cast<size_t>(to) - reinterpret_cast<size_t>(from) + length < 2 * length;
}

struct Copy {
    static constexpr size_t element = sizeof(uint64_t);
    // From here the C library's string instructions beat a loop.
    static constexpr size_t long_row = 4096;

    OFISHIM_INLINE explicit Copy(const void * /*scale*/) {}

    template <size_t bytes> OFISHIM_INLINE static void step(std::byte *to, const std::byte *from)
    {
        typename Lanes<uint8_t, bytes>::Vector value;
        std::memcpy(&value, from, bytes);
        std::memcpy(to, &value, bytes);
    }

    // All loads come first, so that none waits for a store, and the stores go in address order.
    // Both matter for speed.
    template <size_t bytes>
    OFISHIM_INLINE static void four_steps(std::byte *to, const std::byte *from)
    {
        typename Lanes<uint8_t, bytes>::Vector values[4];
#pragma GCC unroll 4
        for (size_t at = 0; at < 4; ++at) std::memcpy(&values[at], from + at * bytes, bytes);
#pragma GCC unroll 4
        for (size_t at = 0; at < 4; ++at) {
            std::memcpy(to + at * bytes, &values[at], bytes);
            std::atomic_signal_fence(std::memory_order_seq_cst);
        }
    }

    // Copies each row as two vectors, one from each end, which may overlap. The vector size is
    // chosen once for all rows.
    template <size_t bytes>
    OFISHIM_INLINE static void narrow_rows(Places to, Places from, size_t width, size_t count)
    {
        if constexpr (bytes > 1) {
            if (width <= bytes) return narrow_rows<bytes / 2>(to, from, width, count);
        }
        for (size_t row = 0; row < count; ++row) {
            typename Lanes<uint8_t, bytes>::Vector first;
            typename Lanes<uint8_t, bytes>::Vector last;
            const std::byte *source = from[row];
            std::byte *destination = to[row];
            std::memcpy(&first, source, bytes);
            std::memcpy(&last, source + width - bytes, bytes);
            std::memcpy(destination, &first, bytes);
            std::memcpy(destination + width - bytes, &last, bytes);
        }
    }

    // For rows wider than two vectors. The last vectors are aligned to the end of the row, and so
    // may copy some bytes again.
    template <size_t bytes>
    OFISHIM_INLINE static void row(std::byte *to, const std::byte *from, size_t width)
    {
        if (width >= past_string_copies) {
            move_megabytes(to, from, width);
        } else if ((width >= long_row && !stalls_string_copy(to, from, width)) ||
                   overlap(to, from, width)) {
            std::memmove(to, from, width);
        } else if (width < 4 * bytes) {
            for (const size_t at : {size_t{0}, bytes, width - 2 * bytes, width - bytes})
                step<bytes>(to + at, from + at);
        } else {
            for (size_t at = 0; at + 4 * bytes < width; at += 4 * bytes) {
                four_steps<bytes>(to + at, from + at);
            }
            four_steps<bytes>(to + width - 4 * bytes, from + width - 4 * bytes);
        }
    }
};

template <class Work, size_t bytes>
OFISHIM_INLINE void run(Places to, Places from, size_t width, size_t count, const void *scale)
{
    const Work work(scale);
    if (width != Work::element) {
        if constexpr (std::is_same_v<Work, Copy>) {
            // One store each, since programs spin on flags of this size.
            if (width == sizeof(uint32_t)) {
                for (size_t row = 0; row < count; ++row)
                    Copy::step<sizeof(uint32_t)>(to[row], from[row]);
                return;
            }
            if (width <= 2 * bytes) return Copy::narrow_rows<bytes>(to, from, width, count);
        }
        for (size_t row = 0; row < count; ++row)
            work.template row<bytes>(to[row], from[row], width);
        return;
    }
    for (size_t row = 0; row < count; ++row) work.template step<Work::element>(to[row], from[row]);
}

// SSE2 and NEON need no attribute: every x86-64 or AArch64 processor has them.
struct Baseline {
    static constexpr const char *name = "128-bit";
    template <class Work>
    static void kernel(const Places &to, const Places &from, size_t width, size_t count,
                       const void *scale) noexcept
    {
        run<Work, 16>(to, from, width, count, scale);
    }
};

#ifdef __x86_64__
struct Avx2 {
    static constexpr const char *name = "AVX2";
    template <class Work>
    [[gnu::target("avx2")]] static void kernel(const Places &to, const Places &from, size_t width,
                                               size_t count, const void *scale) noexcept
    {
        run<Work, 32>(to, from, width, count, scale);
    }
};

struct Avx512 {
    static constexpr const char *name = "AVX-512";
    template <class Work>
    [[gnu::target("avx512f,avx512dq,avx512bw,avx512vl")]] static void
    kernel(const Places &to, const Places &from, size_t width, size_t count,
           const void *scale) noexcept
    {
        run<Work, 64>(to, from, width, count, scale);
    }
};
#endif

template <Effect effect>
long double apply_to(long double present, long double operand, long double scale)
{
    if (effect != Effect::add) operand *= scale;
    return effect == Effect::copy_scaled ? operand : present + operand;
}

template <class Set, Effect effect> constexpr std::array<Kernel, type_count> by_type()
{
    // Plain sums of complex numbers are sums of their parts.
    constexpr size_t parts = effect == Effect::add ? 1 : 2;
    constexpr Kernel of_8 = Baseline::kernel<Arithmetic<effect, uint8_t, 1>>;
    constexpr Kernel of_16 = Baseline::kernel<Arithmetic<effect, uint16_t, 1>>;
    constexpr Kernel of_32 = Set::template kernel<Arithmetic<effect, uint32_t, 1>>;
    constexpr Kernel of_64 = Set::template kernel<Arithmetic<effect, uint64_t, 1>>;
    std::array<Kernel, type_count> kernels{of_32,
                                           of_64,
                                           Set::template kernel<Arithmetic<effect, float, 1>>,
                                           Set::template kernel<Arithmetic<effect, double, 1>>,
                                           Set::template kernel<Arithmetic<effect, float, parts>>,
                                           Set::template kernel<Arithmetic<effect, double, parts>>,
                                           of_8,
                                           of_16,
                                           of_8,
                                           of_16,
                                           of_32,
                                           of_64};
    kernels[OFISHIM_LONG_DOUBLE] = combine_long_doubles<apply_to<effect>>;
    return kernels;
}

template <class Set>
constexpr Kernels kernels_of{Set::name, Set::template kernel<Copy>, by_type<Set, Effect::add>(),
                             by_type<Set, Effect::add_scaled>(),
                             by_type<Set, Effect::copy_scaled>()};

} // namespace

std::vector<const Kernels *> available_kernels()
{
    std::vector<const Kernels *> sets{&kernels_of<Baseline>};
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2")) sets.push_back(&kernels_of<Avx2>);
    if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vl")) {
        // Processors from before VBMI2 lower their clock for 512-bit work, and gain nothing by it.
        const bool full_speed = __builtin_cpu_supports("avx512vbmi2");
        sets.insert(full_speed ? sets.end() : sets.end() - 1, &kernels_of<Avx512>);
    }
#endif
    return sets;
}

void move_by_vectors(void *to, const void *from, size_t length) noexcept
{
#ifdef __x86_64__
    const Kernel copy =
        __builtin_cpu_supports("avx2") ? Avx2::kernel<Copy> : Baseline::kernel<Copy>;
#else
    const Kernel copy = Baseline::kernel<Copy>;
#endif
    copy(Places::spaced(to, 0), Places::spaced(from, 0), length, 1, nullptr);
}

// On AMD's processors the C library turns to a loop at this length, which on Zen 5 takes up to 1.7
// times as long as the string instruction.
void move_megabytes(void *to, const void *from, size_t length) noexcept
{
#ifdef __x86_64__
    // No earlier processor of AMD's has that extension.
    if (!overlap(to, from, length) && __builtin_cpu_is("amd") &&
        __builtin_cpu_supports("avx512vp2intersect")) {
        asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(length) : : "memory");
        return;
    }
#endif
    std::memmove(to, from, length);
}

} // namespace ofishim
