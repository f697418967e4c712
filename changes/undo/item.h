/* The paths that an undo is about, and what is to become of each. */
#pragma once

#include "changes/undo/timeline.h"

/* A value in `items`, whose key is the absolute path. */
struct undo_item {
    /* What is there, and what was. A ref that is not loose has a digest as in keep/log.h. */
    struct entry now, wanted;
    /* Of `wanted`; without a path if there are none. */
    struct contents contents;
    /* The first and the last change that is taken back. NULL for a path that only has to make way
     * for another, or to hold it. */
    const struct kept_change *first, *last;
    bool keeps_time;
    /* It stays as it is, and the user is told why unless that is NULL. */
    bool is_left;
    char *reason;
    /* It is left because of what somebody did since. */
    bool is_conflict;
};

struct undo_items {
    struct timeline *timeline;
    struct map items;
    /* A folder in the store for what git's data needs, or NULL. */
    char *scratch;
};

struct item_list {
    ARRAY_OF(struct undo_item *);
};

static inline const char *item_path(const struct undo_item *item)
{
    return map_key(item);
}

static inline bool item_is_pending(const struct undo_item *item)
{
    return item && !item->is_left;
}

static inline bool item_removes_directory(const struct undo_item *item)
{
    return S_ISDIR(item->now.mode) && !S_ISDIR(item->wanted.mode);
}

struct undo_item *item_find(const struct undo_items *items, const char *path);
/* That of the nearest folder above the path that has one, or NULL. */
struct undo_item *item_find_above(const struct undo_items *items, const char *path);
/* A new one has `now` filled in. */
NEVER_NULL struct undo_item *item_obtain(struct undo_items *items, const char *path);
/* Both take NULL. The second does nothing to an item that is left already. */
void item_leave_quietly(struct undo_item *item);
void item_leave(struct undo_item *item, const char *format, ...) PRINTF_LIKE(2, 3);
/* A directory comes before what is in it. */
void items_sort(const struct undo_items *items, struct item_list *out);
/* Makes the scratch folder if need be, and returns the path of `name` in it. */
NEVER_NULL char *items_scratch_path(struct undo_items *items, const char *name);
/* Not the timeline. */
void items_free(struct undo_items *items);
