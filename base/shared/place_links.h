/* The links inside a guarded folder, as managers of dotfiles and of secrets make them. */
#pragma once

#include "base/shared/places.h"

/* Adds the path of each link in the directory, in its folders, and in those that links lead to.
 * Leaves out one that leads to a socket or a device, to what is public and not ours, or to all of
 * the home or the project. */
void place_links_list(const struct places *places, const char *directory, struct strv *out);
