// Says which library it got SYMBOL from, and what it was started with.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef SYMBOL
#define SYMBOL ARMCI_Malloc
#endif
void SYMBOL(void);

int main(int argc, char **argv)
{
    Dl_info place;
    if (dladdr((void *)SYMBOL, &place) == 0) return 1;
    printf("library %s\narguments", place.dli_fname);
    for (int index = 1; index < argc; ++index) printf(" <%s>", argv[index]);
    const char *provider = getenv("OFISHIM_PROVIDER");
    printf("\nprovider %s\n", provider != NULL ? provider : "unset");
    return argc - 1;
}
