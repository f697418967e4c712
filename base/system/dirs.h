/* Where the user's files are, by the XDG rules. The caller frees each result. Nothing is created,
 * except by dirs_open_runtime. */
#pragma once

#include "base/error.h"
#include "base/strv.h"

/* $HOME, else the account's home, else "/". */
NEVER_NULL char *dirs_home(void);
/* `name` inside our directory under $XDG_STATE_HOME or $XDG_CONFIG_HOME. NULL names the
 * directory itself. */
NEVER_NULL char *dirs_state(const char *name);
NEVER_NULL char *dirs_config(const char *name);

/* Adds where each link among our settings leads, as a manager of dotfiles makes them, and each
 * further link on the way. Whoever writes there changes the settings. */
void dirs_list_linked_config(struct strv *out);
/* Adds those, and both of our directories. */
void dirs_list_own(struct strv *out);

/* The directory of the running sessions' sockets. It is under the state directory, so that a
 * second terminal finds it however the user logged in. Makes it if needed (mode 0700) and returns a
 * descriptor for it. */
int dirs_open_runtime(struct error *err);
