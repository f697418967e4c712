/* The list of stashes, which is the log of refs/stash. Makes no system calls. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

/* Writes `now` with the stashes that only `old` has, and returns the size of those lines. The
 * newest of `now` stays the newest, so the ref is still right. -1 if either is no such list. */
int64_t stashes_merge(const char *old, const char *now, struct buf *out);
