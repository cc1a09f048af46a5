#include "preload/jump.h"

#if defined __aarch64__ && defined __AARCH64EL__
#include <string.h>

// Every function has room for a jump, so there is no hop and padding does not matter.
const struct jump_sizes jump_sizes = {.jump = 4, .breakpoint = 4, .jump_reach = (1 << 27) - 4};

static const uint32_t bti_c = 0xd503245f;

size_t landing_pad_size(struct bytes code)
{
    // Signing the return address is a landing pad too. It must not stay, as nothing would undo it.
    static const uint32_t bti_jc = 0xd50324df, paciasp = 0xd503233f, pacibsp = 0xd503237f;
    uint32_t first = 0;
    if (code.length >= sizeof first) memcpy(&first, code.start, sizeof first);
    return first == bti_c || first == bti_jc || first == paciasp || first == pacibsp ? sizeof first
                                                                                     : 0;
}

size_t padding_size(struct bytes code, uint64_t address)
{
    (void)code, (void)address;
    return 0;
}

static void add(struct patch *patch, uint32_t instruction)
{
    memcpy(patch->code + patch->length, &instruction, sizeof instruction);
    patch->length += sizeof instruction;
}

void add_landing_pad(struct patch *patch)
{
    add(patch, bti_c);
}

void add_jump(struct patch *patch, uintptr_t target)
{
    const uint32_t branch = 0x14000000;
    add(patch, branch | (uint32_t)((target - (patch->address + patch->length)) >> 2 & 0x3ffffff));
}

void add_hop(struct patch *patch, uintptr_t target)
{
    add_jump(patch, target);
}

void write_trampoline(unsigned char code[TRAMPOLINE_SIZE], const void *target, const void *third)
{
    // x16 is free between a call and its callee, and a branch through it may land on `bti c`.
    const uint32_t load_x16 = 0x58000090, load_x2 = 0x580000a2, branch_x16 = 0xd61f0200;
    const uint32_t nop = 0xd503201f;
    const struct {
        uint32_t instructions[4];
        const void *target, *third;
    } trampoline = {{load_x16, third != NULL ? load_x2 : nop, branch_x16, nop}, target, third};
    _Static_assert(sizeof trampoline == TRAMPOLINE_SIZE, "the loads count on this layout");
    memcpy(code, &trampoline, sizeof trampoline);
}
#endif
