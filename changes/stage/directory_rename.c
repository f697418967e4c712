#include "changes/stage/directory_rename.h"

#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "changes/files.h"
#include "changes/stage/overlay.h"

enum {
    DEPTH_MAX = 128
};

/* Inside the caller's root, where the real project is out of reach. */
static int open_as_seen_by(pid_t tid, const char *path, int flags)
{
    auto_free char *root = xasprintf("/proc/%d/root", tid);
    auto_close int root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root_fd < 0)
        return negative_errno();
    return open_resolved(root_fd, path, flags | O_DIRECTORY, 0,
                         RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
}

static char *path_of(int fd)
{
    auto_free char *link = xasprintf("/proc/self/fd/%d", fd);
    return link_read(AT_FDCWD, link);
}

char *directory_rename_find(pid_t tid, int dir_fd, const char *path)
{
    auto_free char *link = dir_fd == AT_FDCWD ? xasprintf("/proc/%d/cwd", tid)
                                              : xasprintf("/proc/%d/fd/%d", tid, dir_fd);
    auto_free char *start = *path == '/' ? xstrdup("/") : link_read(AT_FDCWD, link);
    if (!start)
        return NULL;
    auto_free char *whole = path_join(start, path);
    auto_close int fd = open_as_seen_by(tid, whole, O_PATH | O_NOFOLLOW);
    struct statfs filesystem;
    if (fd < 0 || fstatfs(fd, &filesystem) < 0 || filesystem.f_type != OVERLAYFS_SUPER_MAGIC)
        return NULL;
    return path_of(fd);
}

static bool is_pinned(const struct layer *layer, const char *path)
{
    struct entry real;
    if (files_inspect(layer->real_fd, path, &real) < 0 || !S_ISDIR(real.mode))
        return false;
    return overlay_shows_through(layer->files_fd, path);
}

static int move_directory(const struct layer *layer, int from_fd, const char *from, int to_fd,
                          const char *to, unsigned depth);

static int move_entries(const struct layer *layer, int from_fd, int to_fd, unsigned depth)
{
    auto_strv struct strv names = { 0 };
    int result = files_list(from_fd, ".", &names);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        const char *name = names.items[i];
        result = files_move(from_fd, name, to_fd, name);
        if (result == -EXDEV || result == -EACCES)
            result = move_directory(layer, from_fd, name, to_fd, name, depth + 1);
    }
    return result;
}

static int open_on_same_mount(int dir_fd, const char *name)
{
    return open_resolved(dir_fd, name, O_PATH | O_DIRECTORY, 0,
                         RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
}

/* Underneath the overlay, which takes no list that names another user. */
static int copy_lists(const struct layer *layer, int old_fd, int new_fd)
{
    auto_free char *old = path_of(old_fd);
    auto_free char *new = path_of(new_fd);
    const char *from = old ? path_below(old, layer->root) : NULL;
    const char *to = new ? path_below(new, layer->root) : NULL;
    return from && to ? files_copy_directory_lists(layer->files_fd, from, layer->files_fd, to)
                      : -EXDEV;
}

static int move_directory(const struct layer *layer, int from_fd, const char *from, int to_fd,
                          const char *to, unsigned depth)
{
    struct entry entry;
    auto_close int old_fd = depth < DEPTH_MAX ? open_on_same_mount(from_fd, from) : -ELOOP;
    int result = old_fd < 0 ? old_fd : files_inspect(from_fd, from, &entry);
    if (result < 0)
        return result;
    if (mkdirat(to_fd, to, 0700) < 0)
        return negative_errno();

    auto_close int new_fd = open_on_same_mount(to_fd, to);
    result = new_fd < 0 ? new_fd : files_set_mode(from_fd, from, entry.mode | S_IRWXU);
    if (result == 0)
        result = copy_lists(layer, old_fd, new_fd);
    if (result == 0)
        result = move_entries(layer, old_fd, new_fd, depth);
    if (result == 0 && unlinkat(from_fd, from, AT_REMOVEDIR) < 0)
        result = negative_errno();
    if (result < 0) {
        (void)move_entries(layer, new_fd, old_fd, depth);
        unlinkat(to_fd, to, AT_REMOVEDIR);
        (void)files_set_mode(from_fd, from, entry.mode);
        return result;
    }
    (void)files_set_time(to_fd, to, entry.modified_ns);
    (void)files_set_mode(to_fd, to, entry.mode);
    return 0;
}

static int remake(const struct layer *layer, pid_t tid, const char *path)
{
    auto_free char *parent = path_parent(path);
    auto_close int parent_fd = open_as_seen_by(tid, parent, O_PATH);
    struct statfs filesystem;
    if (parent_fd < 0 || fstatfs(parent_fd, &filesystem) < 0 ||
        filesystem.f_type != OVERLAYFS_SUPER_MAGIC)
        return -EXDEV;
    auto_free char *temporary = xasprintf(".shadow-wrap-rename-%d", tid);
    int result = move_directory(layer, parent_fd, path_name(path), parent_fd, temporary, 0);
    return result < 0 ? result : files_move(parent_fd, temporary, parent_fd, path_name(path));
}

int directory_rename_prepare(const char *stage_id, pid_t tid, const char *path)
{
    auto_stage struct stage *stage = NULL;
    int result = stage_open(stage_id, &stage, NULL);
    for (unsigned i = 0; result == 0 && i < stage->layers.count; i++) {
        const char *inside = path_below(path, stage->layers.items[i].root);
        if (inside && *inside && is_pinned(&stage->layers.items[i], inside))
            return remake(&stage->layers.items[i], tid, path);
    }
    return result;
}
