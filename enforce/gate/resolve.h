/* Finds the file that a held call's path names for its caller: from its root, its directory or one
 * of its descriptors, and with its own /proc/self. Allocates nothing. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

struct lookup {
    pid_t tid;
    int root_fd; /* the thread's root if that is known, which saves asking for it; or -1 */
    int dir_fd;  /* AT_FDCWD or one of the thread's descriptors, which an empty path names itself */
    const char *path;
    bool no_follow;   /* a link at the end is itself the file */
    bool dir_is_root; /* openat2's RESOLVE_IN_ROOT */
};

struct resolved {
    /* Absolute, as the thread sees it. Of one that is too long only the end is here, after "/...".
     */
    char name[PATH_MAX];
    struct stat st; /* zeroed if it is missing, or if the way there is closed to us */
    bool is_missing, through_link;

    int base_fd; /* private: the file is `below` this */
    bool owns_base;
    char below[PATH_MAX];
};

/* Fails as the thread's own look-up would, or with -EPERM if we may not look into the thread. For
 * -ENOENT the name is still that of the missing file, or empty. Whatever the result, `out` is to be
 * freed. */
int resolve_path(const struct lookup *lookup, struct resolved *out);
/* With `parent`, the directory that holds it, even if the file is missing. */
int resolved_open(const struct resolved *file, int flags, bool parent);
/* Whether we could do this (R_OK, W_OK, X_OK) to it, by its mode and its mount. */
bool resolved_allows(const struct resolved *file, int access);
void resolved_free(struct resolved *file);

/* Declares one without the cost of zeroing it. */
#define RESOLVED(variable)                                                                         \
    auto_with(resolved_free) struct resolved variable;                                             \
    (variable).owns_base = false
