// Loads a plug-in late, as Open MPI loads its components, and runs its main():
//     opener PLUG-IN
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *plugin = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    if (plugin == NULL) return 2;
    int (*run)(int, char **) = NULL;
    *(void **)&run = dlsym(plugin, "main");
    return run(1, argv + 1);
}
