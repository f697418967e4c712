/* Tells one version of a file from another, for keeping and for undo alike. A digest here covers
 * the access list too, and a directory has one only if it has a list. */
#pragma once

#include <sys/stat.h>

#include "changes/change.h"

enum {
    /* A session reads no larger file to learn how it left it. Size and time then stand in. */
    VERSION_DIGEST_SIZE_MAX = 4 << 20
};

/* `path` is absolute, and `root_fd` is "/". Where nothing is, `out` is zeroed but for the digest
 * that log.h describes. Nothing is there if a link has taken the place of a folder on the way. */
int version_inspect(int root_fd, const char *path, struct entry *out);
/* The same with less work, for a path that has just been found to have no link on its way. */
int version_inspect_resolved(int root_fd, const char *path, struct entry *out, struct stat *st);
/* Gives a file or link that lies at `path` and is known as `name` its digest, if it can be read.
 * That of a git index covers what it lists. */
void version_digest(int dir_fd, const char *path, const char *name, struct entry *entry);
/* The same, unless it is too large. */
void version_digest_small(int root_fd, const char *path, struct entry *entry);
/* Makes `entry` what it will be once it has moved, since a digest depends on the name. A small file
 * gets one if it `reads`. */
void version_move(int root_fd, const char *path, const char *to, bool reads, struct entry *entry);

/* By contents where both have a digest, and otherwise by size and time. */
bool version_is_same(const struct entry *a, const struct entry *b);
/* The same file, not written to, though it may have gained or lost a name. */
bool version_is_unwritten(const struct entry *then, const struct entry *now);
/* The same; and where it `was_copied`, so that it gained no name from us, untouched too. */
bool version_is_still(const struct entry *then, bool was_copied, const struct entry *now);
