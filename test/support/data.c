#include "data.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

ofishim_window *new_window(struct rank *self, size_t length)
{
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_allocate(self->context, NULL, length, NULL, &window));
    return window;
}

ofishim_window_part part_of(const ofishim_window *window, int rank)
{
    ofishim_window_part part = {.struct_size = sizeof part};
    assert_ok(ofishim_window_get_part(window, rank, &part));
    return part;
}

ofishim_info info_of(const ofishim_context *context)
{
    ofishim_info info = {.struct_size = sizeof info};
    assert_ok(ofishim_get_info(context, &info));
    return info;
}

long counter_of(ofishim_context *context, const char *name)
{
    static char text[1 << 16];
    size_t length = 0;
    assert_ok(ofishim_dump(context, OFISHIM_FORMAT_JSON, text, sizeof text, &length));
    const char *found = strstr(text, name);
    assert_non_null(found);
    return strtol(strchr(found, ':') + 1, NULL, 10);
}

int next_rank(const struct rank *self)
{
    return (self->rank + 1) % self->size;
}

int previous_rank(const struct rank *self)
{
    return (self->rank + self->size - 1) % self->size;
}

int64_t get_word(ofishim_window *window, int rank, uint64_t offset)
{
    int64_t value = -1;
    assert_ok(ofishim_get(window, rank, offset, &value, sizeof value, NULL));
    return value;
}

void put_word(ofishim_window *window, int rank, uint64_t offset, int64_t value)
{
    assert_ok(ofishim_put(window, rank, offset, &value, sizeof value, NULL));
}

int64_t add_to_word(ofishim_window *window, int rank, uint64_t offset, int64_t operand)
{
    int64_t previous = -1;
    assert_ok(ofishim_fetch_add(window, rank, offset, OFISHIM_INT64, operand, &previous, NULL));
    return previous;
}

void exercise(struct rank *self)
{
    static unsigned char buffer[100000];
    ofishim_window *window = new_window(self, 8 + sizeof buffer);
    fill_pattern(buffer, sizeof buffer, 1);
    assert_ok(ofishim_put(window, next_rank(self), 8, buffer, sizeof buffer, NULL));
    memset(buffer, 0, sizeof buffer);
    assert_ok(ofishim_get(window, next_rank(self), 8, buffer, sizeof buffer, NULL));
    assert_true(has_pattern(buffer, sizeof buffer, 1));
    add_to_word(window, 0, 0, 1);
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(get_word(window, 0, 0), self->size);
    assert_ok(ofishim_window_free(window));
}

unsigned char *map_memory(size_t length)
{
    void *memory = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(memory != MAP_FAILED);
    return memory;
}

uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15U; // SplitMix64.
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

void fill_pattern(void *bytes, size_t length, uint64_t seed)
{
    size_t at = 0;
    uint64_t word = next_random(&seed);
    for (; at + sizeof word <= length; at += sizeof word, word = next_random(&seed)) {
        memcpy((char *)bytes + at, &word, sizeof word);
    }
    if (at < length) memcpy((char *)bytes + at, &word, length - at);
}

bool has_pattern(const void *bytes, size_t length, uint64_t seed)
{
    for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
        const uint64_t word = next_random(&seed);
        const size_t step = length - at < sizeof word ? length - at : sizeof word;
        if (memcmp((const char *)bytes + at, &word, step) == 0) continue;
        print_error("# the pattern breaks near byte %zu of %zu\n", at, length);
        return false;
    }
    return true;
}

bool own_part_has_pattern(ofishim_window *window, size_t length, uint64_t seed)
{
    return has_pattern(ofishim_window_base(window), length, seed);
}

bool is_filled_with(const void *bytes, size_t length, unsigned char value)
{
    const unsigned char *first = bytes;
    return length == 0 || (*first == value && memcmp(first, first + 1, length - 1) == 0);
}

size_t size_of(ofishim_type type)
{
    static const size_t sizes[TYPE_COUNT] = {4, 8, 4, 8, 8, 16, 1, 2, 1, 2, 4, 8};
    return sizes[type];
}

bool is_integer(ofishim_type type)
{
    return type != OFISHIM_FLOAT && type != OFISHIM_DOUBLE && !is_complex(type);
}

bool is_complex(ofishim_type type)
{
    return type == OFISHIM_COMPLEX_FLOAT || type == OFISHIM_COMPLEX_DOUBLE;
}

static size_t parts_in(ofishim_type type)
{
    return is_complex(type) ? 2 : 1;
}

static double load_real(const char *place, size_t size)
{
    float narrow = 0;
    double wide = 0;
    memcpy(size == sizeof narrow ? (void *)&narrow : (void *)&wide, place, size);
    return size == sizeof narrow ? narrow : wide;
}

static void store_real(char *place, size_t size, double value)
{
    const float narrow = (float)value;
    memcpy(place, size == sizeof narrow ? (const void *)&narrow : (const void *)&value, size);
}

void fill_elements(void *elements, size_t length, ofishim_type type, uint64_t seed)
{
    if (is_integer(type)) {
        fill_pattern(elements, length, seed);
        return;
    }
    const size_t size = size_of(type) / parts_in(type);
    for (size_t at = 0; at < length; at += size) {
        // Never zero, whose sign would depend on the order of evaluation.
        store_real((char *)elements + at, size, ((double)(next_random(&seed) % 64) - 31.5) / 4);
    }
}

