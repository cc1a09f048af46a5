// Windows, patterns and plain arithmetic, to check one-sided operations against.
#pragma once

#include "suite.h"

OFISHIM_BEGIN_DECLS

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

enum { TYPE_COUNT = OFISHIM_UINT64 + 1, OP_COUNT = OFISHIM_OP_NONE + 1, LARGEST_ELEMENT = 16 };

// A window over all ranks.
ofishim_window *new_window(struct rank *self, size_t length);
ofishim_window_part part_of(const ofishim_window *window, int rank);
ofishim_info info_of(const ofishim_context *context);
// One of the counters that ofishim_dump() shows.
long counter_of(ofishim_context *context, const char *name);
int next_rank(const struct rank *self);
int previous_rank(const struct rank *self);

int64_t get_word(ofishim_window *window, int rank, uint64_t offset);
void put_word(ofishim_window *window, int rank, uint64_t offset, int64_t value);
// Returns the word's earlier value.
int64_t add_to_word(ofishim_window *window, int rank, uint64_t offset, int64_t operand);

// Collective: makes a window, checks each route to the next rank, and frees it.
void exercise(struct rank *self);

// Zeroed pages of the caller's own, which munmap() frees.
unsigned char *map_memory(size_t length);

// The next of a sequence that `*state` seeds.
uint64_t next_random(uint64_t *state);
// Bytes that differ by seed and by place.
void fill_pattern(void *bytes, size_t length, uint64_t seed);
bool has_pattern(const void *bytes, size_t length, uint64_t seed);
// For bytes that a peer wrote before a barrier of the test's own. ThreadSanitizer cannot see that
// order, so test/harness/races.supp names this function.
bool own_part_has_pattern(ofishim_window *window, size_t length, uint64_t seed);
bool is_filled_with(const void *bytes, size_t length, unsigned char value);

size_t size_of(ofishim_type type);
bool is_integer(ofishim_type type);
bool is_complex(ofishim_type type);
// Any integers, and small binary fractions, whose products are exact.
void fill_elements(void *elements, size_t length, ofishim_type type, uint64_t seed);
// What an accumulate should do. Nothing need be aligned, and a null scale is 1.
void add_elements(void *sums, const void *terms, size_t length, ofishim_type type,
                  const void *scale);
// Likewise with any operator that applies.
void combine_elements(void *elements, const void *operands, size_t length, ofishim_type type,
                      ofishim_op op);

OFISHIM_END_DECLS
