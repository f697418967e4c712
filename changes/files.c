#include "changes/files.h"

#include <linux/fs.h>
#include <linux/openat2.h>
#include <sodium.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/access_list.h"
#include "changes/fields.h"

enum {
    CHUNK_SIZE = 64 * 1024,
};

static int open_plainly(int root_fd, const char *path, int flags)
{
    return open_resolved(root_fd, path, flags | O_CLOEXEC, 0,
                         RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
}

int files_open_directory(int root_fd, const char *path)
{
    return open_plainly(root_fd, *path ? path : ".", O_RDONLY | O_DIRECTORY);
}

int files_open_parent(int root_fd, const char *path)
{
    auto_free char *parent = path_parent(path);
    return open_plainly(root_fd, parent, O_PATH | O_DIRECTORY);
}

int files_open(int root_fd, const char *path)
{
    const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY;
    auto_close int fd = open_plainly(root_fd, path, flags | O_NOATIME);
    if (fd == -EPERM)
        fd = open_plainly(root_fd, path, flags);
    if (fd < 0)
        return fd;
    struct stat st;
    if (fstat(fd, &st) < 0)
        return negative_errno();
    return S_ISREG(st.st_mode) ? take_fd(&fd) : -ESTALE;
}

/* The agent can set any time, and the far ones do not fit. */
static int64_t to_ns(struct timespec time)
{
    const int64_t limit = INT64_MAX / NS_PER_SECOND - 1;
    int64_t seconds = time.tv_sec > limit ? limit : time.tv_sec < -limit ? -limit : time.tv_sec;
    return seconds * NS_PER_SECOND + time.tv_nsec;
}

struct entry files_entry_of(const struct stat *st)
{
    return (struct entry){
        .mode = st->st_mode,
        .inode = st->st_ino,
        .size = S_ISCHR(st->st_mode) ? (int64_t)st->st_rdev : st->st_size,
        .modified_ns = to_ns(st->st_mtim),
        .changed_ns = to_ns(st->st_ctim),
    };
}

int64_t files_time_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return to_ns(now);
}

int64_t files_birth_time(int dir_fd, const char *path)
{
    struct statx st;
    if (statx(dir_fd, path, AT_SYMLINK_NOFOLLOW, STATX_BTIME | STATX_CTIME, &st) < 0)
        return -1;
    const struct statx_timestamp time = st.stx_mask & STATX_BTIME ? st.stx_btime : st.stx_ctime;
    return to_ns((struct timespec){ time.tv_sec, time.tv_nsec });
}

