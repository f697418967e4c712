/* A directory to which people add YAML files. */
#pragma once

#include "base/error.h"
#include "base/strv.h"

/* Adds their paths to `out` in the order of their names, and those of other files to `others`,
 * which may be NULL. Editors' hidden files and backups go in neither. A directory that is not there
 * has none. */
int yaml_directory_list(const char *directory, struct strv *out, struct strv *others,
                        struct error *err);
