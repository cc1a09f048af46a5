/*
 * ARMCI-MPI installs the results of its configure script under this name. These are the ones that
 * a program may test, and they hold on every Linux that ofishim builds on. The names of the package
 * are left out, since they would clash with those in the program's own config.h.
 */
#ifndef OFISHIM_ARMCICONF_H
#define OFISHIM_ARMCICONF_H

/* Transfers complete while their target computes. */
#define ENABLE_PROGRESS 1
/* Each ARMCI_X that has a PARMCI_X is a weak symbol. */
#define USE_WEAK_SYMBOLS 1

#define STDC_HEADERS 1
#define HAVE_DLFCN_H 1
#define HAVE_ERRNO_H 1
#define HAVE_INTTYPES_H 1
#define HAVE_STDINT_H 1
#define HAVE_STDIO_H 1
#define HAVE_STDLIB_H 1
#define HAVE_STRING_H 1
#define HAVE_STRINGS_H 1
#define HAVE_SYS_STAT_H 1
#define HAVE_SYS_TIME_H 1
#define HAVE_SYS_TYPES_H 1
#define HAVE_TIME_H 1
#define HAVE_UNISTD_H 1

#define HAVE_NANOSLEEP 1
#define HAVE_PTHREADS 1
#define HAVE_USLEEP 1

#define HAVE_MACRO_VA_ARGS 1
#define HAVE_PRAGMA_WEAK 1

#endif
