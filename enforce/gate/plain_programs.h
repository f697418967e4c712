/* Remembers which files are programs for this machine, and no scripts, so that each exec need not
 * read them again. Any thread may call these, and neither allocates. */
#pragma once

#include "enforce/gate/resolve.h"

/* False as soon as the file has changed. */
bool plain_programs_have(const struct resolved *file);
void plain_programs_add(const struct resolved *file);
