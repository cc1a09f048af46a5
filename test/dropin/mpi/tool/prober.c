// Says which of MPI's functions it finds, by a weak symbol and by dlsym, and calls MPI_Finalize if
// it finds that. As a program, it first opens each argument privately and then runs each one's
// probe. With STAND_IN it is a serial solver's MPI instead.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef STAND_IN
int MPI_Init(void *count, void *arguments)
{
    return puts("the stand-in starts") < 0 || count != arguments;
}

int MPI_Finalize(void)
{
    return puts("the stand-in ends") < 0;
}
#else
__attribute__((weak)) int MPI_Init(void *count, void *arguments), MPI_Finalize(void),
    MPI_Finalized(int *flag), MPI_Put_c(void), PMPI_Put(void), mpi_win_get_attr_(void);

static void report(const char *name, const void *weak)
{
    const void *found = dlsym(RTLD_DEFAULT, name);
    const int has_error = dlerror() != NULL;
    const void *global = dlsym(dlopen(NULL, RTLD_LAZY), name);
    printf("%s: weak %d, dlsym %d, error %d, global %d\n", name, weak != NULL, found != NULL,
           has_error, global != NULL);
#ifdef SHOWS_FILES
    Dl_info place;
    if (dladdr(weak, &place) != 0) puts(place.dli_fname);
    if (dladdr(found, &place) != 0) puts(place.dli_fname);
#endif
}

void probe(void)
{
    report("MPI_Finalize", MPI_Finalize);
    report("MPI_Put_c", MPI_Put_c);
    report("PMPI_Put", PMPI_Put);
    report("mpi_win_get_attr_", mpi_win_get_attr_);
    int ended = 0;
    if (MPI_Init != NULL) MPI_Init(NULL, NULL);
    if (MPI_Finalize != NULL) MPI_Finalize();
    if (MPI_Finalized != NULL) MPI_Finalized(&ended);
    printf("MPI has ended: %d\n", ended);
}

int main(int argc, char **argv)
{
    void *modules[argc];
    for (int i = 1; i < argc; i++)
        modules[i] = dlopen(argv[i], RTLD_LAZY | (getenv("DEEP") != NULL ? RTLD_DEEPBIND : 0));
    for (int i = 1; i < argc; i++) ((void (*)(void))dlsym(modules[i], "probe"))();
    if (argc == 1) probe();
}
#endif
