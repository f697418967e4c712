/* Git's ignore files and settings as they were before a session changed them. Git itself can only
 * say what is ignored now. One thread at a time. */
#pragma once

#include "base/map.h"
#include "changes/git/ignoring.h"

bool ignore_files_has_name(const char *path);
/* For such a file that is about to change. `old` starts zeroed, and holds texts by their path. */
void ignore_files_note(struct map *old, const char *path);
/* For a folder that git ignores: whether that may be the doing of the session. */
bool ignore_files_newly_cover(const struct map *old, int64_t began_ns, const char *folder,
                              const struct git_ignoring *ignoring);
void ignore_files_free(struct map *old);