// `term` is already scaled. Signed values are extended, so that they compare as int64_t.
static uint64_t combine_integers(uint64_t present, uint64_t term, ofishim_op op, bool is_signed)
{
    const bool less = is_signed ? (int64_t)term < (int64_t)present : term < present;
    switch (op) {
    case OFISHIM_OP_SUM: return present + term;
    case OFISHIM_OP_PRODUCT: return present * term;
    case OFISHIM_OP_MIN: return less ? term : present;
    case OFISHIM_OP_MAX: return less ? present : term;
    case OFISHIM_OP_LOGICAL_AND: return present != 0 && term != 0;
    case OFISHIM_OP_LOGICAL_OR: return present != 0 || term != 0;
    case OFISHIM_OP_LOGICAL_XOR: return (present != 0) != (term != 0);
    case OFISHIM_OP_BIT_AND: return present & term;
    case OFISHIM_OP_BIT_OR: return present | term;
    default: return present ^ term;
    }
}

#define COMBINE_AS(type)                                                                           \
    for (size_t at = 0; at < length; at += sizeof(type)) {                                         \
        type present = 0;                                                                          \
        type term = 0;                                                                             \
        type factor = 1;                                                                           \
        if (scale != NULL) memcpy(&factor, scale, sizeof factor);                                  \
        memcpy(&present, elements + at, sizeof present);                                           \
        memcpy(&term, terms + at, sizeof term);                                                    \
        present = (type)combine_integers((uint64_t)present, (uint64_t)factor * (uint64_t)term, op, \
                                         (type)-1 < 1);                                            \
        memcpy(elements + at, &present, sizeof present);                                           \
    }

// NOLINTNEXTLINE(readability-function-cognitive-complexity): one loop for each type.
static void update_integers(char *elements, const char *terms, size_t length, ofishim_type type,
                            ofishim_op op, const void *scale)
{
    switch (type) {
    case OFISHIM_INT8: COMBINE_AS(int8_t) break;
    case OFISHIM_INT16: COMBINE_AS(int16_t) break;
    case OFISHIM_INT32: COMBINE_AS(int32_t) break;
    case OFISHIM_INT64: COMBINE_AS(int64_t) break;
    case OFISHIM_UINT8: COMBINE_AS(uint8_t) break;
    case OFISHIM_UINT16: COMBINE_AS(uint16_t) break;
    case OFISHIM_UINT32: COMBINE_AS(uint32_t) break;
    default: COMBINE_AS(uint64_t)
    }
}

static void add_reals(char *sums, const char *terms, size_t length, ofishim_type type,
                      const char *scale)
{
    const size_t parts = parts_in(type);
    const size_t size = size_of(type) / parts;
    const double real = scale != NULL ? load_real(scale, size) : 1;
    const double imaginary = scale != NULL && parts == 2 ? load_real(scale + size, size) : 0;
    for (size_t at = 0; at < length; at += parts * size) {
        const double x = load_real(terms + at, size);
        const double y = parts == 2 ? load_real(terms + at + size, size) : 0;
        const double product[] = {real * x - imaginary * y, real * y + imaginary * x};
        for (size_t part = 0; part < parts; part++) {
            char *sum = sums + at + part * size;
            store_real(sum, size, load_real(sum, size) + product[part]);
        }
    }
}

void add_elements(void *sums, const void *terms, size_t length, ofishim_type type,
                  const void *scale)
{
    if (is_integer(type)) {
        update_integers(sums, terms, length, type, OFISHIM_OP_SUM, scale);
    } else {
        add_reals(sums, terms, length, type, scale);
    }
}

static double rounded(double value, size_t size)
{
    return size == sizeof(float) ? (float)value : value;
}

// By a product, minimum or maximum.
static void update_reals(char *elements, const char *operands, size_t length, ofishim_type type,
                         ofishim_op op)
{
    const size_t size = size_of(type) / parts_in(type);
    for (size_t at = 0; at < length; at += size_of(type)) {
        const double a = load_real(elements + at, size);
        const double c = load_real(operands + at, size);
        if (is_complex(type)) {
            const double b = load_real(elements + at + size, size);
            const double d = load_real(operands + at + size, size);
            store_real(elements + at, size, rounded(a * c, size) - rounded(b * d, size));
            store_real(elements + at + size, size, rounded(a * d, size) + rounded(b * c, size));
        } else if (op == OFISHIM_OP_PRODUCT) {
            store_real(elements + at, size, a * c);
        } else if (op == OFISHIM_OP_MIN ? c < a : c > a) {
            store_real(elements + at, size, c);
        }
    }
}

void combine_elements(void *elements, const void *operands, size_t length, ofishim_type type,
                      ofishim_op op)
{
    if (op == OFISHIM_OP_NONE) return;
    if (op == OFISHIM_OP_REPLACE) {
        memcpy(elements, operands, length);
    } else if (op == OFISHIM_OP_SUM) {
        add_elements(elements, operands, length, type, NULL);
    } else if (is_integer(type)) {
        update_integers(elements, operands, length, type, op, NULL);
    } else {
        update_reals(elements, operands, length, type, op);
    }
}