static int inspect_name(int dir_fd, const char *name, struct entry *out)
{
    struct stat st;
    if (fstatat(dir_fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : negative_errno();
    *out = files_entry_of(&st);
    return 0;
}

int files_inspect(int root_fd, const char *path, struct entry *out)
{
    *out = (struct entry){ 0 };
    if (!strchr(path, '/'))
        return inspect_name(root_fd, path, out);
    auto_close int dir_fd = files_open_parent(root_fd, path);
    if (dir_fd < 0)
        return dir_fd == -ENOENT || dir_fd == -ENOTDIR || dir_fd == -ELOOP ? 0 : dir_fd;
    return inspect_name(dir_fd, path_name(path), out);
}

int files_list(int root_fd, const char *path, struct strv *out)
{
    auto_close int fd = files_open_directory(root_fd, path);
    if (fd < 0)
        return fd;
    auto_dir DIR *dir = fdopendir(fd);
    if (!dir)
        return negative_errno();
    take_fd(&fd);

    for (;;) {
        errno = 0;
        const struct dirent *item = readdir(dir);
        if (!item)
            break;
        if (!TEXT_IN(item->d_name, ".", ".."))
            strv_add(out, item->d_name);
    }
    if (errno)
        return negative_errno();
    strv_sort(out);
    return 0;
}

static int read_link(int root_fd, const char *path, struct buf *out)
{
    auto_close int dir_fd = files_open_parent(root_fd, path);
    if (dir_fd < 0)
        return dir_fd;
    auto_free char *target = link_read(dir_fd, path_name(path));
    if (!target)
        return negative_errno();
    buf_add_text(out, target);
    return 0;
}

int files_read(int root_fd, const char *path, mode_t mode, size_t limit, struct buf *out)
{
    if (S_ISLNK(mode))
        return read_link(root_fd, path, out);
    auto_close int fd = files_open(root_fd, path);
    return fd < 0 ? fd : fd_read_all(fd, limit, out);
}

int files_digest(int root_fd, const char *path, mode_t mode, struct digest *out)
{
    if (S_ISLNK(mode)) {
        auto_buf struct buf target = { 0 };
        int result = read_link(root_fd, path, &target);
        *out = digest_of(buf_text(&target), target.len);
        return result;
    }
    auto_close int fd = files_open(root_fd, path);
    if (fd < 0)
        return fd;

    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, DIGEST_SIZE);
    unsigned char chunk[CHUNK_SIZE];
    ssize_t got;
    while ((got = read_full(fd, chunk, sizeof(chunk))) > 0)
        crypto_generichash_update(&state, chunk, (size_t)got);
    crypto_generichash_final(&state, out->bytes, DIGEST_SIZE);
    return (int)got;
}

static int copy_bytes(int from_fd, int to_fd)
{
    if (ioctl(to_fd, FICLONE, from_fd) == 0)
        return 0;
    char chunk[CHUNK_SIZE];
    for (off_t at = 0;;) {
        ssize_t got = read_full(from_fd, chunk, sizeof(chunk));
        int result = got < 0 ? (int)got : write_all(to_fd, chunk, (size_t)got);
        if (result < 0 || got < CHUNK_SIZE)
            return result;
        /* A hole stays a hole. */
        off_t next = lseek(from_fd, at += got, SEEK_DATA);
        if (next < 0 && errno == ENXIO)
            return ftruncate(to_fd, lseek(from_fd, 0, SEEK_END)) < 0 ? negative_errno() : 0;
        if (next > at && lseek(to_fd, at = next, SEEK_SET) < 0)
            return negative_errno();
    }
}

static int copy_file(int root_fd, const char *path, int dir_fd, const char *name)
{
    auto_close int from_fd = files_open(root_fd, path);
    if (from_fd < 0)
        return from_fd;
    auto_close int to_fd = openat(dir_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int result = to_fd < 0 ? negative_errno() : copy_bytes(from_fd, to_fd);
    return result < 0 ? result : access_list_copy(from_fd, to_fd);
}

/* Where only the log knows of the directory, there is none to copy. */
static int copy_directory(int root_fd, const char *path, int dir_fd, const char *name)
{
    if (mkdirat(dir_fd, name, 0700) < 0)
        return negative_errno();
    auto_close int from_fd = files_open_directory(root_fd, path);
    auto_close int to_fd = files_open_directory(dir_fd, name);
    return to_fd < 0 ? 0 : access_list_copy(from_fd, to_fd);
}

static int copy_link(int root_fd, const char *path, int dir_fd, const char *name)
{
    auto_buf struct buf target = { 0 };
    int result = read_link(root_fd, path, &target);
    if (result < 0)
        return result;
    return symlinkat(buf_text(&target), dir_fd, name) < 0 ? negative_errno() : 0;
}

int files_copy_contents(int root_fd, const char *path, mode_t mode, int dir_fd, const char *name)
{
    if (S_ISREG(mode))
        return copy_file(root_fd, path, dir_fd, name);
    if (S_ISLNK(mode))
        return copy_link(root_fd, path, dir_fd, name);
    if (S_ISDIR(mode))
        return copy_directory(root_fd, path, dir_fd, name);
    if (!S_ISFIFO(mode) && !S_ISSOCK(mode))
        return -EPERM;
    return mknodat(dir_fd, name, mode & S_IFMT, 0) < 0 ? negative_errno() : 0;
}

int files_copy(int root_fd, const char *path, const struct entry *entry, int dir_fd,
               const char *name)
{
    int result = files_copy_contents(root_fd, path, entry->mode, dir_fd, name);
    if (result == 0 && !S_ISLNK(entry->mode))
        result = files_set_mode(dir_fd, name, entry->mode);
    return result < 0 ? result : files_set_time(dir_fd, name, entry->modified_ns);
}

int files_copy_directory_lists(int root_fd, const char *path, int dir_fd, const char *name)
{
    auto_close int from_fd = files_open_directory(root_fd, path);
    auto_close int to_fd = from_fd < 0 ? -1 : files_open_directory(dir_fd, name);
    return to_fd < 0 ? 0 : access_list_copy(from_fd, to_fd);
}

int files_set_mode(int dir_fd, const char *name, mode_t mode)
{
    return fchmodat(dir_fd, name, mode & ALLPERMS, AT_SYMLINK_NOFOLLOW) < 0 ? negative_errno() : 0;
}

int files_set_time(int dir_fd, const char *name, int64_t modified_ns)
{
    int64_t fraction = (modified_ns % NS_PER_SECOND + NS_PER_SECOND) % NS_PER_SECOND;
    const struct timespec times[] = {
        { .tv_nsec = UTIME_OMIT },
        { .tv_sec = (modified_ns - fraction) / NS_PER_SECOND, .tv_nsec = fraction },
    };
    return utimensat(dir_fd, name, times, AT_SYMLINK_NOFOLLOW) < 0 ? negative_errno() : 0;
}

int files_move(int from_fd, const char *from, int to_fd, const char *to)
{
    if (renameat2(from_fd, from, to_fd, to, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno != EINVAL)
        return negative_errno();
    /* NFS and 9p take no flags. */
    struct stat st;
    if (fstatat(to_fd, to, &st, AT_SYMLINK_NOFOLLOW) == 0)
        return -EEXIST;
    return renameat(from_fd, from, to_fd, to) < 0 ? negative_errno() : 0;
}

int files_sync(int root_fd, const char *path)
{
    struct entry entry;
    int result = files_inspect(root_fd, path, &entry);
    if (result < 0 || !(S_ISREG(entry.mode) || S_ISDIR(entry.mode)))
        return result;
    auto_close int fd = open_plainly(root_fd, path, O_RDONLY | O_NONBLOCK);
    if (fd < 0)
        return fd;
    /* EINVAL: this filesystem has nothing to wait for. */
    return fsync(fd) < 0 && errno != EINVAL ? negative_errno() : 0;
}

int files_load_changes(int dir_fd, const char *name, struct changes *out, struct error *err)
{
    auto_buf struct buf text = { 0 };
    int result = file_read(dir_fd, name, (size_t)1 << 31, &text, err);
    return result < 0 ? result : changes_parse(buf_text(&text), text.len, out, err);
}

int files_save_changes(int dir_fd, const char *name, const struct changes *list, struct error *err)
{
    auto_buf struct buf text = { 0 };
    changes_format(list, &text);
    return file_replace(dir_fd, name, text.data, text.len, 0600, err);
}
