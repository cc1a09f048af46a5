cmake_minimum_required(VERSION 3.13)
project(client C)

find_package(ofishim 2 QUIET)
if(ofishim_FOUND)
  message(FATAL_ERROR "another major version was accepted")
endif()
find_package(ofishim 1.0 REQUIRED)

foreach(target ofishim archive static)
  add_executable(by-${target} client.c)
  target_link_libraries(by-${target} ofishim::${target})
endforeach()
foreach(target fabric fabric-static)
  add_executable(by-${target} ../loader/offers.c)
  target_link_libraries(by-${target} ofishim::${target})
endforeach()
# A libfabric whose headers come before ours, as any that is not the system's does.
file(WRITE "${CMAKE_BINARY_DIR}/own/rdma/fabric.h" "#pragma once
#include <stdint.h>
#define FI_VERSION(major, minor) (major << 16 | minor)
#define FI_MAJOR_VERSION 2
#define FI_MINOR_VERSION 5
")
file(WRITE "${CMAKE_BINARY_DIR}/record.c" "extern unsigned ofishim_fabric_headers;
int main(void) { return ofishim_fabric_headers != (2 << 16 | 5); }
")
add_executable(own-headers "${CMAKE_BINARY_DIR}/record.c")
target_include_directories(own-headers PRIVATE "${CMAKE_BINARY_DIR}/own")
target_link_libraries(own-headers ofishim::fabric)
separate_arguments(FABRIC_LIBS)
target_link_libraries(by-static ${FABRIC_LIBS})
target_link_libraries(by-fabric-static ${FABRIC_LIBS})
