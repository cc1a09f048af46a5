// A preloaded library that says when the MPI's own waits first give ofishim a turn.
#include <stdatomic.h>
#include <stdio.h>

int ofishim_assist(void *context);

int ofishim_assist(void *context)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&said)) puts("the MPI gave a turn");
    (void)context;
    return 0; // The progress thread serves in its place.
}
