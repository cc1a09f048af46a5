// Sizes past 32 bits. It fills 4 GiB of memory, and so is part of `make soak`.
#include "support/data.h"
#include "support/process.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

// `length` bytes that cost one tile of memory, mapped again and again.
static unsigned char *map_tiles(size_t length, size_t tile)
{
    unsigned char *start = mmap(NULL, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const int file = memfd_create("tile", MFD_CLOEXEC);
    assert_true(start != MAP_FAILED && ftruncate(file, (off_t)tile) == 0);
    for (size_t at = 0; at < length; at += tile) {
        assert_true(mmap(start + at, tile, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) != MAP_FAILED);
    }
    close(file);
    return start;
}

static void a_window_above_4_gib_takes_a_transfer_above_2_gib(struct rank *self)
{
    struct sysinfo machine;
    assert_int_equal(sysinfo(&machine), 0);
    if (machine.totalram * machine.mem_unit < 8 * GIB || is_sanitized()) {
        rank_skip("it needs 8 GiB of memory, and more under a sanitizer");
        return;
    }
    // The tile's size divides no power of two, so that an offset which wraps shows.
    const size_t tile = 3 * MIB;
    const size_t length = (2 * GIB / tile + 1) * tile;
    const size_t start = 2 * GIB + 8;
    ofishim_window *window = new_window(self, self->rank == 1 ? start + length + 8 : 0);
    if (self->rank == 0) {
        unsigned char *tiles = map_tiles(length, tile);
        fill_pattern(tiles, tile, 1);
        assert_ok(ofishim_put(window, 1, start, tiles, length, NULL));
        assert_int_equal(add_to_word(window, 1, start + length, 5), 0);
        memset(tiles, 0, tile);
        assert_ok(ofishim_get(window, 1, start, tiles, length, NULL));
        assert_true(has_pattern(tiles, tile, 1));
        munmap(tiles, length);
    }
    assert_ok(ofishim_window_barrier(window));
    if (self->rank == 1) {
        const unsigned char *base = ofishim_window_base(window);
        assert_true(has_pattern(base + start, tile, 1));
        assert_true(memcmp(base + start, base + start + tile, length - tile) == 0);
        assert_true(is_filled_with(base, 2 * tile, 0) && is_filled_with(base + start - 8, 8, 0));
        assert_int_equal(get_word(window, 1, start + length), 5);
    }
    assert_ok(ofishim_window_free(window));
}

int main(void)
{
    static const struct rank_case cases[] = {
        CASE(a_window_above_4_gib_takes_a_transfer_above_2_gib)};
    const struct suite suite = {
        .ranks = 2, .placements = ONE_HOST | HOSTS, CASES(cases), .seconds = 900};
    return run_suites(&suite, 1);
}
