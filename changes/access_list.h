/* POSIX access lists. Without its list, a file's mode would give its whole group what the list gave
 * a few. In a user namespace of our own (owner.h) those few have no numbers, so a process outside
 * it does the copying. */
#pragma once

#include "base/buf.h"

/* Also a directory's list for new files. */
bool access_list_exists(const char *path);
/* `to_fd` loses a list that `from_fd` lacks, such as one that its folder handed down. A negative
 * `from_fd` has none. */
int access_list_copy(int from_fd, int to_fd);
bool access_list_is_on(int fd);
/* Also the lists for new files. In our user namespace, other users all look alike. */
bool access_lists_differ(int fd, int other_fd);
/* Adds what the list says beyond the mode, which is nothing if there is none. It leaves out whom
 * each entry names, so as to be the same in our user namespace. */
void access_list_describe(const char *path, struct buf *out);

/* The two ends of a message_pair. The first takes its descriptor, in a process with one thread. The
 * second returns once that process has gone. */
void access_list_copy_through(int helper_fd);
void access_list_serve(int fd);
