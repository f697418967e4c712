/* A call that would change files, and what came of keeping them. */
#pragma once

#include <stdint.h>

#include "base/strv.h"

enum keep_action {
    /* An open for writing, whether or not it creates or truncates, and truncate. */
    KEEP_WRITE,
    /* mkdir, symlink and mknod. */
    KEEP_CREATE,
    /* unlink and rmdir. */
    KEEP_REMOVE,
    KEEP_MODE,
    /* Only a copy has a file's old list. */
    KEEP_ACCESS_LIST,
    /* These have `to`. */
    KEEP_LINK,
    KEEP_RENAME,
    KEEP_EXCHANGE,
};

struct keep_call {
    enum keep_action action;
    /* Absolute and clean, with every link resolved that the call would follow. Need not exist. */
    const char *path, *to;
    uint32_t step;
    /* The step's command, or NULL. Read only at the step's first change. */
    const char *command;
};

enum keep_result {
    KEEP_NOT_NEEDED,
    KEEP_KEPT,
    /* The call would destroy something of the user's for good. */
    KEEP_FAILED,
};

enum {
    KEEP_SUMMARY_PATHS = 10
};

/* Files and links, leaving out git's own data. */
struct keep_summary {
    size_t created, modified, deleted;
    /* The first few, from the top of the project if they are in it. */
    struct strv paths;
};
