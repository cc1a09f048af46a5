// Which way the data takes, by the counters of the two fakes.
#include "cases.h"
#include "support/choice.h"

#include <stdlib.h>

enum { BYTES = 2 * MIB };

// Rank 0 writes and reads rank 1's part. Gives the work that this rank's driver did meanwhile.
static long write_and_read(struct rank *self, ofishim_window *window)
{
    unsigned char *source = new_device_pattern(self, BYTES, 1);
    unsigned char *result = gpu_allocate(self->rank, BYTES);
    const long before = gpu_fake_count("copies") + gpu_fake_count("kernels");
    rank_barrier(self);
    if (self->rank == 0) {
        assert_ok(ofishim_put(window, 1, 0, source, BYTES, NULL));
        assert_ok(ofishim_get(window, 1, 0, result, BYTES, NULL));
        assert_true(device_has_pattern(result, BYTES, 1));
    }
    assert_ok(ofishim_window_barrier(window));
    gpu_free(source);
    gpu_free(result);
    return gpu_fake_count("copies") + gpu_fake_count("kernels") - before;
}

// Closing frees the window, and only once no neighbour has it mapped.
void neighbours_map_each_other_unless_the_driver_refuses(struct rank *self)
{
    if (skipped_without_fake()) return;
    rank_open(self);
    assert_int_equal(write_and_read(self, new_device_window(self, BYTES)), self->rank == 0 ? 2 : 0);
    assert_int_equal(gpu_fake_count("imports"), 1);
    rank_close(self);
    assert_int_equal(gpu_fake_count("freed_while_mapped"), 0);

    setenv("TEST_FAKE_CUDA_LACKS", "ipc", 1);
    rank_open(self);
    assert_true(write_and_read(self, new_device_window(self, BYTES)) >= 4);
    assert_int_equal(gpu_fake_count("imports"), 1);
}

void a_provider_with_hmem_moves_the_data_itself(struct rank *self)
{
    const struct provider_case *given = self->argument;
    if (skipped_without_fake()) return;
    use_fake("verbs");
    setenv("TEST_FAKE_OPTIONS", given->options, 1);
    setenv("OFISHIM_DEVICE", given->setting, 1);
    rank_open(self);
    ofishim_window *window = new_device_window(self, BYTES);
    assert_int_equal(fake_count("dmabufs") + fake_count("device_addresses"),
                     given->counter != NULL);
    if (given->counter != NULL) assert_int_equal(fake_count(given->counter), 1);
    assert_int_equal(write_and_read(self, window) == 0, given->counter != NULL);
    assert_ok(ofishim_window_free(window));
}

// The fakes abort if it is registered, or is the buffer of any operation.
void managed_memory_never_meets_the_nic(struct rank *self)
{
    if (skipped_without_fake()) return;
    use_fake(self->argument);
    setenv("TEST_FAKE_OPTIONS", "hmem", 1);
    rank_open(self);
    managed_memory_serves_large_transfers(self);
    tagged_messages_use_device_buffers(self);
}
