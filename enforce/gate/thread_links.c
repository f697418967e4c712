#include "enforce/gate/thread_links.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"

enum {
    SLOTS = 16,
    OPENED_AT_READ = 3
};

/* A descriptor of the link itself spares the way through /proc. It holds neither the thread nor the
 * directory, always reads as the link does now, and fails once the thread has gone. */
static struct slot {
    atomic_flag is_busy;
    pid_t tid;
    int fd;
    unsigned reads;
    int link_fd; /* open from OPENED_AT_READ on */
} slots[SLOTS];

const char *thread_link_path(pid_t tid, int fd, char out[THREAD_LINK_PATH_SIZE])
{
    char *end = tid ? text_put_int(stpcpy(out, "/proc/"), tid) : stpcpy(out, "/proc/self");
    if (fd == AT_FDCWD)
        stpcpy(end, "/cwd");
    else
        text_put_int(stpcpy(end, "/fd/"), fd);
    return out;
}

static void start_over(struct slot *slot, pid_t tid, int fd)
{
    if (slot->reads == OPENED_AT_READ)
        close_fd(&slot->link_fd);
    slot->tid = tid;
    slot->fd = fd;
    slot->reads = 0;
}

static ssize_t read_kept(struct slot *slot, pid_t tid, int fd, char out[PATH_MAX])
{
    char path[THREAD_LINK_PATH_SIZE];
    if (slot->tid != tid || slot->fd != fd)
        start_over(slot, tid, fd);
    if (slot->reads < OPENED_AT_READ && ++slot->reads == OPENED_AT_READ)
        slot->link_fd = open(thread_link_path(tid, fd, path), O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (slot->reads < OPENED_AT_READ)
        return -1;
    ssize_t length = readlinkat(slot->link_fd, "", out, PATH_MAX);
    if (length < 0)
        start_over(slot, tid, fd);
    return length;
}

ssize_t thread_link_read(pid_t tid, int fd, char out[PATH_MAX])
{
    char path[THREAD_LINK_PATH_SIZE];
    struct slot *slot = &slots[((unsigned)tid * 5 + (unsigned)fd) % SLOTS];
    ssize_t length = -1;
    if (!atomic_flag_test_and_set_explicit(&slot->is_busy, memory_order_acquire)) {
        length = read_kept(slot, tid, fd, out);
        atomic_flag_clear_explicit(&slot->is_busy, memory_order_release);
    }
    return length < 0 ? readlink(thread_link_path(tid, fd, path), out, PATH_MAX) : length;
}
