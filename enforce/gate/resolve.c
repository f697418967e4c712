#include "enforce/gate/resolve.h"

#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/system/proc.h"
#include "base/text.h"
#include "enforce/gate/thread_links.h"

enum {
    LINKS_MAX = 40,
    GO_ON = 1
};

/* The kernel's look-up, one name at a time. openat2 cannot follow links for us: it would find our
 * own /proc/self. `file->below` never holds a link, so looking at it cannot leave the thread's
 * root. */
struct walk {
    const struct lookup *lookup;
    struct resolved *file;
    size_t length; /* of file->below */
    bool from_root;
    char *rest; /* what is left of the path, at the end of `room` */
    char room[4 * PATH_MAX];
};

static void cut_below(struct walk *walk, size_t length)
{
    walk->file->below[walk->length = length] = '\0';
}

static void rebase(struct walk *walk, int fd, bool owns, bool from_root)
{
    resolved_free(walk->file);
    walk->file->base_fd = fd;
    walk->file->owns_base = owns;
    walk->from_root = from_root;
    cut_below(walk, 0);
}

static int rebase_on_opened(struct walk *walk, int fd, bool from_root)
{
    if (fd < 0)
        return fd == -EACCES ? -EPERM : fd;
    rebase(walk, fd, true, from_root);
    return 0;
}

static int open_path(int dir_fd, const char *path)
{
    int fd = openat(dir_fd, path, O_PATH | O_CLOEXEC);
    return fd < 0 ? negative_errno() : fd;
}

static int open_start(const struct lookup *lookup)
{
    char path[THREAD_LINK_PATH_SIZE];
    int fd = open_path(AT_FDCWD, thread_link_path(lookup->tid, lookup->dir_fd, path));
    return fd == -ENOENT ? -EBADF : fd;
}

static int open_root(const struct lookup *lookup)
{
    return lookup->dir_is_root ? open_start(lookup) : proc_open(lookup->tid, "root", O_PATH);
}

static bool root_is_known(const struct lookup *lookup)
{
    return lookup->root_fd >= 0 && !lookup->dir_is_root;
}

static int rebase_on_root(struct walk *walk)
{
    if (walk->from_root)
        cut_below(walk, 0);
    else if (root_is_known(walk->lookup))
        rebase(walk, walk->lookup->root_fd, false, true);
    else
        return rebase_on_opened(walk, open_root(walk->lookup), true);
    return 0;
}

static bool base_is_root(const struct walk *walk)
{
    struct stat base, root;
    auto_close int root_fd = open_root(walk->lookup);
    return fstat(walk->file->base_fd, &base) == 0 && fstat(root_fd, &root) == 0 &&
           base.st_dev == root.st_dev && base.st_ino == root.st_ino;
}

static int step_down(struct walk *walk, const char *name, size_t length)
{
    struct resolved *file = walk->file;
    if (length > NAME_MAX)
        return -ENAMETOOLONG;
    if (walk->length + length + 2 > sizeof(file->below)) {
        int result = rebase_on_opened(walk, open_path(file->base_fd, file->below), false);
        if (result < 0)
            return result;
    }
    if (walk->length)
        file->below[walk->length++] = '/';
    memcpy(file->below + walk->length, name, length);
    cut_below(walk, walk->length + length);
    return 0;
}

static int step_up(struct walk *walk)
{
    const char *below = walk->file->below, *last = path_name(below);
    if (walk->length)
        cut_below(walk, last > below ? (size_t)(last - below) - 1 : 0);
    else if (!walk->from_root && !base_is_root(walk))
        return rebase_on_opened(walk, open_path(walk->file->base_fd, ".."), false);
    return 0;
}

