#include "long_doubles.h"

enum { COUNT = 200, SPREAD = 2 * COUNT };

// A double would lose it beside 1.
static const long double tiny = 0x1p-60L;

static void expect(struct rank *self, ofishim_window *window, long double even, long double odd)
{
    long double found[SPREAD];
    assert_ok(ofishim_window_barrier(window));
    assert_ok(ofishim_get_accumulate(window, self->size - 1, 0, NULL, found, sizeof found,
                                     OFISHIM_LONG_DOUBLE, OFISHIM_OP_NONE, NULL));
    for (int i = 0; i < SPREAD; i++) assert_true(found[i] == (i % 2 == 0 ? even : odd));
    assert_ok(ofishim_window_barrier(window));
}

void check_long_doubles(struct rank *self, ofishim_window *window)
{
    const ofishim_type type = OFISHIM_LONG_DOUBLE;
    const int target = self->size - 1;
    static long double values[SPREAD];
    for (int i = 0; i < SPREAD; i++) values[i] = 1;
    assert_ok(ofishim_accumulate_op(window, target, 0, values, sizeof values, type,
                                    OFISHIM_OP_REPLACE, NULL));
    expect(self, window, 1, 1);
    assert_ok(ofishim_accumulate(window, target, 0, values, sizeof values, type, &tiny, NULL));
    const long double sum = 1 + self->size * tiny;
    expect(self, window, sum, sum);

    for (int i = 0; i < COUNT; i++) values[i] = 2 + self->rank;
    const ofishim_run one = {0, sizeof tiny, 1, 0};
    const ofishim_layout here = {&one, 1, COUNT, sizeof tiny};
    const ofishim_layout there = {&one, 1, COUNT, 2 * sizeof tiny};
    long double before[COUNT];
    assert_ok(ofishim_get_accumulate_layout(window, target, 0, &there, values, &here, before, &here,
                                            type, OFISHIM_OP_MAX, NULL));
    for (int i = 0; i < COUNT; i++)
        assert_true(before[i] == sum || (before[i] >= 2 && before[i] <= 1 + self->size));
    expect(self, window, 1 + self->size, sum);

    // Rows that name one element each count.
    const ofishim_layout same_place = {&one, 1, 3, 0};
    const ofishim_layout three = {&one, 1, 3, sizeof tiny};
    for (int i = 0; i < 3; i++) values[i] = 1;
    assert_ok(ofishim_accumulate_layout(window, target, 0, &same_place, values, &three, type,
                                        OFISHIM_OP_SUM, NULL));
    assert_ok(ofishim_window_barrier(window));
    assert_ok(ofishim_get(window, target, 0, before, sizeof tiny, NULL));
    assert_true(before[0] == 1 + 4 * self->size);

    assert_int_equal(
        ofishim_compare_swap_typed(window, target, 0, values, values, before, type, NULL),
        OFISHIM_ERR_ARGUMENT);
    assert_int_equal(ofishim_op_applies(OFISHIM_OP_BIT_OR, type), 0);
}
