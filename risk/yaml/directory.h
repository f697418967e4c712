/* A directory to which people add YAML files. */
#pragma once

#include "base/error.h"
#include "base/strv.h"

/* Adds their paths in the order of their names, without editors' hidden files and backups. A
 * directory that is not there has none. */
int yaml_directory_list(const char *directory, struct strv *out, struct error *err);
