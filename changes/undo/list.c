#include "changes/undo/list.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/path.h"
#include "base/system/dirs.h"
#include "base/text.h"
#include "changes/classify.h"
#include "changes/files.h"

/* A rename crosses no mount, even of the same filesystem. */
static uint64_t mount_of(const char *directory)
{
    struct statx st;
    if (statx(AT_FDCWD, directory, AT_SYMLINK_NOFOLLOW, STATX_MNT_ID, &st) < 0)
        return 0;
    return st.stx_mask & STATX_MNT_ID ? st.stx_mnt_id
                                      : (uint64_t)st.stx_dev_major << 32 | st.stx_dev_minor;
}

/* The nearest directory above the path that is there before and after. */
static char *lasting_parent(const struct undo_items *items, const char *path)
{
    char *parent = path_parent(path);
    for (struct entry now; parent[1];) {
        const struct undo_item *item = item_find(items, parent);
        if (!(item_is_pending(item) && item_removes_directory(item)) &&
            files_inspect(items->timeline->root_fd, parent + 1, &now) == 0 && S_ISDIR(now.mode))
            break;
        auto_free char *below = parent;
        parent = path_parent(below);
    }
    return parent;
}

/* As high as the user's own directories go, so that few layers are needed. */
static char *choose_root(const struct undo_items *items, const char *start)
{
    const char *project = items->timeline->project;
    uint64_t mount = mount_of(start);
    if (path_below(start, project) && mount_of(project) == mount && project[1] &&
        access(project, W_OK) == 0)
        return xstrdup(project);
    auto_free char *home = dirs_home();
    char *root = xstrdup(start);
    while (!text_is(root, home)) {
        auto_free char *above = path_parent(root);
        struct stat st;
        if (!above[1] || mount_of(above) != mount || access(above, W_OK) < 0 ||
            stat(above, &st) < 0 || st.st_mode & S_ISVTX)
            break;
        free(root);
        root = take_ptr(&above);
    }
    return root;
}

/* Takes `root`. Negative if there are too many. */
static int obtain_layer(struct layers *layers, char *root)
{
    auto_free char *owned = root;
    for (unsigned i = 0; i < layers->count; i++) {
        if (text_is(layers->items[i].root, root))
            return (int)i;
    }
    int fd = layers->count < LAYERS_MAX ? open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0)
        return -1;
    layers->items[layers->count] = (struct layer){ take_ptr(&owned), fd, -1 };
    return (int)layers->count++;
}

static void add_change(const struct undo_item *item, const struct layers *layers, unsigned layer,
                       struct changes *list)
{
    const char *root = layers->items[layer].root;
    struct change *change = changes_add(list, layer, path_below(item_path(item), root));
    if (layer)
        change_name_below(change, root);
    change->flags = CHANGE_SELECTED | (item->keeps_time ? CHANGE_KEEPS_TIME : 0) |
                    (classify_is_repository_data(change->name) ? CHANGE_REPOSITORY : 0);
    change->before = item->now;
    change->after = item->wanted;
    change->before.digest = change->after.digest = (struct digest){ 0 };
    if (entry_has_contents(&item->wanted) || (S_ISDIR(item->wanted.mode) && item->contents.path)) {
        change->source_fd = item->contents.dir_fd;
        change->source = xstrdup(item->contents.path);
    }
}

void list_build(struct undo_items *items, struct layers *layers, struct changes *list)
{
    const char *project = items->timeline->project;
    const struct undo_item *top = item_find(items, project);
    if (!item_is_pending(top) || !item_removes_directory(top))
        obtain_layer(layers, xstrdup(project));

    auto_map struct map layer_by_parent = { 0 };
    map_for_each(struct undo_item, item, &items->items) {
        if (item->is_left || !(item->now.mode || item->wanted.mode))
            continue;
        auto_free char *parent = path_parent(item_path(item));
        int *layer = map_find(&layer_by_parent, MAP_TEXT(parent));
        if (!layer) {
            auto_free char *start = lasting_parent(items, item_path(item));
            layer = map_obtain(&layer_by_parent, MAP_TEXT(parent), sizeof(*layer));
            *layer = obtain_layer(layers, choose_root(items, start));
        }
        if (*layer < 0)
            item_leave(item, "there are too many places for one undo: run it again");
        else
            add_change(item, layers, (unsigned)*layer, list);
    }
    changes_sort(list);
}

struct undo_item *list_item(const struct undo_items *items, const struct layers *layers,
                            const struct change *change)
{
    auto_free char *path = path_join(layers->items[change->layer].root, change->path);
    return item_find(items, path);
}