static bool is_in_procfs(const struct resolved *file)
{
    /* Spares an ordinary link the three calls below. */
    static const char *const names[] = { "self", "thread-self", "exe", "cwd", "root", NULL };
    const char *name = path_name(file->below);
    if (!text_in(name, names) && (*name < '0' || *name > '9'))
        return false;

    struct statfs kind;
    auto_close int fd = openat(file->base_fd, file->below, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return fd >= 0 && fstatfs(fd, &kind) == 0 && kind.f_type == PROC_SUPER_MAGIC;
}

/* Links under /proc lead to a file itself, which may have no name, and not to their text. */
static int follow_proc_link(struct walk *walk)
{
    const struct resolved *file = walk->file;
    const char *name = path_name(file->below);
    if (!TEXT_IN(name, "self", "thread-self"))
        return rebase_on_opened(walk, open_path(file->base_fd, file->below), false);

    /* A thread may have a directory and descriptors of its own, which only thread-self shows. */
    pid_t tid = walk->lookup->tid;
    struct proc_kin kin = { .pid = tid };
    char task[THREAD_LINK_PATH_SIZE] = ".";
    if (text_is(name, "self"))
        proc_read_kin(tid, &kin);
    else
        text_put_int(stpcpy(task, "task/"), tid);
    return rebase_on_opened(walk, proc_open(kin.pid, task, O_PATH), false);
}

/* Returns 1 if the last name was a link, which it has followed, and 0 if it was none. */
static int follow_link(struct walk *walk)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(walk->file->base_fd, walk->file->below, target, sizeof(target));
    int result = length < 0 ? negative_errno() : 0;
    if (result == -EINVAL)
        return 0;
    if (is_in_procfs(walk->file)) {
        result = follow_proc_link(walk);
    } else if (length > walk->rest - walk->room) {
        result = -E2BIG;
    } else if (length > 0) {
        walk->rest = memcpy(walk->rest - length, target, (size_t)length);
        result = target[0] == '/' ? rebase_on_root(walk) : step_up(walk);
    }
    return result < 0 ? result : 1;
}

static int stat_below(struct resolved *file)
{
    int flags = AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT;
    return fstatat(file->base_fd, file->below, &file->st, flags) < 0 ? negative_errno() : 0;
}

/* Few paths hold a link, and one call shows that. Returns GO_ON if it cannot tell. */
static int skip_to_end(struct walk *walk)
{
    struct resolved *file = walk->file;
    size_t length = walk->length, left = strlen(walk->rest);
    if (length + left + 2 > sizeof(file->below) || (!walk->from_root && strstr(walk->rest, "..")))
        return GO_ON;
    char path[PATH_MAX + 1];
    path[0] = '/';
    char *end = mempcpy(path + 1, file->below, length);
    memcpy(stpcpy(end, length ? "/" : ""), walk->rest, left + 1);

    auto_close int fd =
        open_resolved(file->base_fd, path + 1, O_PATH | (walk->lookup->no_follow ? O_NOFOLLOW : 0),
                      0, RESOLVE_NO_SYMLINKS | (walk->from_root ? RESOLVE_IN_ROOT : 0));
    if (fd < 0 ? fd != -ENOENT : fstat(fd, &file->st) < 0)
        return GO_ON;
    walk->length = (size_t)(stpcpy(file->below, path_clean(path) + 1) - file->below);
    walk->rest += left;
    return fd < 0 ? fd : 0;
}

/* Returns GO_ON, or the result of the whole walk. */
static int take_name(struct walk *walk, bool is_last, int *links)
{
    const char *name = walk->rest;
    size_t length = strcspn(name, "/");
    walk->rest += length;
    if (length <= 2 && memcmp(name, "..", length) == 0) {
        int result = length == 2 ? step_up(walk) : 0;
        return result < 0 ? result : GO_ON;
    }

    int result = step_down(walk, name, length);
    if (result == 0 && is_last) {
        result = stat_below(walk->file);
        if (result == 0 && (walk->lookup->no_follow || !S_ISLNK(walk->file->st.st_mode)))
            return 0;
    }
    if (result == 0)
        result = follow_link(walk);
    *links += result > 0;
    return result < 0 ? result : GO_ON;
}

static int walk_rest(struct walk *walk)
{
    int result = GO_ON, links = 0;
    for (int tried_at = -1; result == GO_ON && links <= LINKS_MAX;) {
        walk->rest += strspn(walk->rest, "/");
        const char *after = strchrnul(walk->rest, '/');
        bool is_last = !after[strspn(after, "/")];
        if (!*walk->rest) {
            result = stat_below(walk->file);
        } else if (!is_last && tried_at != links && !text_starts(walk->rest, "./")) {
            tried_at = links;
            result = skip_to_end(walk);
        } else {
            result = take_name(walk, is_last, &links);
        }
    }
    walk->file->through_link = links > 0;
    return result == GO_ON ? -ELOOP : result;
}

