/* Programs open the same libraries, locales and headers again and again. An open that has been
 * found harmless is let through without a second look, if it stays among the system's files: the
 * user's own change too often for that. Any thread may call these. */
#pragma once

#include "monitor/files/file_call.h"

/* A key for enforce/gate/path_cache.h, or 0 if this call is none to remember. */
uint64_t system_open_key(const struct file_places *places, const struct gate_call *held,
                         const char *given);
/* For a call that needs no verdict, and that no listener wants. */
void system_open_remember(uint64_t key, const struct file_places *places,
                          const struct file_call *call, const struct file_names *names);
/* For each call as it arrives, when it has the caller's names, and again as it is let go: while it
 * waits, others still find the old file. */
void system_opens_note_change(const struct file_places *places, const struct file_call *call);
