/* Local buffers on a GPU. The driver is loaded only after ARMCI has started. */
#include "job.h"
#include "support/gpu.h"

enum { WORDS = 600, BYTES = WORDS * sizeof(long) };

void use_device_buffers(void)
{
    struct shared memory = share(BYTES);
    long *there = memory.at[next];
    long words[WORDS];
    long *buffer = (long *)gpu_allocate(me, BYTES);
    for (int i = 0; i < WORDS; i++) words[i] = me + i;
    gpu_copy(buffer, words, BYTES);

    long scale = 2;
    int stride = 16;
    int count[] = {8, WORDS / 2};
    void *from = buffer + 1;
    void *to = there + 1;
    armci_giov_t piece = {
        .src_ptr_array = &from, .dst_ptr_array = &to, .bytes = 8, .ptr_array_len = 1};
    assert_int_equal(ARMCI_Put(buffer, there, BYTES, next), 0);
    assert_int_equal(
        ARMCI_AccS(ARMCI_ACC_LNG, &scale, buffer, &stride, there, &stride, count, 1, next), 0);
    assert_int_equal(ARMCI_AccV(ARMCI_ACC_LNG, &scale, &piece, 1, next), 0);
    assert_int_equal(ARMCI_Get(there, buffer, BYTES, next), 0);
    gpu_copy(words, buffer, BYTES);
    for (int i = 0; i < WORDS; i++)
        assert_int_equal(words[i], (me + i) * (i % 2 == 0 || i == 1 ? 3 : 1));

    assert_int_equal(ARMCI_Rmw(ARMCI_SWAP_LONG, buffer + 3, there + 5, 0, next), 0);
    assert_int_equal(ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, buffer + 4, there + 5, 1, next), 0);
    gpu_copy(words, buffer, BYTES);
    assert_int_equal(words[3], me + 5);
    assert_int_equal(words[4], me + 3);
    unshare_all(&memory);
    gpu_free(buffer);
}
