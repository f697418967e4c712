/* The links inside a guarded folder, as managers of dotfiles and of secrets make them. */
#pragma once

#include "base/strv.h"

enum {
    /* Keys lie at the top of their folder, and what lies deeper can be a browser's whole store. */
    LINK_LEVELS_FOR_SECRETS = 1,
    LINK_LEVELS_FOR_SETTINGS = 2,
};

/* Adds the path of each link in the directory, and with 2 `levels` in its folders too. Leaves out
 * one that leads to a socket or a device, to what is public and not ours, or to all of `home` or of
 * `project`, which may be NULL. */
void place_links_list(const char *directory, int levels, const char *home, const char *project,
                      struct strv *out);
