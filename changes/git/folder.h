/* What the repository around a folder says of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/mem.h"

struct git_folder {
    /* A placeholder, such as .gitkeep, is no work. */
    bool tracks_work, tracks_placeholder;
    /* All of it, by the rules as they are now. */
    bool is_ignored;
    /* If it is ignored: the top of the work tree, and core.excludesFile as it is written there and
     * as a path. The last two may be NULL. */
    char *top, *excludes_setting, *excludes_file;
};

/* `path` is absolute, and may also be a file's. What was tracked at `began_ns` counts too, unless
 * that is 0. `out` is zeroed where git has nothing to say. */
void git_folder_read(const char *path, int64_t began_ns, struct git_folder *out);
void git_folder_free(struct git_folder *folder);
#define auto_git_folder auto_with(git_folder_free)
