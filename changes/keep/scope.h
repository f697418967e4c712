/* Which paths are worth keeping: all but what is made again at will, and an agent's own state. */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "base/shared/places.h"
#include "changes/keep/tracked.h"

/* Starts zeroed but for its first two members, which are borrowed. Any thread may ask. */
struct keep_scope {
    const struct places *places;
    const char *project;
    pthread_mutex_t mutex;
    /* Of each folder that is named like output or dependencies, whether that is what it holds. */
    struct map outputs;
    /* When the session began, by the clock of files; or 0. What it does to git's ignore files or
     * index does not make a folder of the user's disposable. */
    int64_t began_ns;
    struct map ignore_files;
    struct tracked tracked;
    /* Go by names, marks and ignore files alone. */
    bool overlooks_tracking;
};

/* Looks at files only the first time that it meets such a folder. */
bool keep_scope_leaves_out(struct keep_scope *scope, const char *path);
/* Whether it is in a folder of the project that is named like a cache or dependencies, and git
 * tracks it or other work there. */
bool keep_scope_is_tracked(struct keep_scope *scope, const char *path);
/* For each path that the session is about to change. Takes NULL. */
void keep_scope_note_change(struct keep_scope *scope, const char *path);
void keep_scope_free(struct keep_scope *scope);
