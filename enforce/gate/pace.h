/* Tells from the order of held calls how their callers run, since the quickest way to serve them
 * depends on that. Makes no system call. One thread at a time. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum pace {
    PACE_ONE_BY_ONE,   /* the caller and we take turns on its processor */
    PACE_SIDE_BY_SIDE, /* we go to the caller, but the kernel chooses where that goes on */
    PACE_FLOOD,        /* one thread cannot keep up: two wait for calls, and nobody is moved */
};

struct pace_watch {
    pid_t callers[2];
    unsigned turns;
    int64_t last_turn_us, turns_began_us;
    int64_t side_by_side_until_us, flood_until_us;
};

enum pace pace_note_call(struct pace_watch *watch, pid_t caller, int64_t now_us);
