// Device buffers in messages, collectives and channels.
#include "../channel/ends.h"
#include "cases.h"

void tagged_messages_use_device_buffers(struct rank *self)
{
    static const size_t lengths[] = {1, 100, 20 * KIB, 100 * KIB, 3 * MIB};
    static unsigned char host[64];
    const int previous = previous_rank(self);
    unsigned char *source = new_device_pattern(self, 3 * MIB, (uint64_t)self->rank);
    fill_pattern(host, sizeof host, (uint64_t)self->rank);
    for (size_t i = 0; i < 2 * COUNT_OF(lengths); i++) {
        const size_t length = lengths[i / 2];
        const size_t capacity = i % 2 == 0 || length == 1 ? length + 8 : length - 1;
        const size_t head = length > sizeof host ? sizeof host : 0;
        const struct iovec pieces[] = {{host, head}, {source + head, length - head}};
        unsigned char *buffer = gpu_allocate(self->rank, capacity);
        ofishim_request *send = NULL;
        ofishim_envelope envelope = {.struct_size = sizeof envelope};
        ofishim_status status = OFISHIM_AGAIN;
        while (status == OFISHIM_AGAIN)
            status =
                ofishim_send_start(self->context, next_rank(self), i, pieces, 2, NULL, NULL, &send);
        assert_ok(status);
        assert_status(ofishim_receive(self->context, previous, i, OFISHIM_EXACT_TAG, buffer,
                                      capacity, &envelope),
                      capacity < length ? OFISHIM_ERR_TRUNCATED : OFISHIM_OK);
        assert_int_equal(envelope.length, length);
        assert_true(
            device_has_pattern(buffer, capacity < length ? capacity : length, (uint64_t)previous));
        assert_ok(ofishim_request_wait(send, NULL));
        gpu_free(buffer);
    }

    unsigned char *managed = gpu_allocate_managed(MIB);
    ofishim_request *receive = NULL;
    assert_ok(ofishim_receive_start(self->context, previous, 99, OFISHIM_EXACT_TAG, managed, MIB,
                                    NULL, NULL, &receive));
    assert_ok(ofishim_send(self->context, next_rank(self), 99, source, MIB));
    assert_ok(ofishim_request_wait(receive, NULL));
    assert_true(has_pattern(managed, MIB, (uint64_t)previous));
    gpu_free(managed);
    gpu_free(source);
}

void collectives_use_device_buffers(struct rank *self)
{
    ofishim_team *team = NULL;
    int64_t *words = (int64_t *)gpu_allocate(self->rank, RANKS * sizeof *words);
    assert_ok(ofishim_team_create(self->context, NULL, &team));
    gpu_copy(words + self->rank, &(int64_t){self->rank + 1}, 8);
    assert_ok(ofishim_team_allgather(team, words + self->rank, words, 8));
    assert_ok(ofishim_team_reduce(team, words, words, RANKS, OFISHIM_INT64, OFISHIM_OP_SUM));
    for (int i = 0; i < RANKS; i++) assert_int_equal(device_word(words + i), RANKS * (i + 1));
    gpu_copy(words, &(int64_t){self->rank}, 8);
    assert_ok(ofishim_team_broadcast(team, words, 8, 2));
    assert_int_equal(device_word(words), 2);
    ofishim_team_free(team);
    gpu_free(words);
}

void channels_send_from_a_device(struct rank *self)
{
    if (skipped(self)) return;
    unsigned char *text = gpu_allocate(0, LONGEST);
    gpu_copy(text, text_of(1), LONGEST);
    ofishim_channel *channel =
        pair_with(self, (ofishim_channel_options){.source = text, .source_length = LONGEST});
    const struct iovec pieces[] = {{text_of(1), 2000}, {text + 2000, LONGEST - 2000}};
    if (self->rank == 0) {
        expect_text(self, 1, LONGEST);
        expect_text(self, 1, LONGEST);
    } else {
        assert_ok(ofishim_channel_send(channel, pieces, 2, 0));
        assert_ok(ofishim_channel_send_zero_copy(channel, pieces, 2, 0, text));
        assert_ptr_equal(expect(self, OFISHIM_EVENT_SENT, OFISHIM_OK).cookie, text);
    }
    part(self, channel);
    gpu_free(text);
}
