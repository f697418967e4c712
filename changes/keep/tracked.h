/* What git tracks in places that are named like caches or output. A path that was once seen in an
 * index stays, so a session cannot make it disposable by untracking it. One thread at a time. */
#pragma once

#include "base/map.h"
#include "base/shared/places.h"

/* Starts zeroed. */
struct tracked {
    /* The files, and the folders that lead to them. */
    struct map paths;
    /* By the folder from which each was opened. */
    struct map repositories;
};

enum tracked_as {
    TRACKED_NOT,
    /* Such as .gitkeep, or a folder with nothing else. */
    TRACKED_PLACEHOLDER,
    TRACKED_WORK,
};

/* Reads the repositories at and around a folder, unless they are as they were last read. */
void tracked_read_around(struct tracked *tracked, const struct places *places, const char *folder);
/* For a path that is about to change: if it is a repository's own, reads that while it is whole. */
void tracked_read_before(struct tracked *tracked, const struct places *places, const char *path);
enum tracked_as tracked_find(const struct tracked *tracked, const char *path);
void tracked_free(struct tracked *tracked);
