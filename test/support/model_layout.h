// Random layouts, and plain loops that pack and unpack them.
#pragma once

#include "model_shape.h"

enum { MOST_RUNS = 12 };

struct layout {
    ofishim_layout whole; // It points to `runs`, unless it has more.
    ofishim_run runs[MOST_RUNS];
    size_t base; // From its lowest byte, so offsets may be negative.
    size_t span; // At most ZONE_BYTES.
};

// A size for layouts: `*repeats` times a whole number of units.
size_t draw_layout_bytes(uint64_t *random, size_t unit, size_t *repeats);
// It lists `bytes`, none of them twice, and may use `repeats`.
void draw_layout(uint64_t *random, size_t unit, size_t bytes, size_t repeats, bool contiguous,
                 struct layout *layout);

// `memory` is where the layout's lowest byte lies.
void pack(const struct layout *layout, const unsigned char *memory, unsigned char *packed);
void unpack(const struct layout *layout, const unsigned char *packed, unsigned char *memory);
