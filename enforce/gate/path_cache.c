#include "enforce/gate/path_cache.h"

#include <stdatomic.h>
#include <time.h>

#include "base/map.h"

enum {
    SLOTS = 2048
};

/* Only the keys are kept, which needs no lock. The hash has a secret, so nobody can make two facts
 * with one key. */
static _Atomic uint64_t slots[SLOTS];
static _Atomic uint64_t changes;

uint64_t path_cache_key(enum path_fact fact, uint64_t detail, const char *path, size_t length)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    /* Both parts only grow, so an era never comes back. */
    uint64_t era = changes + (uint64_t)now.tv_sec;
    const uint64_t parts[] = { era, fact, detail, map_hash(path, length) };
    return map_hash(parts, sizeof(parts));
}

bool path_cache_has(uint64_t key)
{
    return atomic_load_explicit(&slots[key % SLOTS], memory_order_relaxed) == key;
}

void path_cache_add(uint64_t key)
{
    atomic_store_explicit(&slots[key % SLOTS], key, memory_order_relaxed);
}

void path_cache_forget(void)
{
    changes++;
}
