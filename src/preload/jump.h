// The machine code of a takeover. Each processor has its own jump_*.c.
#pragma once

#include "preload/elf_image.h"

enum { LONGEST_PATCH = 16, TRAMPOLINE_SIZE = 32 };

struct patch {
    uintptr_t address;
    size_t length;
    unsigned char code[LONGEST_PATCH];
};

// A jump goes to a trampoline. A hop is a shorter jump, to a jump nearby.
extern const struct jump_sizes {
    size_t jump, hop;              // In bytes; 0 where the processor has none.
    size_t breakpoint;             // What a debugger writes over an instruction.
    int64_t jump_reach, hop_reach; // In either direction.
} jump_sizes;

// The length of the landing pad that an indirect call expects at the start of `code`, or 0.
size_t landing_pad_size(struct bytes code);
// How many bytes of padding follow a function that ends at `address`, where `code` starts.
size_t padding_size(struct bytes code, uint64_t address);

// Each adds to `patch`.
void add_landing_pad(struct patch *patch);
void add_jump(struct patch *patch, uintptr_t target);
void add_hop(struct patch *patch, uintptr_t target);

// Goes to `target` from anywhere. Unless `third` is NULL, it replaces the third argument.
void write_trampoline(unsigned char code[TRAMPOLINE_SIZE], const void *target, const void *third);
