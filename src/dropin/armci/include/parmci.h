/* The profiling interface, which armci.h declares beside each call. */
#include "armci.h"
