// opener LIBRARY: loads a build of client.c, and runs it.
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    int (*run)(int) = library != NULL ? (int (*)(int))dlsym(library, "run") : NULL;
    return run != NULL ? run(0) : 2;
}
