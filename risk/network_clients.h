/* What a program's connections are for, going by its command line. */
#pragma once

#include "base/net/host_name.h"
#include "base/shared/act.h"

struct agent_profile;

/* Whether the caller's work does not need this connection: an update check, or statistics. */
bool network_is_background(const struct act *act, const struct destination *to);
/* The same for the agent and the programs that it starts for itself, going by its profile. */
bool network_is_housekeeping(const struct agent_profile *agent, const struct act *act,
                             const struct destination *to);

/* Such a program looks for a newer version of itself at its registry, and copes without one. */
bool network_is_package_manager(const char *exe, char *const *argv);

/* Whether the program is a build daemon or its client. Such a pair must be on one side of a jail:
 * a daemon outside would write the real files, and one inside would take the user's own builds. */
bool network_is_build_daemon(const char *exe, char *const *argv);
