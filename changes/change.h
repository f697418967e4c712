/* What lies at a path before and after a run, and lists of that. Makes no system calls. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/buf.h"
#include "base/error.h"

enum {
    STAGE_FORMAT_VERSION = 1,
    /* The project, and the git directory that a linked worktree keeps outside it. */
    STAGE_LAYERS_MAX = 2,
    /* An undo has one for each filesystem. */
    LAYERS_MAX = 16,
    STAGE_PATH_MAX = 4000,
    NS_PER_MS = 1000000,
    NS_PER_SECOND = 1000000000,
    DIGEST_SIZE = 32,
    DIGEST_HEX_SIZE = 2 * DIGEST_SIZE + 1,
};

struct digest {
    unsigned char bytes[DIGEST_SIZE];
};

/* One version of a file, link or directory. Zeroed, it says that nothing is there. */
struct entry {
    uint32_t mode;
    uint64_t inode;
    int64_t size;
    int64_t modified_ns;
    int64_t changed_ns;
    /* Of the contents, where someone has asked for it. */
    struct digest digest;
};

enum change_flag {
    /* The real path is no longer what the run saw. */
    CHANGE_CONFLICT = 1 << 0,
    /* The staged version asks for nothing: it was equal to the real one, or has been applied. */
    CHANGE_SETTLED = 1 << 1,
    /* Only some of the staged version's hunks are in `content`. */
    CHANGE_PARTIAL = 1 << 2,
    /* Git's own data, which is applied whole or not at all. */
    CHANGE_REPOSITORY = 1 << 3,
    CHANGE_PROTECTED = 1 << 4,
    /* A device, FIFO or socket, or a file past the size limit. */
    CHANGE_REFUSED = 1 << 5,
    CHANGE_DROPS_SET_ID = 1 << 6,
    CHANGE_SELECTED = 1 << 7,
    /* In a baseline: a rollback would make the staged version pending again. */
    CHANGE_APPLIED = 1 << 8,
    /* For a loose ref that comes or goes, `before.digest` is what packed-refs had (git/refs.h). */
    CHANGE_KNOWS_PACKED = 1 << 9,
    /* The new file keeps its time, rather than get the present one. */
    CHANGE_KEEPS_TIME = 1 << 10,
};

struct change {
    unsigned layer;
    /* As people know it: from the top of the project, a linked git directory being ".git". */
    char *name;
    /* From the top of the layer. Points into `name`. */
    const char *path;
    unsigned flags;
    struct entry before;
    struct entry after;
    /* For a git index, what each side lists, whatever file times it has cached. Else zero. */
    struct digest index_before;
    struct digest index_after;
    struct buf content;
    /* Where `after` lies, if that is not at `path` in the layer's files. The descriptor is
     * borrowed. */
    int source_fd;
    char *source;
};

/* A zeroed struct is empty. Sorted, a directory comes before everything in it. */
struct changes {
    ARRAY_OF(struct change);
};

#define changes_for_each array_for_each

bool digest_equal(const struct digest *a, const struct digest *b);
bool digest_is_set(const struct digest *digest);
struct digest digest_of(const void *data, size_t size);

/* The very same version: nothing wrote to it, replaced it or changed its mode. */
bool entry_is_untouched(const struct entry *then, const struct entry *now);
/* The same as far as a rename or a faithful copy preserves it. */
bool entry_looks_alike(const struct entry *a, const struct entry *b);
static inline bool entry_has_contents(const struct entry *entry)
{
    return S_ISREG(entry->mode) || S_ISLNK(entry->mode);
}

/* 'A', 'D', 'M', or 'T' when one kind of thing replaces another. */
char change_letter(const struct change *change);
/* A directory stays, with another mode. */
bool change_is_directory_mode(const struct change *change);

/* The result is zeroed but for its names, and valid until the list next changes. */
struct change *changes_add(struct changes *list, unsigned layer, const char *path);
/* Names a change by its absolute path, for a layer that is neither the project nor its git's. */
void change_name_below(struct change *change, const char *root);
/* Leaves out `content`. */
struct change *changes_add_copy(struct changes *list, const struct change *change);
int changes_compare(const void *left, const void *right);
void changes_sort(struct changes *list);
/* In a sorted list. NULL if there is none. */
struct change *changes_find(const struct changes *list, unsigned layer, const char *path);
struct change *changes_find_parent(const struct changes *list, const struct change *change);
bool changes_has_children(const struct changes *list, const struct change *change);
size_t changes_count_with(const struct changes *list, unsigned flags);
/* Drops the changes that have none of `flags`. */
void changes_keep(struct changes *list, unsigned flags);
void changes_free(struct changes *list);
#define auto_changes auto_with(changes_free)
