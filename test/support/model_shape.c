#include "model_shape.h"

size_t draw_below(uint64_t *random, size_t limit)
{
    return next_random(random) % limit;
}

// From 0 to `most`, with each order of magnitude about as likely as the next.
static size_t draw_size(uint64_t *random, size_t most)
{
    if (most == 0 || draw_below(random, 64) == 0) return 0;
    const size_t bits = 64 - (size_t)__builtin_clzl(most);
    const size_t limit = (size_t)1 << draw_below(random, bits + 1);
    return 1 + draw_below(random, limit < most ? limit : most);
}

// How far apart to repeat `span` bytes: adjacent, overlapping or with a gap.
static size_t draw_stride(uint64_t *random, size_t span, size_t unit)
{
    switch (draw_below(random, 8)) {
    case 0: return draw_below(random, span / unit + 1) * unit;
    case 1:
    case 2: return span;
    default: return span + draw_size(random, 64) * unit;
    }
}

static void draw_levels(uint64_t *random, size_t unit, size_t room, struct shape *shape)
{
    const size_t wanted = draw_size(random, OFISHIM_MAX_LEVELS);
    while (shape->level_count < wanted) {
        ofishim_level level = {0, draw_stride(random, shape->local_span, unit),
                               draw_stride(random, shape->remote_span, unit)};
        const size_t inner = shape->row_count;
        level.count = draw_size(random, wanted > 2 ? 4 : MOST_ROWS);
        while (level.count > 1 &&
               (inner * level.count > MOST_ROWS || inner * level.count * shape->width > room ||
                shape->local_span + (level.count - 1) * level.local_stride > room ||
                shape->remote_span + (level.count - 1) * level.remote_stride > room)) {
            level.count /= 2;
        }
        shape->levels[shape->level_count++] = level;
        shape->row_count = inner * level.count;
        for (size_t i = inner; i < shape->row_count; i++) {
            const struct row below = shape->rows[i - inner];
            shape->rows[i] = (struct row){below.local + level.local_stride,
                                          below.remote + level.remote_stride, below.length};
        }
        if (level.count == 0) continue;
        shape->local_span += (level.count - 1) * level.local_stride;
        shape->remote_span += (level.count - 1) * level.remote_stride;
    }
}

static void draw_pieces(uint64_t *random, size_t unit, size_t room, struct shape *shape)
{
    shape->local_span = shape->remote_span = room;
    shape->list_count = draw_size(random, MOST_LISTS);
    shape->row_count = 0;
    for (size_t list = 0; list < shape->list_count; list++) {
        const size_t length = draw_size(random, room / unit) * unit;
        const size_t fit = room / (length + 1) + 1;
        const size_t share = MOST_ROWS / MOST_LISTS;
        const size_t count = draw_size(random, fit < share ? fit : share);
        shape->lists[list] = (ofishim_pieces){NULL, NULL, count, length};
        const size_t places = (room - length) / unit + 1;
        for (size_t i = 0; i < count; i++) {
            struct row *row = &shape->rows[shape->row_count++];
            row->local = draw_below(random, places) * unit;
            row->remote = draw_below(random, places) * unit;
            row->length = length;
        }
    }
}

void draw_shape(uint64_t *random, size_t unit, struct shape *shape)
{
    static const size_t rooms[] = {64, 64, 256, 256, 1024, 4096, 4096, 32768};
    const size_t room = draw_below(random, 12) == 0 ? (size_t)ZONE_BYTES
                                                    : rooms[draw_below(random, COUNT_OF(rooms))];
    shape->form = (enum form)draw_below(random, 3);
    shape->level_count = shape->list_count = 0;
    shape->width = draw_size(random, room / unit) * unit;
    if (shape->form == CONTIGUOUS && draw_below(random, 2) == 0) {
        shape->width = draw_below(random, room / unit + 1) * unit;
    }
    shape->local_span = shape->remote_span = shape->width;
    shape->rows[0] = (struct row){0, 0, shape->width};
    shape->row_count = 1;
    if (shape->form == STRIDED) draw_levels(random, unit, room, shape);
    if (shape->form == VECTOR) draw_pieces(random, unit, room, shape);
}
