#include "changes/undo/remade.h"

#include "base/path.h"

/* The outermost folder above the path that the log has as gone, though one is there; or NULL. */
static struct undo_item *find_remade(const struct undo_items *items, const char *path)
{
    struct undo_item *found = NULL;
    for (struct undo_item *item; (item = item_find_above(items, path)); path = item_path(item)) {
        if (S_ISDIR(item->first->before.mode) && !item->last->after.mode && S_ISDIR(item->now.mode))
            found = item;
    }
    return found;
}

/* Where the folder went, going by one of its files. The caller frees it. */
static char *find_new_name(const struct timeline *timeline, const struct undo_item *folder,
                           const struct undo_item *file)
{
    const char *arrival = timeline->log.changes.items[file->first->where - 1].path;
    size_t inside = strlen(item_path(file)) - strlen(item_path(folder)), length = strlen(arrival);
    return xstrndup(arrival, length > inside ? length - inside : length);
}

static void leave_old_one(struct undo_items *items, const char *path, const char *earlier_name)
{
    struct undo_item *top = item_find(items, path);
    if (!item_is_pending(top) || !top->now.mode || top->first->is_incidental)
        return;
    item_leave(top, "it is the earlier %s, which has been made anew",
               timeline_name(items->timeline, earlier_name));
    map_for_each(struct undo_item, item, &items->items)
        if (item != top && path_below(item_path(item), path))
            item_leave_quietly(item);
}

void remade_leave(struct undo_items *items)
{
    map_for_each(struct undo_item, item, &items->items) {
        const struct undo_item *folder =
            item->first->is_incidental ? find_remade(items, item_path(item)) : NULL;
        if (!folder)
            continue;
        item_leave_quietly(item);
        if (item->first->how == KEPT_MOVED && item->first->where) {
            auto_free char *new_name = find_new_name(items->timeline, folder, item);
            leave_old_one(items, new_name, item_path(folder));
        }
    }
}
