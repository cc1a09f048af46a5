// On other processors there is no jump, so every takeover is refused before these are called.
#include "preload/jump.h"

#if !defined __x86_64__ && !(defined __aarch64__ && defined __AARCH64EL__)
#include <stdlib.h>
#pragma GCC diagnostic ignored "-Wunused-parameter"

const struct jump_sizes jump_sizes = {0};

// clang-format off
size_t landing_pad_size(struct bytes code) { abort(); }
size_t padding_size(struct bytes code, uint64_t address) { abort(); }
void add_landing_pad(struct patch *patch) { abort(); }
void add_jump(struct patch *patch, uintptr_t target) { abort(); }
void add_hop(struct patch *patch, uintptr_t target) { abort(); }
void write_trampoline(unsigned char code[TRAMPOLINE_SIZE], const void *target, const void *third) { abort(); }
// clang-format on
#endif
