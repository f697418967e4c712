/* Whole files and directories. `dir_fd` is AT_FDCWD or a directory, as for openat. */
#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/strv.h"

/* Appends everything up to the end to `out`; -EFBIG past `limit` bytes. */
int fd_read_all(int fd, size_t limit, struct buf *out);
/* The same for a named file. A FIFO with no writer reads as empty rather than blocking. */
int file_read(int dir_fd, const char *path, size_t limit, struct buf *out, struct error *err);
/* Writes to a file that exists, such as one under /proc. */
int file_write_text(int dir_fd, const char *path, const char *text);
/* Readers see the old contents or the new, also after a power cut. Waits for the disk. */
int file_replace(int dir_fd, const char *path, const void *data, size_t size, mode_t mode,
                 struct error *err);
/* The caller frees the result. NULL, with errno set, on failure. */
char *link_read(int dir_fd, const char *path);
/* Adds where a link leads and, if that is a link too, each further target, with no link in their
 * folders. The last may be missing. Devices are left out. */
void link_list_targets(const char *path, struct strv *out);

/* Like `mkdir -p`. */
int dir_make_all(int dir_fd, const char *path, mode_t mode, struct error *err);
/* Like `rm -rf`, read-only directories included. Follows no link. */
int dir_remove_all(int dir_fd, const char *path, struct error *err);

/* Return a descriptor or a negative errno. open_beneath refuses any link or `..` that leads out
 * of `dir_fd`; open_resolved takes openat2's RESOLVE_* flags. */
int open_beneath(int dir_fd, const char *path, int flags);
int open_resolved(int dir_fd, const char *path, int flags, mode_t mode, unsigned resolve);
