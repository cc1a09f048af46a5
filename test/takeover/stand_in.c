// For shapes.c, and for processors that we have no MPI for: a drop-in whose answers name the
// function that was reached; with -DMPI, an MPI; with -DHOST, a program that loads shapes.c late.
#include <dlfcn.h>
#include <stddef.h>

#if defined MPI
int PMPI_Init(void)
{
    return 0;
}
#elif defined HOST
int main(int argc, char **argv)
{
    void *library = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL);
    int (*run)(int) = library != NULL ? (int (*)(int))dlsym(library, "run") : NULL;
    return run != NULL ? run(0) : 1;
}
#else
#define ANSWER(name, number)                                                                       \
    int name(void)                                                                                 \
    {                                                                                              \
        return number;                                                                             \
    }
ANSWER(PARMCI_Init, 1)
ANSWER(ARMCI_Init, 1)
ANSWER(PARMCI_Wait, 2)
ANSWER(PARMCI_WaitAll, 3)
ANSWER(PARMCI_WaitProc, 4)
ANSWER(PARMCI_Test, 5)
ANSWER(PARMCI_Get, 6)
ANSWER(PARMCI_Put, 8)
ANSWER(ARMCI_Put, 8)
ANSWER(PARMCI_Fence, 0)
ANSWER(PARMCI_Malloc, 0)
ANSWER(comex_malloc, 0)
ANSWER(ARMCI_Cleanup, 0)

int PARMCI_PutS(int a, int b, int c, int d, int e, int f, int g, int h, int i)
{
    const int digits[] = {a, b, c, d, e, f, g, h, i};
    int number = 0;
    for (size_t place = 0; place < 9; ++place) number = number * 10 + digits[place];
    return number;
}

void ofishim_takeover_copy_world(long *place, size_t size)
{
    *place = (long)size;
}
#endif
