#include "dropin/libfabric/archive.h"

#include "dropin/libfabric/absent.h"

#include <pthread.h>
#include <stdio.h>

// Those of the program, whose sources replace this definition by way of our rdma/fabric.h. It is
// not const, so that the compiler does not assume this value.
__attribute__((weak)) uint32_t ofishim_fabric_headers = OFISHIM_FI_HEADER_VERSION;

static const ofishim_fi_table *table;

static void load(void)
{
    if (ofishim_load(ofishim_fabric_headers, NULL, &table) == OFISHIM_OK) return;
    (void)fprintf(stderr, "ofishim: error: %s\n", ofishim_last_error());
    table = &ofishim_absent_libfabric;
}

const ofishim_fi_table *ofishim_fabric_table(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return table;
}
