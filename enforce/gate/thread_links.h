/* Where a thread's working directory and descriptors lead. Any thread may call these. */
#pragma once

#include <limits.h>
#include <sys/types.h>

enum {
    THREAD_LINK_PATH_SIZE = 64
};

/* The link's own path under /proc. `fd` may be AT_FDCWD, and a `tid` of 0 is this process. */
const char *thread_link_path(pid_t tid, int fd, char out[THREAD_LINK_PATH_SIZE]);
/* As readlink(2) of that path, and quicker when the same link is read again. */
ssize_t thread_link_read(pid_t tid, int fd, char out[PATH_MAX]);
