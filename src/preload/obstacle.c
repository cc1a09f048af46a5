#include "preload/obstacle.h"

#include <stdarg.h>
#include <stdio.h>

#define RELINK_CURE                                                                                \
    "use another build of it, or relink it with ofishim; "                                         \
    "`ofishim doctor` on that file prints the flags"

const char relink_cure[] = RELINK_CURE;
const char strip_cure[] = RELINK_CURE "\nOr install its debug file, or have it stripped with "
                                      "`strip -w -K '*ARMCI*' -K '*armci*' -K '*comex*'`";
const char rebuild_with_mpi_cure[] =
    "build ofishim with the program's MPI: ./configure --with-mpi=/path/to/its/mpicc";
const char reinstall_cure[] = "install ofishim again";

bool blocked(struct obstacle *obstacle, const char *cure, const char *cause, ...)
{
    va_list arguments;
    va_start(arguments, cause);
    (void)vsnprintf(obstacle->cause, sizeof obstacle->cause, cause, arguments);
    va_end(arguments);
    obstacle->cure = cure;
    return false;
}