static void set_name(const struct walk *walk)
{
    static const char cut[] = "/...";
    struct resolved *file = walk->file;
    char whole[6 * PATH_MAX + 2], path[THREAD_LINK_PATH_SIZE];
    char *end = whole;
    if (!walk->from_root || walk->lookup->dir_is_root) {
        ssize_t length = readlink(thread_link_path(0, file->base_fd, path), whole, PATH_MAX);
        end = length > 0 && whole[0] == '/' ? whole + length : stpcpy(whole, cut);
    }
    *end++ = '/';
    stpcpy(mempcpy(end, file->below, walk->length), walk->rest);

    size_t length = strlen(path_clean(whole));
    if (length < sizeof(file->name))
        memcpy(file->name, whole, length + 1);
    else
        stpcpy(stpcpy(file->name, cut), strchrnul(whole + length - PATH_MAX / 2, '/'));
}

/* With a known root, the directory's name does as well as a descriptor, at a third of the calls. */
static bool start_by_name(struct walk *walk)
{
    char *name = walk->file->name;
    const struct lookup *lookup = walk->lookup;
    ssize_t length = thread_link_read(lookup->tid, lookup->dir_fd, name);
    if (length <= 0 || length == PATH_MAX || name[0] != '/' || name[length - 1] == ')')
        return false;
    rebase_on_root(walk);
    memcpy(walk->file->below, name + 1, (size_t)length - 1);
    cut_below(walk, (size_t)length - 1);
    return true;
}

static int walk_path(struct walk *walk, bool by_name)
{
    const struct lookup *lookup = walk->lookup;
    size_t size = strnlen(lookup->path, PATH_MAX) + 1;
    if (size > PATH_MAX)
        return -ENAMETOOLONG;
    walk->rest = memcpy(walk->room + sizeof(walk->room) - size, lookup->path, size);
    rebase(walk, -1, false, false);

    int result = 0;
    if (lookup->path[0] == '/' || lookup->dir_is_root)
        result = rebase_on_root(walk);
    else if (!by_name || !start_by_name(walk))
        result = rebase_on_opened(walk, open_start(lookup), false);
    return result < 0 ? result : walk_rest(walk);
}

int resolve_path(const struct lookup *lookup, struct resolved *out)
{
    struct walk walk;
    walk.lookup = lookup;
    walk.file = out;
    int result = walk_path(&walk, root_is_known(lookup));
    /* A directory above the thread's may be closed, even to the thread. */
    if (result == -EACCES && root_is_known(lookup) && lookup->path[0] != '/')
        result = walk_path(&walk, false);

    out->name[0] = '\0';
    out->is_missing = result == -ENOENT;
    if (result < 0)
        out->st = (struct stat){ 0 };
    /* The thread may have rights that we lack, as in a user namespace of its own. */
    if (out->base_fd >= 0 && (result == 0 || result == -EACCES || result == -ENOENT))
        set_name(&walk);
    return result == -EACCES ? 0 : result;
}

int resolved_open(const struct resolved *file, int flags, bool parent)
{
    char path[PATH_MAX];
    const char *last = path_name(file->below);
    if (!*last)
        stpcpy(path + strlen(thread_link_path(0, file->base_fd, path)), parent ? "/.." : "");
    else
        stpcpy(mempcpy(path, file->below, (size_t)(last - file->below)), parent ? "." : last);
    int fd = openat(file->base_fd, path, flags | O_CLOEXEC | (*last ? O_NOFOLLOW : 0));
    return fd < 0 ? negative_errno() : fd;
}

bool resolved_allows(const struct resolved *file, int access)
{
    return faccessat(file->base_fd, file->below, access, AT_EMPTY_PATH) == 0;
}

void resolved_free(struct resolved *file)
{
    if (file->owns_base)
        close_fd(&file->base_fd);
    file->owns_base = false;
}
