#include "model_layout.h"

#include <string.h>

size_t draw_layout_bytes(uint64_t *random, size_t unit, size_t *repeats)
{
    static const size_t rooms[] = {64, 64, 256, 256, 1024, 4096};
    // Gaps can double the span of a run, and again that of a repeat.
    const size_t room =
        draw_below(random, 16) == 0 ? ZONE_BYTES / 4 : rooms[draw_below(random, COUNT_OF(rooms))];
    *repeats = 1 + draw_below(random, 4);
    return draw_below(random, room / *repeats / unit + 1) * unit * *repeats;
}

static size_t draw_gap(uint64_t *random, size_t unit, size_t most)
{
    return draw_below(random, 3) == 0 ? 0 : draw_below(random, most / unit + 1) * unit;
}

// Fills the runs of one repeat, and returns their span.
static size_t draw_runs(uint64_t *random, size_t unit, size_t bytes, struct layout *layout)
{
    const size_t wanted = draw_below(random, 2) == 0 ? 1 : 1 + draw_below(random, MOST_RUNS);
    size_t span = 0;
    for (size_t i = 0; i < wanted; i++) {
        const size_t units = bytes / unit;
        const size_t share = i + 1 == wanted ? units : draw_below(random, units / 2 + 1);
        size_t count = 1 + draw_below(random, draw_below(random, 4) == 0 ? share + 1 : 8);
        while (share % count != 0) count--;
        const size_t length = share / count * unit;
        const size_t stride = length + draw_gap(random, unit, length);
        const bool backwards = draw_below(random, 5) == 0;
        layout->runs[i] =
            (ofishim_run){(int64_t)(span + (backwards ? (count - 1) * stride : 0)), length, count,
                          backwards ? -(int64_t)stride : (int64_t)stride};
        span += count * stride;
        bytes -= count * length;
    }
    const ofishim_run first = layout->runs[0];
    const size_t other = draw_below(random, wanted);
    layout->runs[0] = layout->runs[other];
    layout->runs[other] = first;
    layout->whole.run_count = wanted;
    return span;
}

void draw_layout(uint64_t *random, size_t unit, size_t bytes, size_t repeats, bool contiguous,
                 struct layout *layout)
{
    layout->whole = (ofishim_layout){layout->runs, 1, 1, 0};
    layout->runs[0] = (ofishim_run){0, bytes, 1, 0};
    layout->base = 0;
    layout->span = bytes;
    if (contiguous) return;

    if (draw_below(random, 2) == 0) repeats = 1;
    const size_t span = draw_runs(random, unit, bytes / repeats, layout);
    const size_t extent = span + draw_gap(random, unit, span);
    const bool backwards = draw_below(random, 5) == 0;
    layout->whole.repeats = repeats;
    layout->whole.extent = backwards ? -(int64_t)extent : (int64_t)extent;
    layout->span = (repeats - 1) * extent + span;
    layout->base = draw_gap(random, unit, layout->span);
    const size_t first_repeat = backwards ? (repeats - 1) * extent : 0;
    for (size_t i = 0; i < layout->whole.run_count; i++) {
        layout->runs[i].offset += (int64_t)first_repeat - (int64_t)layout->base;
    }
}

static void copy(const struct layout *layout, unsigned char *memory, unsigned char *packed,
                 bool packs)
{
    for (size_t repeat = 0; repeat < layout->whole.repeats; repeat++) {
        for (size_t i = 0; i < layout->whole.run_count; i++) {
            const ofishim_run run = layout->whole.runs[i];
            for (size_t block = 0; block < run.count; block++, packed += run.length) {
                const int64_t at = (int64_t)layout->base + (int64_t)repeat * layout->whole.extent +
                                   run.offset + (int64_t)block * run.stride;
                memcpy(packs ? packed : memory + at, packs ? memory + at : packed, run.length);
            }
        }
    }
}

void pack(const struct layout *layout, const unsigned char *memory, unsigned char *packed)
{
    copy(layout, (unsigned char *)memory, packed, true);
}

void unpack(const struct layout *layout, const unsigned char *packed, unsigned char *memory)
{
    copy(layout, memory, (unsigned char *)packed, false);
}
