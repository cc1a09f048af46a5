// The shape of a random transfer, as the library takes it and as a plain list of rows.
#pragma once

#include "data.h"

enum { ZONE_BYTES = 192 * 1024, MOST_ROWS = 2048, MOST_LISTS = 3 };
enum form { CONTIGUOUS, STRIDED, VECTOR, LAYOUT };

struct row {
    size_t local; // From the start of the transfer's bytes, on each side.
    size_t remote;
    size_t length;
};

struct shape {
    enum form form;
    size_t local_span; // Both at most ZONE_BYTES.
    size_t remote_span;
    size_t width;
    size_t level_count;
    ofishim_level levels[OFISHIM_MAX_LEVELS];
    size_t list_count;
    ofishim_pieces lists[MOST_LISTS]; // Without their places, which `rows` has.
    size_t row_count;
    struct row rows[MOST_ROWS];
};

size_t draw_below(uint64_t *random, size_t limit);
// Every length and place is a multiple of `unit`. Rows may be empty, and may overlap on either
// side.
void draw_shape(uint64_t *random, size_t unit, struct shape *shape);
