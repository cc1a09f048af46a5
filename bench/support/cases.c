#include "cases.h"

#include "report.h"

#include <stdio.h>
#include <string.h>

enum { SWEPT_ROWS = 128 };

typedef struct {
    const char *name;
    Kind kind;
    int rows, width;
    bool busy;
} Shape;

static const Shape transfers[] = {
    {"put_8B", PUT, 1, 1, false},
    {"get_8B", GET, 1, 1, false},
    {"acc_8B", ACC, 1, 1, false},
    {"fetch_add", FETCH_ADD, 1, 1, false},
    {"put_1MiB", PUT, 1, MIB_WORDS, false},
    {"get_1MiB", GET, 1, MIB_WORDS, false},
    {"acc_1MiB", ACC, 1, MIB_WORDS, false},
    {"put_64x64", PUT, 64, 64, false},
    {"get_64x64", GET, 64, 64, false},
    {"acc_64x64", ACC, 64, 64, false},
    {"put_1000x1", PUT, 1000, 1, false},
    {"get_1000x1", GET, 1000, 1, false},
    {"acc_1000x1", ACC, 1000, 1, false},
    {"put_burst_1000", PUT_BURST, PIECES, 1, false},
    {"acc_scatter_1000", ACC_SCATTER, PIECES, 1, false},
    {"busy_fetch_add", FETCH_ADD, 1, 1, true},
    {"busy_get_64x64", GET, 64, 64, true},
    {"busy_acc_64x64", ACC, 64, 64, true},
};

static const Shape fan_in[] = {
    {"fetch_add", FETCH_ADD, 1, 1, false},
    {"get_64x64", GET, 64, 64, false},
    {"acc_64x64", ACC, 64, 64, false},
    {"acc_1MiB", ACC, 1, MIB_WORDS, false},
};

static void add(CaseList *list, const Case *c)
{
    if (!wanted(c->name)) return;
    require(list->count < MOST_CASES, "room for more cases");
    list->cases[list->count++] = *c;
    if (c->words > list->words) list->words = c->words;
}

static void add_shapes(CaseList *list, const Shape *shapes, size_t count)
{
    for (const Shape *shape = shapes; shape < shapes + count; shape++) {
        Case c = {.kind = shape->kind,
                  .rows = shape->rows,
                  .width = shape->width,
                  .stride = LD,
                  .words = MIB_WORDS,
                  .busy = shape->busy,
                  .pace = {MOST_BATCHES, 0.015}};
        (void)snprintf(c.name, sizeof c.name, "%s", shape->name);
        add(list, &c);
    }
}

/* A long transfer is its own average. */
static int sweep_batches(int words)
{
    if (words < 4 * MIB_WORDS) return 5;
    return words < 16 * MIB_WORDS ? 3 : 1;
}

/* Rows are named by their bytes. Several rows have gaps as wide as themselves, plus a cache line
 * so that they do not all fall into the same cache sets. */
static void add_sweep(CaseList *list, int rows, int most_bytes)
{
    static const char *const names[] = {[PUT] = "put", [GET] = "get", [ACC] = "acc"};
    for (Kind kind = PUT; kind <= ACC; kind++) {
        for (int width = 1; width <= most_bytes / WORD; width *= 2) {
            const int stride = 2 * width + MARGIN_WORDS;
            Case c = {.kind = kind,
                      .rows = rows,
                      .width = width,
                      .stride = stride,
                      .words = (rows - 1) * stride + width + MARGIN_WORDS,
                      .pace = {sweep_batches(rows * width), 0.001}};
            (void)snprintf(c.name, sizeof c.name, "%s_%d", names[kind], width * WORD);
            add(list, &c);
        }
    }
}

void list_cases(const char *set, CaseList *list)
{
    list->count = 0;
    list->words = MIB_WORDS;
    if (strcmp(set, "transfers") == 0) {
        add_shapes(list, transfers, sizeof transfers / sizeof *transfers);
    } else if (strcmp(set, "fan-in") == 0) {
        add_shapes(list, fan_in, sizeof fan_in / sizeof *fan_in);
    } else if (strcmp(set, "sizes") == 0) {
        add_sweep(list, 1, 64 * MIB);
    } else {
        require(strcmp(set, "widths") == 0, "one of transfers, sizes, widths and fan-in");
        add_sweep(list, SWEPT_ROWS, 64 * 1024);
    }
}

void fill_source(const Case *c, double *data)
{
    for (int i = 0; i < c->words; i++) data[i] = i + 1;
}

void clear_destination(const Case *c, double *data)
{
    memset(data, 0, (size_t)c->words * WORD);
}

static bool holds_multiples(const double *data, int begin, int end, double times)
{
    bool right = true;
    for (int i = begin; i < end; i++) right &= data[i] == times * (i + 1);
    return right;
}

void check_destination(const Case *c, const double *data, long calls)
{
    const double times = c->kind == ACC || c->kind == ACC_SCATTER ? (double)calls : 1;
    for (int row = 0; row < c->rows; row++) {
        const int start = row * c->stride;
        const int next = row + 1 < c->rows ? start + c->stride : c->words;
        require_data(holds_multiples(data, start, start + c->width, times), c->name);
        require_data(holds_multiples(data, start + c->width, next, 0), c->name);
    }
}
