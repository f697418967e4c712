/* The hash table. A key is any bytes; a value is a block of memory that the map owns and never
 * moves. A zeroed struct is empty. Whoever chooses the keys cannot make them collide.
 *
 *     struct total *total = map_obtain(&totals, MAP_TEXT(host), sizeof(*total));
 *     struct process **known = map_find(&by_pid, MAP_KEY(pid));
 */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/mem.h"

struct map {
    size_t count;
    struct map_entry **buckets, *first, *last;
    size_t bucket_count;
};

/* A string, or a variable without padding, as the `key` and `key_size` of a call. */
#define MAP_TEXT(text) (text), strlen(text)
#define MAP_KEY(variable) &(variable), sizeof(variable)

/* NULL if there is no such key. */
void *map_find(const struct map *map, const void *key, size_t key_size);
/* The key's value; if it has none, a new one of `value_size` zeroed bytes. */
NEVER_NULL void *map_obtain(struct map *map, const void *key, size_t key_size, size_t value_size);
/* Frees a value that this map gave. Takes NULL. */
void map_remove(struct map *map, void *value);
/* The value's key, with a NUL after it. */
const char *map_key(const void *value);

/* The value added after `value`, the first for NULL, and NULL after the last. */
void *map_next(const struct map *map, const void *value);
/* Declares `value`, a `type *`, and goes in the order of adding. The body may remove `value`. */
#define map_for_each(type, value, map)                                                             \
    for (__typeof__(type) *(value) = map_next(map, NULL), *next_##value;                           \
         (value) && (next_##value = map_next(map, value), true); (value) = next_##value)

/* Frees the keys and the values, but nothing that those point to. */
void map_free(struct map *map);
#define auto_map auto_with(map_free)

/* SipHash, with a secret of this process. */
uint64_t map_hash(const void *key, size_t size);
