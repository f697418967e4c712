#include "enforce/gate/pace.h"

/* A turn is a call from another thread than the last. */
enum {
    QUICK_TURN_US = 100,
    SIDE_BY_SIDE_US = 100 * 1000,
    FLOOD_TURNS = 64,
    FLOOD_US = 2 * FLOOD_TURNS * QUICK_TURN_US,
};

static void note_turn(struct pace_watch *watch, pid_t caller, int64_t now_us)
{
    if (caller == watch->callers[1] && now_us - watch->last_turn_us < QUICK_TURN_US)
        watch->side_by_side_until_us = now_us + SIDE_BY_SIDE_US;
    watch->callers[1] = watch->callers[0];
    watch->callers[0] = caller;
    watch->last_turn_us = now_us;

    if (++watch->turns < FLOOD_TURNS)
        return;
    if (now_us - watch->turns_began_us < (int64_t)FLOOD_TURNS * QUICK_TURN_US)
        watch->flood_until_us = now_us + FLOOD_US;
    watch->turns = 0;
    watch->turns_began_us = now_us;
}

enum pace pace_note_call(struct pace_watch *watch, pid_t caller, int64_t now_us)
{
    if (caller != watch->callers[0])
        note_turn(watch, caller, now_us);
    return now_us < watch->flood_until_us          ? PACE_FLOOD
           : now_us < watch->side_by_side_until_us ? PACE_SIDE_BY_SIDE
                                                   : PACE_ONE_BY_ONE;
}
