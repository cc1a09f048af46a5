#include "report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_BYTES = 4352 };

RowName sized_name(const char *kind, size_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB"};
    int unit = 0;
    for (; unit < 2 && bytes % 1024 == 0; unit++) bytes /= 1024;
    RowName name;
    (void)snprintf(name.text, sizeof name.text, "%s_%zu%s", kind, bytes, units[unit]);
    return name;
}

bool wanted(const char *name)
{
    const char *word = getenv("BENCH_ROWS");
    if (word == NULL || *word == '\0') return true;
    for (word += strspn(word, ","); *word != '\0'; word += strspn(word, ",")) {
        const size_t length = strcspn(word, ",");
        if (memmem(name, strlen(name), word, length) != NULL) return true;
        word += length;
    }
    return false;
}

/* Each line is flushed, so that a job which hangs later still delivers it. */
void report(const char *name, double value, const char *unit)
{
    printf("%-22s %14.4f %s\n", name, value, unit);
    (void)fflush(stdout);
}

void report_time(const char *name, double seconds)
{
    report(name, seconds * 1e6, "us");
}

void report_payload(double bytes)
{
    printf("#payload %.0f\n", bytes);
    (void)fflush(stdout);
}

void report_note(const char *key, const char *text)
{
    printf("#%s %s\n", key, text);
    (void)fflush(stdout);
}

void report_libfabric(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    require(maps != NULL, "a readable /proc/self/maps");
    char line[LINE_BYTES];
    while (fgets(line, sizeof line, maps) != NULL) {
        if (strstr(line, "/libfabric.so") == NULL) continue;
        line[strcspn(line, "\n")] = '\0';
        report_note("libfabric", strchr(line, '/'));
        break;
    }
    (void)fclose(maps);
}

void require(bool holds, const char *what)
{
    if (holds) return;
    (void)fprintf(stderr, "error: this program needs %s\n", what);
    _Exit(EXIT_FAILURE);
}

void require_data(bool right, const char *name)
{
    if (right) return;
    (void)fprintf(stderr, "%s: wrong data\n", name);
    _Exit(EXIT_FAILURE);
}

double resident_bytes(void)
{
    FILE *totals = fopen("/proc/self/smaps_rollup", "re");
    require(totals != NULL, "a readable /proc/self/smaps_rollup");
    double kibibytes = 0;
    char line[LINE_BYTES];
    while (fgets(line, sizeof line, totals) != NULL) {
        if (strstr(line, "Pss_Anon:") == line || strstr(line, "Pss_Shmem:") == line) {
            kibibytes += strtod(strchr(line, ':') + 1, NULL);
        }
    }
    (void)fclose(totals);
    require(kibibytes > 0, "Pss_Anon in /proc/self/smaps_rollup (Linux 5.3)");
    return kibibytes * 1024;
}
