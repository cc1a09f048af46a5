/* ofishim and bare libfabric, timed in turns of milliseconds within one job. The machine's speed
 * drifts by more than the difference between them, but hardly within a round.
 */
#pragma once

typedef struct {
    /* Collective. On rank 0 it returns seconds per call. */
    double (*take_turn)(const void *subject, int round);
    const void *subject;
} Side;

/* Collective. Reports the medians of the rounds: NAME, NAME_bare and NAME_ratio. */
void measure_in_turns(const char *name, Side ours, Side bare);
