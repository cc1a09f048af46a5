/* What a benchmark program tells the driver, on standard output:
 *
 *   NAME VALUE UNIT    a figure; lower is better
 *   #payload BYTES     user data that went between the ranks, to compare with the link's counters
 *   #KEY TEXT          a note, such as the libfabric in use
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char text[48];
} RowName;

/* Such as "stream_16KiB". */
RowName sized_name(const char *kind, size_t bytes);

/* Whether a row's name contains one of the comma-separated words in BENCH_ROWS, if that is set. */
bool wanted(const char *name);

void report(const char *name, double value, const char *unit);
void report_time(const char *name, double seconds);
void report_payload(double bytes);
void report_note(const char *key, const char *text);
/* Notes the path of the libfabric that this process has mapped, if any. */
void report_libfabric(void);

/* These end the process, and so the job, unless the condition holds. */
void require(bool holds, const char *what);
void require_data(bool right, const char *name);

/* Resident anonymous and shared memory, each shared page divided among its users. */
double resident_bytes(void);
