#include "changes/undo/item.h"

#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "changes/keep/version.h"

struct undo_item *item_find(const struct undo_items *items, const char *path)
{
    return map_find(&items->items, MAP_TEXT(path));
}

struct undo_item *item_find_above(const struct undo_items *items, const char *path)
{
    auto_free char *folder = xstrdup(path);
    struct undo_item *item = NULL;
    for (char *slash; !item && (slash = strrchr(folder, '/')) > folder;) {
        *slash = '\0';
        item = item_find(items, folder);
    }
    return item;
}

struct undo_item *item_obtain(struct undo_items *items, const char *path)
{
    struct undo_item *item = item_find(items, path);
    if (item)
        return item;
    item = map_obtain(&items->items, MAP_TEXT(path), sizeof(*item));
    int result = version_inspect(items->timeline->root_fd, path, &item->now);
    if (result < 0)
        item_leave(item, "it cannot be inspected: %s", strerror(-result));
    return item;
}

void item_leave_quietly(struct undo_item *item)
{
    if (!item)
        return;
    item->is_left = true;
    free(take_ptr(&item->reason));
}

void item_leave(struct undo_item *item, const char *format, ...)
{
    if (!item_is_pending(item))
        return;
    auto_buf struct buf reason = { 0 };
    va_list args;
    va_start(args, format);
    buf_vprintf(&reason, format, args);
    va_end(args);
    item->is_left = item->is_conflict = true;
    item->reason = buf_take(&reason);
}

static int compare_items(const void *left, const void *right)
{
    return strcmp(item_path(*(struct undo_item *const *)left),
                  item_path(*(struct undo_item *const *)right));
}

void items_sort(const struct undo_items *items, struct item_list *out)
{
    map_for_each(struct undo_item, item, &items->items)
        array_add(out, item);
    array_sort(out, compare_items);
}

char *items_scratch_path(struct undo_items *items, const char *name)
{
    if (!items->scratch) {
        items->scratch = xasprintf("scratch-%d", getpid());
        (void)dir_remove_all(items->timeline->store.dir_fd, items->scratch, NULL);
        (void)dir_make_all(items->timeline->store.dir_fd, items->scratch, 0700, NULL);
    }
    return path_join(items->scratch, name);
}

void items_free(struct undo_items *items)
{
    map_for_each(struct undo_item, item, &items->items) {
        free(item->contents.path);
        free(item->reason);
    }
    map_free(&items->items);
    if (items->scratch)
        (void)dir_remove_all(items->timeline->store.dir_fd, items->scratch, NULL);
    free(take_ptr(&items->scratch));
}
