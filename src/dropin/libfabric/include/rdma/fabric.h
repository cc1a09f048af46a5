/* libfabric's own header, and a record of its release, by which libofishim-fabric.a gives the
 * program structs of the size that it was compiled for. */
#ifndef OFISHIM_FABRIC_HEADERS_H
#define OFISHIM_FABRIC_HEADERS_H
#pragma GCC system_header

#include_next <rdma/fabric.h>

#ifdef __cplusplus
extern "C" {
#endif
__attribute__((weak, visibility("hidden"))) uint32_t ofishim_fabric_headers =
    FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION);
#ifdef __cplusplus
}
#endif

#endif
