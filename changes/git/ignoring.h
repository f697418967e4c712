/* Whether the repository around a folder ignores all of it, by its rules as they are now. */
#pragma once

#include <stdbool.h>

#include "base/mem.h"

struct git_ignoring {
    /* The top of the work tree, and core.excludesFile or NULL. */
    char *top, *excludes_file;
};

/* `folder` is absolute. `out` starts zeroed, and is filled in if it does. */
bool git_ignores(const char *folder, struct git_ignoring *out);
void git_ignoring_free(struct git_ignoring *ignoring);
