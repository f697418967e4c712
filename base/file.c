#include "base/file.h"

#include <limits.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/id.h"
#include "base/path.h"
#include "base/strv.h"
#include "base/text.h"

enum {
    READ_STEP = 4096,
    RESOLVE_TRIES = 64,
    LINKS_MAX = 40,
};

int fd_read_all(int fd, size_t limit, struct buf *out)
{
    for (size_t total = 0;;) {
        size_t step = total < READ_STEP ? READ_STEP : total;
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buf_reserve(out, step), step));
        if (got <= 0)
            return got < 0 ? negative_errno() : 0;
        buf_commit(out, (size_t)got);
        total += (size_t)got;
        if (total > limit)
            return -EFBIG;
    }
}

int file_read(int dir_fd, const char *path, size_t limit, struct buf *out, struct error *err)
{
    auto_close int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return error_set(err, -errno, "cannot open %s", path);

    int rc = fd_read_all(fd, limit, out);
    if (rc == -EAGAIN && fd_set_nonblocking(fd, false) == 0)
        rc = fd_read_all(fd, limit, out);
    if (rc == -EFBIG)
        return error_plain(err, rc, "%s is larger than the limit of %zu bytes", path, limit);
    return rc < 0 ? error_set(err, rc, "cannot read %s", path) : 0;
}

int file_write_text(int dir_fd, const char *path, const char *text)
{
    auto_close int fd = openat(dir_fd, path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? negative_errno() : write_all(fd, text, strlen(text));
}

int file_replace(int dir_fd, const char *path, const void *data, size_t size, mode_t mode,
                 struct error *err)
{
    auto_free char *parent = path_parent(path);
    auto_close int parent_fd = openat(dir_fd, parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent_fd < 0)
        return error_set(err, -errno, "cannot open %s", parent);

    char temporary[] = ".new-0123456789abcdef";
    id_random_hex(temporary + strlen(".new-"), 16);
    auto_close int fd = openat(parent_fd, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_set(err, -errno, "cannot write %s", path);

    int rc = write_all(fd, data, size);
    if (rc == 0 &&
        (fchmod(fd, mode) < 0 || fsync(fd) < 0 ||
         renameat(parent_fd, temporary, parent_fd, path_name(path)) < 0 || fsync(parent_fd) < 0))
        rc = negative_errno();
    if (rc < 0) {
        unlinkat(parent_fd, temporary, 0);
        return error_set(err, rc, "cannot write %s", path);
    }
    return 0;
}

char *link_read(int dir_fd, const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(dir_fd, path, target, sizeof(target));
    return length < 0 ? NULL : xmemdup(target, (size_t)length);
}

static char *link_target(const char *path)
{
    auto_free char *text = link_read(AT_FDCWD, path);
    if (!text)
        return NULL;
    auto_free char *from = path_parent(path);
    auto_free char *target = path_join(from, text);
    while (target[1] && text_ends(target, "/"))
        target[strlen(target) - 1] = '\0';
    auto_free char *parent = path_parent(target);
    auto_free char *real_parent = realpath(parent, NULL);
    return real_parent ? path_clean(path_join(real_parent, path_name(target))) : NULL;
}

void link_list_targets(const char *path, struct strv *out)
{
    char *target = link_target(path);
    for (int links = 0; target && links < LINKS_MAX && !path_below(target, "/dev"); links++) {
        strv_push(out, target);
        target = link_target(target);
    }
    free(target);
}

int dir_make_all(int dir_fd, const char *path, mode_t mode, struct error *err)
{
    if (mkdirat(dir_fd, path, mode) == 0 || errno == EEXIST)
        return 0;

    int rc = negative_errno();
    auto_free char *parent = path_parent(path);
    if (rc != -ENOENT || text_is(parent, path))
        return error_set(err, rc, "cannot create directory %s", path);
    rc = dir_make_all(dir_fd, parent, mode, err);
    if (rc == 0 && mkdirat(dir_fd, path, mode) < 0 && errno != EEXIST)
        return error_set(err, -errno, "cannot create directory %s", path);
    return rc;
}

/* Opens a directory that is to be emptied, whatever its mode. */
static int open_for_removal(int dir_fd, const char *name)
{
    auto_close int handle = openat(dir_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (handle < 0)
        return negative_errno();
    auto_free char *self = xasprintf("/proc/self/fd/%d", handle);
    (void)chmod(self, 0700);
    int fd = openat(handle, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? negative_errno() : fd;
}

/* Removes entries until it meets a directory that is not empty, whose name it pushes. Returns 1
 * then, and 0 once the directory is empty. */
static int remove_entries(int fd, struct strv *trail)
{
    auto_dir DIR *dir = fdopendir(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (!dir)
        return negative_errno();
    for (const struct dirent *entry; (entry = readdir(dir));) {
        if (TEXT_IN(entry->d_name, ".", "..") || unlinkat(fd, entry->d_name, 0) == 0)
            continue;
        if (errno == EISDIR && unlinkat(fd, entry->d_name, AT_REMOVEDIR) == 0)
            continue;
        if (errno == ENOTEMPTY || errno == EEXIST) {
            strv_add(trail, entry->d_name);
            return 1;
        }
        if (errno != ENOENT)
            return negative_errno();
    }
    return 0;
}

int dir_remove_all(int dir_fd, const char *path, struct error *err)
{
    if (unlinkat(dir_fd, path, 0) == 0 || errno == ENOENT)
        return 0;

    /* One descriptor and no recursion, since the agent chose the depth. */
    auto_strv struct strv trail = { 0 };
    auto_close int fd = open_for_removal(dir_fd, path);
    int rc = fd;
    while (fd >= 0 && (rc = remove_entries(fd, &trail)) >= 0 && trail.count) {
        const char *name = trail.items[trail.count - 1];
        int next = open_for_removal(fd, rc ? name : "..");
        if (!rc && next >= 0 && unlinkat(next, name, AT_REMOVEDIR) < 0) {
            rc = negative_errno();
            close_fd(&next);
            break;
        }
        if (!rc)
            strv_remove(&trail, trail.count - 1);
        close_fd(&fd);
        rc = fd = next;
    }
    if (rc >= 0 && unlinkat(dir_fd, path, AT_REMOVEDIR) < 0)
        rc = negative_errno();
    return rc < 0 ? error_set(err, rc, "cannot remove %s", path) : 0;
}

int open_resolved(int dir_fd, const char *path, int flags, mode_t mode, unsigned resolve)
{
    struct open_how how = {
        .flags = (unsigned)flags | O_CLOEXEC,
        .mode = flags & O_CREAT ? mode : 0,
        .resolve = resolve,
    };
    /* EAGAIN means that a rename anywhere on the machine raced with a `..` in the path. */
    for (int tries = 0; tries < RESOLVE_TRIES; tries++) {
        long fd = syscall(SYS_openat2, dir_fd, path, &how, sizeof(how));
        if (fd >= 0)
            return (int)fd;
        if (errno != EAGAIN && errno != EINTR)
            break;
    }
    return negative_errno();
}

int open_beneath(int dir_fd, const char *path, int flags)
{
    return open_resolved(dir_fd, path, flags, 0600, RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS);
}
