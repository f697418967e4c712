/* Remembers what was found out about paths, for a second at most, so that it need not be looked up
 * again. One table for the process. Any thread may call these, and none allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum path_fact {
    PATH_HOLDS_NO_LINK,
    PATH_IS_PLAIN_PROGRAM,
    PATH_OPENS_HARMLESSLY,
};

/* `detail` is whatever else the fact depends on. Make the key before looking: it is of no use after
 * the next change. */
uint64_t path_cache_key(enum path_fact fact, uint64_t detail, const char *path, size_t length);
bool path_cache_has(uint64_t key);
void path_cache_add(uint64_t key);
/* For every call that may change where a path leads. What others do is noticed within a second. */
void path_cache_forget(void);
