#include "base/map.h"

#include <sodium.h>
#include <stdint.h>
#include <sys/auxv.h>

struct map_entry {
    struct map_entry *same_bucket, *previous, *next;
    uint64_t hash;
    const char *key; /* stored after the value */
    size_t key_size;
    max_align_t value[];
};

static struct map_entry *entry_of(const void *value)
{
    return (struct map_entry *)((const char *)value - offsetof(struct map_entry, value));
}

/* Its secret is the 16 random bytes that the kernel gives every program: no system call. */
uint64_t map_hash(const void *key, size_t size)
{
    uint64_t hash;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel passes it. */
    crypto_shorthash((unsigned char *)&hash, key, size, (const void *)getauxval(AT_RANDOM));
    return hash;
}

static struct map_entry **bucket_of(const struct map *map, uint64_t hash)
{
    return &map->buckets[hash & (map->bucket_count - 1)];
}

static void *find(const struct map *map, uint64_t hash, const void *key, size_t size)
{
    for (struct map_entry *at = map->count ? *bucket_of(map, hash) : NULL; at; at = at->same_bucket)
        if (at->hash == hash && at->key_size == size && memcmp(at->key, key, size) == 0)
            return at->value;
    return NULL;
}

void *map_find(const struct map *map, const void *key, size_t key_size)
{
    return find(map, map_hash(key, key_size), key, key_size);
}

static void put_in_bucket(struct map *map, struct map_entry *entry)
{
    struct map_entry **bucket = bucket_of(map, entry->hash);
    entry->same_bucket = *bucket;
    *bucket = entry;
}

static void grow(struct map *map)
{
    free(map->buckets);
    map->bucket_count = map->bucket_count ? map->bucket_count * 2 : 16;
    map->buckets = xcalloc(map->bucket_count, sizeof(struct map_entry *));
    for (struct map_entry *entry = map->first; entry; entry = entry->next)
        put_in_bucket(map, entry);
}

void *map_obtain(struct map *map, const void *key, size_t key_size, size_t value_size)
{
    uint64_t hash = map_hash(key, key_size);
    void *value = find(map, hash, key, key_size);
    if (value)
        return value;

    if (map->count++ == map->bucket_count)
        grow(map);
    struct map_entry *entry = xcalloc(1, sizeof(*entry) + value_size + key_size + 1);
    entry->hash = hash;
    entry->key = memcpy((char *)entry->value + value_size, key, key_size);
    entry->key_size = key_size;
    entry->previous = map->last;
    *(map->last ? &map->last->next : &map->first) = entry;
    map->last = entry;
    put_in_bucket(map, entry);
    return entry->value;
}

void map_remove(struct map *map, void *value)
{
    if (!value)
        return;
    struct map_entry *entry = entry_of(value), **place = bucket_of(map, entry->hash);
    while (*place != entry)
        place = &(*place)->same_bucket;
    *place = entry->same_bucket;
    *(entry->previous ? &entry->previous->next : &map->first) = entry->next;
    *(entry->next ? &entry->next->previous : &map->last) = entry->previous;
    map->count--;
    free(entry);
}

const char *map_key(const void *value)
{
    return entry_of(value)->key;
}

void *map_next(const struct map *map, const void *value)
{
    struct map_entry *next = value ? entry_of(value)->next : map->first;
    return next ? next->value : NULL;
}

void map_free(struct map *map)
{
    for (struct map_entry *entry = map->first, *next; entry; entry = next) {
        next = entry->next;
        free(entry);
    }
    free(map->buckets);
    *map = (struct map){ 0 };
}
