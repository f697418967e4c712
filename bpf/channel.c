#include "bpf/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/system/proc.h"

enum {
    /* Generous, for emulated and overloaded machines: passing one means that the helper is stuck.
     */
    START_TIMEOUT_MS = 30000,
    SILENCE_TIMEOUT_MS = 5000,
    DRAIN_LIMIT_MS = 1000,
    READ_SIZE = 65536,
};

struct channel {
    int fd;
    int pidfd;
    pid_t pid;
    wire_event_fn *on_event;
    void *context;
    struct decoder decoder;

    bool is_ready;
    int refusal; /* from WIRE_FAILED, explained by refusal_text */
    struct error refusal_text;
    unsigned drains_unanswered;
    uint64_t dropped;
};

static void take_event(void *context, struct wire_event *event)
{
    struct channel *channel = context;

    switch (event->type) {
    case WIRE_READY:
        channel->is_ready = event->value == WIRE_VERSION;
        if (!channel->is_ready)
            channel->refusal = error_plain(&channel->refusal_text, -EPROTO,
                                           "the helper is of another version: install both anew");
        break;
    case WIRE_FAILED:
        channel->refusal = error_plain(
            &channel->refusal_text, -ENOTSUP,
            "%s (it needs Linux 5.17 with BTF, and CAP_BPF and CAP_PERFMON outside any user "
            "namespace, on a mount without nosuid)",
            event->message);
        break;
    case WIRE_DRAINED:
        channel->drains_unanswered--;
        break;
    case WIRE_DROPPED:
        channel->dropped = event->value;
        break;
    default:
        channel->on_event(channel->context, event);
    }
}

int channel_read(struct channel *channel, struct error *err)
{
    char bytes[READ_SIZE];
    ssize_t size = recv(channel->fd, bytes, sizeof(bytes), MSG_DONTWAIT);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return 0;
    if (size <= 0)
        return error_plain(err, -EPIPE, "the eBPF helper ended");
    if (decoder_feed(&channel->decoder, bytes, (size_t)size, take_event, channel) < 0)
        return error_plain(err, -EPROTO, "the eBPF helper sent a malformed record");
    if (channel->refusal)
        return error_plain(err, channel->refusal, "%s", channel->refusal_text.text);
    return 0;
}

static int await(struct channel *channel, int timeout_ms, struct error *err)
{
    if (fd_wait(channel->fd, POLLIN, timeout_ms) <= 0)
        return error_plain(err, -ETIMEDOUT, "the eBPF helper stopped answering");
    return channel_read(channel, err);
}

int channel_drain(struct channel *channel, struct error *err)
{
    /* If the helper is gone, reading delivers what it left and then says so. */
    if (send(channel->fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 && errno == EAGAIN)
        return channel_read(channel, err);
    channel->drains_unanswered++;

    int64_t limit_ms = clock_now_ms() + DRAIN_LIMIT_MS;
    int result = 0;
    do
        result = await(channel, SILENCE_TIMEOUT_MS, err);
    while (result == 0 && channel->drains_unanswered && clock_now_ms() < limit_ms);
    return result;
}

/* Most users have no privileged helper, and must not pay for an exec to learn it. */
static int check_helper(const char *path, struct error *err)
{
    if (access(path, X_OK) < 0)
        return error_set(err, negative_errno(), "cannot run the eBPF helper %s", path);
    if (geteuid() == 0)
        return 0;
    if (getxattr(path, "security.capability", NULL, 0) <= 0)
        return error_plain(err, -EPERM,
                           "the eBPF helper has no capabilities; an administrator can run: "
                           "setcap cap_bpf,cap_perfmon=ep %s",
                           path);
    if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return error_plain(err, -EPERM,
                           "the eBPF helper cannot gain its capabilities under no_new_privs, "
                           "which another sandbox or supervisor has set");
    return 0;
}

/* In a session of its own, out of the way of Ctrl-C, holding none of the agent's streams. */
static int spawn_helper(const char *path, int socket_fd, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket_fd, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&actions, "/");

    sigset_t no_signals;
    sigemptyset(&no_signals);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &no_signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

    char *argv[] = { (char *)path, NULL };
    char *no_environment[] = { NULL };
    int result = posix_spawn(pid, path, &actions, &attributes, argv, no_environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return -result;
}

static int start_helper(struct channel *channel, const char *path, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(err, negative_errno(), "cannot make a socket for the eBPF helper");
    channel->fd = ends[0];
    int result = spawn_helper(path, ends[1], &channel->pid);
    close_fd(&ends[1]);
    if (result < 0)
        return error_set(err, result, "cannot start the eBPF helper %s", path);
    channel->pidfd = proc_pidfd(channel->pid);

    while (result == 0 && !channel->is_ready)
        result = await(channel, START_TIMEOUT_MS, err);
    return result;
}

int channel_open(wire_event_fn *on_event, void *context, struct channel **out, struct error *err)
{
    auto_free char *self = path_of_self();
    if (!self)
        return error_plain(err, -ENOENT, "cannot find this program's directory: mount /proc");
    auto_free char *directory = path_parent(self);
    auto_free char *path = path_join(directory, "shadow-wrap-observe");
    int result = check_helper(path, err);
    if (result < 0)
        return result;

    struct channel *channel = xmalloc(sizeof(*channel));
    *channel = (struct channel){ .fd = -1, .pidfd = -1, .on_event = on_event, .context = context };
    result = start_helper(channel, path, err);
    if (result < 0) {
        channel_close(channel);
        return result;
    }
    *out = channel;
    return 0;
}

int channel_fd(const struct channel *channel)
{
    return channel->fd;
}

pid_t channel_helper_pid(const struct channel *channel)
{
    return channel->pid;
}

uint64_t channel_dropped(const struct channel *channel)
{
    return channel->dropped;
}

void channel_leave(struct channel *channel)
{
    (void)proc_signal(channel->pidfd, SIGCONT);
    close_fd(&channel->pidfd);
    channel_close(channel);
}

void channel_close(struct channel *channel)
{
    if (!channel)
        return;
    /* Unlike close, this also reaches the helper while a fork of ours still holds a copy. */
    if (channel->fd >= 0)
        shutdown(channel->fd, SHUT_RDWR);
    close_fd(&channel->fd);

    if (channel->pidfd >= 0) {
        siginfo_t status;
        /* For one that was stopped. We may not signal root's, but then neither may the agent. */
        (void)proc_signal(channel->pidfd, SIGKILL);
        if (fd_wait(channel->pidfd, POLLIN, SILENCE_TIMEOUT_MS) > 0)
            waitid(P_PIDFD, (id_t)channel->pidfd, &status, WEXITED | WNOHANG);
    }
    close_fd(&channel->pidfd);
    decoder_free(&channel->decoder);
    free(channel);
}
