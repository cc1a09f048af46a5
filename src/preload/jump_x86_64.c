#include "preload/jump.h"

#ifdef __x86_64__
#include <string.h>

const struct jump_sizes jump_sizes = {
    .jump = 5, .hop = 2, .breakpoint = 1, .jump_reach = INT32_MAX - 5, .hop_reach = INT8_MAX - 2};

static const char endbr64[] = "\xf3\x0f\x1e\xfa";

static bool begins(struct bytes code, const char *instruction)
{
    const size_t length = strlen(instruction);
    return code.length >= length && memcmp(code.start, instruction, length) == 0;
}

size_t landing_pad_size(struct bytes code)
{
    return begins(code, endbr64) ? strlen(endbr64) : 0;
}

// The length of the no-op or int3 at the start of `code`, or 0.
static size_t filler_size(struct bytes code)
{
    static const struct {
        char start[4];
        size_t length;
    } fillers[] = {{"\x90", 1},         {"\xcc", 1},         {"\x0f\x1f\x40", 4},
                   {"\x0f\x1f\x44", 5}, {"\x0f\x1f\x80", 7}, {"\x0f\x1f\x84", 8},
                   {"\x0f\x1f", 3}};
    size_t prefixes = 0;
    while (begins(code, "\x66") || begins(code, "\x2e")) {
        code = (struct bytes){code.start + 1, code.length - 1};
        ++prefixes;
    }
    for (size_t i = 0; i < sizeof fillers / sizeof *fillers; ++i)
        if (begins(code, fillers[i].start)) return prefixes + fillers[i].length;
    return 0;
}

size_t padding_size(struct bytes code, uint64_t address)
{
    const size_t to_alignment = -address % 16;
    const size_t most = to_alignment < code.length ? to_alignment : code.length;
    size_t size = 0;
    while (size < most) {
        const size_t filler = filler_size((struct bytes){code.start + size, most - size});
        if (filler == 0 || filler > most - size) break;
        size += filler;
    }
    return size;
}

static void add(struct patch *patch, const void *code, size_t length)
{
    memcpy(patch->code + patch->length, code, length);
    patch->length += length;
}

static void add_branch(struct patch *patch, const char *opcode, size_t length, uintptr_t target)
{
    const uintptr_t distance = target - (patch->address + patch->length + length);
    add(patch, opcode, 1);
    add(patch, &distance, length - 1);
}

void add_landing_pad(struct patch *patch)
{
    add(patch, endbr64, strlen(endbr64));
}

void add_jump(struct patch *patch, uintptr_t target)
{
    add_branch(patch, "\xe9", jump_sizes.jump, target);
}

void add_hop(struct patch *patch, uintptr_t target)
{
    add_branch(patch, "\xeb", jump_sizes.hop, target);
}

void write_trampoline(unsigned char code[TRAMPOLINE_SIZE], const void *target, const void *third)
{
    static const unsigned char load_rdx[] = {0x48, 0xba};
    static const unsigned char jump_through_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
    if (third != NULL) {
        code = mempcpy(code, load_rdx, sizeof load_rdx);
        code = mempcpy(code, &third, sizeof third);
    }
    code = mempcpy(code, jump_through_next_word, sizeof jump_through_next_word);
    memcpy(code, &target, sizeof target);
}
#endif
