/* How the gate tells whether its callers run side by side. */
#include "tests/unit/unit.h"

#include "enforce/gate/pace.h"

struct calls {
    struct pace_watch watch;
    int64_t now_us;
};

/* Each of `callers` calls in turn. Returns the pace at the last. */
static enum pace take_turns(struct calls *calls, int callers, int count, int gap_us)
{
    enum pace pace = PACE_ONE_BY_ONE;
    for (int i = 0; i < count; i++)
        pace = pace_note_call(&calls->watch, 100 + i % callers, calls->now_us += gap_us);
    return pace;
}

static void one_caller_or_slow_turns_go_one_by_one(void **state)
{
    struct calls calls = { .now_us = 1000000 };
    assert_int_equal(take_turns(&calls, 1, 1000, 5), PACE_ONE_BY_ONE);
    assert_int_equal(take_turns(&calls, 2, 1000, 500), PACE_ONE_BY_ONE);
}

static void a_few_quick_turns_are_side_by_side_for_a_while(void **state)
{
    struct calls calls = { .now_us = 1000000 };
    assert_int_equal(take_turns(&calls, 2, 4, 20), PACE_SIDE_BY_SIDE);
    assert_int_equal(take_turns(&calls, 1, 10, 1000), PACE_SIDE_BY_SIDE);
    assert_int_equal(take_turns(&calls, 1, 200, 1000), PACE_ONE_BY_ONE);
}

static void many_quick_turns_are_a_flood_until_they_stop(void **state)
{
    for (int callers = 2; callers <= 16; callers *= 2) {
        struct calls calls = { .now_us = 1000000 };
        assert_int_equal(take_turns(&calls, callers, 200, 20), PACE_FLOOD);
        assert_int_not_equal(take_turns(&calls, 1, 20, 1000), PACE_FLOOD);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_caller_or_slow_turns_go_one_by_one),
        cmocka_unit_test(a_few_quick_turns_are_side_by_side_for_a_while),
        cmocka_unit_test(many_quick_turns_are_a_flood_until_they_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
