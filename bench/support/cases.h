/* The transfers that are timed, through ARMCI and as plain loops, and the checks of their data. */
#pragma once

#include "timing.h"

#include <stdbool.h>

enum { MIB = 1 << 20, WORD = sizeof(double), LD = 128, PIECES = 1000, MOST_CASES = 96 };
enum { KIB_WORDS = 1024 / WORD, MIB_WORDS = MIB / WORD, MARGIN_WORDS = 8 };

typedef enum { PUT, GET, ACC, FETCH_ADD, PUT_BURST, ACC_SCATTER } Kind;

/* `rows` rows of `width` doubles, `stride` apart; one row is contiguous. */
typedef struct {
    char name[24];
    Kind kind;
    int rows, width, stride;
    int words; /* The doubles that are filled and checked: the shape, and more around it. */
    bool busy; /* The target computes meanwhile. */
    Pace pace;
} Case;

typedef struct {
    Case cases[MOST_CASES];
    int count;
    int words; /* What a buffer must hold. */
} CaseList;

/* The wanted cases of "transfers", "sizes", "widths" or "fan-in". */
void list_cases(const char *set, CaseList *list);

/* Where a scatter's piece lies, in doubles. 7 is coprime to PIECES: each row once, out of order. */
static inline size_t scatter_offset(size_t piece)
{
    return piece * 7 % PIECES * LD;
}

static inline double case_bytes(const Case *c)
{
    return (double)c->rows * c->width * WORD;
}

void fill_source(const Case *c, double *data);
void clear_destination(const Case *c, double *data);
/* Requires that exactly the shape has changed, as `calls` calls would change it. */
void check_destination(const Case *c, const double *data, long calls);
