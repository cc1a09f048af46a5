// What a program with data on a GPU does, through the driver that TEST_CUDA_DRIVER names: the fake
// one, or a real one. The first call loads and starts it, so make that in a rank.
#pragma once

#include <stdbool.h>
#include <stddef.h>

int gpu_count(void);
bool gpu_is_fake(void);
// A counter of the fake, and its injected failure.
long gpu_fake_count(const char *name);
void gpu_fake_fail_call(long number);

// In the primary context of device `number` modulo their count. None leaves a context current.
unsigned char *gpu_allocate(int number, size_t length);
unsigned char *gpu_allocate_managed(size_t length);
void gpu_free(void *memory);
// On the default stream, between any kinds of memory. It returns when the bytes are there.
void gpu_copy(void *to, const void *from, size_t length);

// Makes a context of the program's own current, and allocates in it.
unsigned char *gpu_allocate_in_new_context(size_t length);
void *gpu_current_context(void);
void gpu_pop_context(void);

// Addresses for that many pieces, which are mapped one by one, as in PyTorch's expandable segments.
#define GPU_PIECE ((size_t)2 << 20)
unsigned char *gpu_reserve(int number, size_t pieces);
void gpu_map_piece(int number, unsigned char *start);
void gpu_unmap_piece(unsigned char *start);
void gpu_free_reservation(unsigned char *start, size_t pieces);

// Captures a graph in the global mode. Ending gives false if something has spoilt it.
void *gpu_begin_capture(void);
bool gpu_end_capture(void *capture);

// Runs a kernel on the first device that stores to address 0, which ends this process's use of it.
void gpu_fault(void);
