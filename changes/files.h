/*
 * Reading and copying trees that the agent shaped. No function follows a link, at any part of a
 * path, or opens anything but a regular file or a directory. Failures are negative errnos.
 */
#pragma once

#include "base/strv.h"
#include "changes/change.h"

/* A directory, and the one that holds `path`. Both return a descriptor. */
int files_open_directory(int root_fd, const char *path);
int files_open_parent(int root_fd, const char *path);
/* A regular file, for reading. */
int files_open(int root_fd, const char *path);

struct entry files_entry_of(const struct stat *st);
/* The time that a file would get if it were changed now. */
int64_t files_time_now(void);
/* When the file was made, or where that is not known, last changed; or -1. */
int64_t files_birth_time(int dir_fd, const char *path);
/* Nothing there, or no directory on the way, is a zeroed entry and not a failure. */
int files_inspect(int root_fd, const char *path, struct entry *out);
/* The names in a directory, sorted. */
int files_list(int root_fd, const char *path, struct strv *out);

/* Contents are a file's bytes or a link's target. `mode` says which to expect. */
int files_read(int root_fd, const char *path, mode_t mode, size_t limit, struct buf *out);
int files_digest(int root_fd, const char *path, mode_t mode, struct digest *out);

/*
 * Makes `name` in `dir_fd` like `entry`, which describes `path`: its kind, mode, access list,
 * contents and time. A directory is made empty. Shares blocks where the filesystem can.
 */
int files_copy(int root_fd, const char *path, const struct entry *entry, int dir_fd,
               const char *name);
/* The same without mode and time: unless it has an access list, the copy is its owner's alone. */
int files_copy_contents(int root_fd, const char *path, mode_t mode, int dir_fd, const char *name);
/* Gives one directory the access lists of another. Does nothing unless both can be opened. */
int files_copy_directory_lists(int root_fd, const char *path, int dir_fd, const char *name);
int files_set_mode(int dir_fd, const char *name, mode_t mode);
int files_set_time(int dir_fd, const char *name, int64_t modified_ns);
/* A rename that fails with -EEXIST rather than replace anything. */
int files_move(int from_fd, const char *from, int to_fd, const char *to);
/* Waits until the disk has a regular file or directory. Other kinds last with their directory. */
int files_sync(int root_fd, const char *path);

/* The stored form of a list, in a file. A missing file is -ENOENT. */
int files_load_changes(int dir_fd, const char *name, struct changes *out, struct error *err);
int files_save_changes(int dir_fd, const char *name, const struct changes *list, struct error *err);
