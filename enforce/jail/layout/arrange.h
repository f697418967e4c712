/* Decides what each path needs, given the mounts that a layout has so far. Steps are added in any
 * order, but every mount comes before the first call to hide or protect. */
#pragma once

#include "base/shared/places.h"
#include "enforce/jail/layout/needs.h"

struct arrangement {
    const struct jail_needs *needs;
    struct jail_layout *layout;
    const struct places *places;
    struct strv home_entries; /* their paths */
    bool has_told_of_link;
    bool lifts_nothing; /* for what the user cannot lift by a grant */
};

/* What the command can do to the host's file at a path. */
enum exposure {
    EXPOSURE_NONE,
    EXPOSURE_READ,
    EXPOSURE_LAYERED, /* it can change its own view */
    EXPOSURE_WRITE,
};

/* The step that decides what is at a real path. Neither makes a system call. */
const struct jail_step *plan_step_around(const struct jail_plan *plan, const char *path);
enum exposure plan_exposure(const struct jail_plan *plan, const char *path);

/* The value of one of the command's variables, or NULL if it is unset or empty. */
const char *arrange_variable(const struct arrangement *arrangement, const char *name);
/* Expands a leading ~/ or $NAME; any other relative path is in the project. NULL when the
 * variable is not an absolute path. The caller frees the result. */
char *arrange_expand(const struct arrangement *arrangement, const char *pattern);

/* Adds the paths of the host directory's entries. */
void arrange_list(const char *path, struct strv *paths);

/* Whether the path is below a name that the home directory lacks. Most places in the table are, and
 * this spares each a look-up. */
bool arrange_is_absent(const struct arrangement *arrangement, const char *path);
/* Whether the host's file at this real path shows inside. */
bool arrange_is_visible(const struct arrangement *arrangement, const char *path);

/* Binds the path's real self with these step flags, unless it is to be read-only and already
 * shows, and keeps the name that leads to it. Returns the real path, or NULL; the caller frees. */
char *arrange_show(struct arrangement *arrangement, const char *path, unsigned flags);
/* Keeps every directory above this real path from being renamed. */
void arrange_pin_parents(struct arrangement *arrangement, const char *path);
/* Makes what the path leads to unreadable, or with JAIL_EMPTY, empty. Returns whether it is
 * there to be hidden. */
bool arrange_hide(struct arrangement *arrangement, const char *path, unsigned flags);
/* Keeps the host's file, and every link and directory on the way to it, from being changed.
 * Returns whether it exists. */
bool arrange_protect(struct arrangement *arrangement, const char *path);
/* Gives the command a private copy of a settings file, unless that leads to something hidden. */
int arrange_copy(struct arrangement *arrangement, const char *path, struct error *err);

/* Orders the steps so that each comes after those that it lies beneath. */
void arrange_finish(struct arrangement *arrangement);
