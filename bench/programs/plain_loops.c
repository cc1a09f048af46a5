/* The cases as loops inside one process: the floor under any runtime on one host. A copy counts as
 * the faster of a vector loop and memcpy. The buffers are aligned as an ARMCI program's are.
 *
 *   plain_loops [transfers|sizes|widths]
 */
#include "cases.h"
#include "report.h"

#include <string.h>

enum { PAGE = 4096 };

static double *source, *destination;
/* Not a constant, as a runtime's scale is not. */
static volatile double unit_scale = 1.0;

static inline void copy_row(double *restrict to, const double *restrict from, size_t words)
{
    for (size_t i = 0; i < words; i++) to[i] = from[i];
}

static inline void add_row(double *restrict to, const double *restrict from, size_t words,
                           double scale)
{
    for (size_t i = 0; i < words; i++) to[i] += scale * from[i];
}

__attribute__((noinline)) static void with_loops(const void *subject)
{
    const Case *c = subject;
    const size_t width = (size_t)c->width;
    const size_t stride = (size_t)c->stride;
    const size_t end = (size_t)c->rows * stride;
    const double scale = unit_scale;
    if (c->kind == ACC_SCATTER) {
        for (size_t i = 0; i < PIECES; i++) {
            destination[scatter_offset(i)] += scale * source[scatter_offset(i)];
        }
    } else if (c->kind == ACC) {
        for (size_t at = 0; at < end; at += stride) {
            add_row(destination + at, source + at, width, scale);
        }
    } else {
        for (size_t at = 0; at < end; at += stride) copy_row(destination + at, source + at, width);
    }
}

__attribute__((noinline)) static void with_memcpy(const void *subject)
{
    const Case *c = subject;
    const size_t stride = (size_t)c->stride;
    for (size_t at = 0; at < (size_t)c->rows * stride; at += stride) {
        memcpy(destination + at, source + at, (size_t)c->width * WORD);
    }
}

__attribute__((always_inline)) static inline double measure(Step step, const Case *c)
{
    long calls = 0;
    fill_source(c, source);
    clear_destination(c, destination);
    const double seconds = time_step(step, c, c->pace, &calls);
    check_destination(c, destination, calls);
    return seconds;
}

int main(int argc, char **argv)
{
    static CaseList list;
    list_cases(argc > 1 ? argv[1] : "transfers", &list);
    const size_t bytes = ((size_t)list.words * WORD + PAGE - 1) / PAGE * PAGE;
    double *local = malloc(bytes);
    double *array = aligned_alloc(PAGE, bytes);
    require(local != NULL && array != NULL, "its buffers");
    for (const Case *c = list.cases; c < list.cases + list.count; c++) {
        if (c->busy || c->kind == FETCH_ADD) continue;
        source = c->kind == GET ? array : local;
        destination = c->kind == GET ? local : array;
        double seconds = measure(with_loops, c);
        if (c->kind == PUT || c->kind == GET) {
            const double copied = measure(with_memcpy, c);
            if (copied < seconds) seconds = copied;
        }
        report_time(c->name, seconds);
    }
    free(local);
    free(array);
    return 0;
}
