/* What was refused and which hosts are new, for the lines that a session on a terminal ends with.
 */
#pragma once

#include "monitor/decide/judge.h"

struct reviews;
struct summary;

/* NULL away from a terminal. */
struct summary *summary_open(const struct session_info *info, struct judge *judge,
                             const struct reviews *reviews);
/* Says it, and frees it. Takes NULL. */
void summary_finish(struct summary *summary);
