#include "turns.h"

#include "report.h"
#include "timing.h"

#include <mpi.h>
#include <stdio.h>

enum { ROUNDS = 21 };

void measure_in_turns(const char *name, Side ours, Side bare)
{
    const Side sides[] = {ours, bare};
    double seconds[2][ROUNDS + 1]; /* The first warms up. */
    double ratios[ROUNDS + 1];
    for (int round = 0; round <= ROUNDS; round++) {
        for (int turn = 0; turn < 2; turn++) {
            const int side = (round + turn) % 2; /* Neither always goes first. */
            seconds[side][round] = sides[side].take_turn(sides[side].subject, round);
        }
        ratios[round] = seconds[0][round] / seconds[1][round];
    }
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank != 0) return;
    char row[64];
    report_time(name, median(seconds[0] + 1, ROUNDS));
    (void)snprintf(row, sizeof row, "%s_bare", name);
    report_time(row, median(seconds[1] + 1, ROUNDS));
    (void)snprintf(row, sizeof row, "%s_ratio", name);
    report(row, median(ratios + 1, ROUNDS), "x");
}
