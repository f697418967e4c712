#include "enforce/gate/plain_programs.h"

#include <stdatomic.h>
#include <time.h>

#include "base/map.h"

enum {
    SLOTS = 256,
    SETTLED_AFTER_S = 2
};

/* Only the keys are kept, which needs no lock. The hash has a secret, so nobody can make two files
 * with one key. */
static _Atomic uint64_t slots[SLOTS];

/* With the present second, since the file's mount or its loader may change too. */
static uint64_t key_of(const struct resolved *file)
{
    const struct stat *st = &file->st;
    const uint64_t parts[] = { st->st_dev,
                               st->st_ino,
                               (uint64_t)st->st_size,
                               (uint64_t)st->st_ctim.tv_sec,
                               (uint64_t)st->st_ctim.tv_nsec,
                               map_hash(MAP_TEXT(file->name)),
                               (uint64_t)time(NULL) };
    return map_hash(parts, sizeof(parts));
}

bool plain_programs_have(const struct resolved *file)
{
    uint64_t key = key_of(file);
    return slots[key % SLOTS] == key;
}

void plain_programs_add(const struct resolved *file)
{
    uint64_t key = key_of(file);
    /* Times are coarse, so a file that was just written may change without showing it. */
    if (file->st.st_ctim.tv_sec < time(NULL) - SETTLED_AFTER_S)
        slots[key % SLOTS] = key;
}
