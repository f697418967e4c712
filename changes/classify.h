/* What a path in a project is, by its name (struct change's). Makes no system calls. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The length of "vendor/x/.git" for that path and all below it, or 0 outside git directories. */
size_t classify_git_directory(const char *name);
/* In a git directory, and only history or the state of work: nothing that git runs or obeys. */
bool classify_is_repository_data(const char *name);
/* The length, with its slash, of the repository that the path is data of: a git directory, a
 * submodule's in that, or a bare "NAME.git/". Otherwise 0. */
size_t classify_repository(const char *name);
bool classify_is_ref(const char *name);
/* At or below a repository's "objects", and no setting. */
bool classify_is_in_object_store(const char *name);
/* A cache there, which lists objects that may have been pruned since. */
bool classify_is_object_summary(const char *name);
bool classify_is_git_index(const char *name);
bool classify_is_git_object(const char *name);
bool classify_is_stash_log(const char *name);
bool classify_is_branch_log(const char *name);

/* What a tool writes in passing, and checks before it trusts it, such as __pycache__. */
bool classify_is_cache(const char *name);
/* Whether a tool outside any jail would run or obey this file, or it holds the user's secrets. */
bool classify_is_protected(const char *name);
/* Whether the whole of its contents should be taken for secret. */
bool classify_is_sensitive(const char *name);
/* Whether a link at `name` could lead out of the project. */
bool classify_link_escapes(const char *name, const char *target);
