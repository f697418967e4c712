/* Git's ignore files as they were before a session changed them. Git itself can only say what is
 * ignored now. One thread at a time. */
#pragma once

#include "base/map.h"

bool ignore_files_has_name(const char *path);
/* For such a file that is about to change. `old` starts zeroed, and holds texts by their path. */
void ignore_files_note(struct map *old, const char *path);
/* Whether one of them covers the folder now, and did not then. `top` is that of its work tree. */
bool ignore_files_newly_cover(const struct map *old, const char *top, const char *folder);
void ignore_files_free(struct map *old);
