#include "changes/undo/tree.h"

#include <fcntl.h>

#include "base/path.h"
#include "changes/classify.h"
#include "changes/files.h"
#include "changes/keep/version.h"

enum {
    USUAL_DIRECTORY_MODE = S_IFDIR | 0755
};

static bool keep_holders(const struct undo_items *items)
{
    bool changed = false;
    map_for_each(struct undo_item, item, &items->items) {
        struct undo_item *holder = item->is_conflict && item->contents.holder && item->reason
                                       ? item_find(items, item->contents.holder)
                                       : NULL;
        if (item_is_pending(holder)) {
            item_leave(holder, "it is the only copy of %s",
                       timeline_name(items->timeline, item_path(item)));
            changed = true;
        }
    }
    return changed;
}

static uint32_t last_directory_mode(const struct timeline *timeline, const char *path)
{
    const struct path_changes *changes = map_find(&timeline->paths, MAP_TEXT(path));
    for (size_t i = changes ? changes->count : 0; i-- > 0;) {
        if (S_ISDIR(changes->items[i]->before.mode))
            return changes->items[i]->before.mode;
    }
    return USUAL_DIRECTORY_MODE;
}

/* Whether `path` is, or can be made, a directory that stays. A link there would lead elsewhere. */
static bool provide_directory(struct undo_items *items, const char *path)
{
    struct undo_item *item = item_find(items, path);
    if (item_is_pending(item) && item_removes_directory(item))
        item_leave_quietly(item);
    if (item_is_pending(item))
        return S_ISDIR(item->wanted.mode);
    struct entry now;
    if (!path[1] || files_inspect(items->timeline->root_fd, path + 1, &now) < 0 || now.mode)
        return !path[1] || S_ISDIR(now.mode);

    auto_free char *parent = path_parent(path);
    if (!provide_directory(items, parent))
        return false;
    item = item_obtain(items, path);
    item_leave_quietly(item);
    item->now = now;
    item->wanted = (struct entry){ last_directory_mode(items->timeline, path) };
    item->is_left = item->is_conflict = false;
    return true;
}

static bool provide_parents(struct undo_items *items, const struct item_list *list)
{
    bool changed = false;
    array_for_each(at, list) {
        struct undo_item *item = *at;
        auto_free char *parent = item->is_left ? NULL : path_parent(item_path(item));
        if (parent && item->wanted.mode && !provide_directory(items, parent)) {
            item_leave(item, "something else is in the place of its folder");
            changed = true;
        }
    }
    return changed;
}

/* A redo brings a file back by a rename, which counts as a change to it. */
static bool is_users(const struct timeline *timeline, const char *path, const struct entry *now)
{
    if (S_ISDIR(now->mode) || now->changed_ns <= timeline->active_ns)
        return false;
    int64_t born_ns = files_birth_time(AT_FDCWD, path);
    return now->modified_ns > timeline->active_ns || born_ns > timeline->active_ns ||
           !timeline->log.steps.count || born_ns / NS_PER_MS < timeline->log.steps.items[0].time_ms;
}

/* Whether all of it is made again at will, and was there before the session ended. What has been
 * left for a reason stays so, or the rounds would never end. */
static bool list_disposable(const struct undo_items *items, const char *path, struct strv *out)
{
    const struct timeline *timeline = items->timeline;
    const struct undo_item *item = item_find(items, path);
    if (item && item->reason)
        return false;
    struct entry now;
    auto_strv struct strv names = { 0 };
    if (files_inspect(timeline->root_fd, path + 1, &now) < 0 || is_users(timeline, path, &now) ||
        (S_ISDIR(now.mode) && files_list(timeline->root_fd, path + 1, &names) < 0))
        return false;
    strv_add(out, path);
    for (size_t i = 0; i < names.count; i++) {
        auto_free char *below = path_join(path, names.items[i]);
        if (!list_disposable(items, below, out))
            return false;
    }
    return true;
}

static bool is_socket(const struct timeline *timeline, const char *path)
{
    struct entry now;
    return files_inspect(timeline->root_fd, path + 1, &now) == 0 && S_ISSOCK(now.mode);
}

/* The name of something that stays in the directory, or NULL. The caller frees it. */
static char *find_remainder(struct undo_items *items, struct keep_scope *scope,
                            const char *directory, struct strv *disposable)
{
    auto_strv struct strv names = { 0 };
    if (files_list(items->timeline->root_fd, directory + 1, &names) < 0)
        return xstrdup(directory);
    char *explained = NULL;
    for (size_t i = 0; i < names.count; i++) {
        auto_free char *path = path_join(directory, names.items[i]);
        const struct undo_item *inside = item_find(items, path);
        if (item_is_pending(inside) && !inside->wanted.mode)
            continue;
        if ((keep_scope_leaves_out(scope, path) || is_socket(items->timeline, path)) &&
            list_disposable(items, path, disposable))
            continue;
        free(explained);
        explained = take_ptr(&path);
        if (!inside)
            break;
    }
    return explained;
}

static bool empty_directories(struct undo_items *items, struct keep_scope *scope,
                              const struct item_list *list)
{
    bool changed = false;
    for (size_t i = list->count; i-- > 0;) {
        struct undo_item *item = list->items[i];
        if (item->is_left || !item_removes_directory(item))
            continue;
        auto_strv struct strv disposable = { 0 };
        auto_free char *remainder = find_remainder(items, scope, item_path(item), &disposable);
        for (size_t j = 0; !remainder && j < disposable.count; j++) {
            struct undo_item *inside = item_obtain(items, disposable.items[j]);
            item_leave_quietly(inside);
            inside->wanted = (struct entry){ 0 };
            inside->is_left = inside->is_conflict = false;
        }
        if (!remainder)
            continue;
        changed = true;
        item_leave(item, "it holds %s", timeline_name(items->timeline, remainder));
        if (!item->wanted.mode &&
            (item_find(items, remainder) || classify_repository(item_path(item))))
            item_leave_quietly(item);
    }
    return changed;
}

void tree_reconcile(struct undo_items *items, struct keep_scope *scope)
{
    for (bool changed = true; changed;) {
        auto_array struct item_list list = { 0 };
        items_sort(items, &list);
        changed = keep_holders(items);
        changed |= provide_parents(items, &list);
        changed |= empty_directories(items, scope, &list);
    }
}
