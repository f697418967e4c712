/* Reads held calls and answers them. */
#include <event2/event.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/system/proc.h"
#include "enforce/gate/gate.h"
#include "enforce/gate/internal.h"

#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

enum {
    PAGE = 4096,
    FIRST_STRING_READ = 256
};

void gate_send_answer(int listener_fd, struct seccomp_notif_resp *answer, enum pace pace)
{
    if (pace == PACE_SIDE_BY_SIDE)
        gate_share_processor(listener_fd, false);
    TEMP_FAILURE_RETRY(ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_SEND, answer));
    if (pace == PACE_SIDE_BY_SIDE)
        gate_share_processor(listener_fd, true);
}

static void answer(struct gate_call *call, struct seccomp_notif_resp response)
{
    response.id = call->id;
    /* A program that is starting makes no call for a while. */
    if (call->is_allocated && (call->kind != GATE_EXEC || response.error))
        call->gate->last_answered = call->id;
    /* ENOENT means that the caller has gone, which needs no answer. */
    if (call->gate->is_nested)
        gate_nested_answer(call->gate->fd, &response);
    else
        gate_send_answer(call->gate->fd, &response, call->gate->receivers.pace);
    if (call->attached)
        call->free_attached(call->attached);
    if (call->is_allocated)
        free(call);
}

void gate_call_continue(struct gate_call *call)
{
    answer(call, (struct seccomp_notif_resp){ .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE });
}

void gate_call_fail(struct gate_call *call, int code)
{
    answer(call, (struct seccomp_notif_resp){ .error = -code });
}

void gate_call_return(struct gate_call *call, int64_t value)
{
    answer(call, (struct seccomp_notif_resp){ .val = value });
}

void gate_call_restart(struct gate_call *call)
{
    gate_call_fail(call, RESTART_ALWAYS);
}

bool gate_call_is_live(const struct gate_call *call)
{
    /* The outer supervisor checks again when it passes our answer on. */
    if (call->gate->is_nested)
        return true;
    return TEMP_FAILURE_RETRY(ioctl(call->gate->fd, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id)) == 0;
}

int gate_call_take_socket(const struct gate_call *call, pid_t pid)
{
    /* Connects come in runs. A kept pidfd that still works is of the thread that has the id. */
    struct gate *gate = call->gate;
    int fd = gate->last_tid == call->tid ? proc_copy_fd(gate->last_pidfd, call->socket) : -ESRCH;
    if (fd >= 0)
        return fd;

    close_fd(&gate->last_pidfd);
    gate->last_tid = 0;
    auto_close int pidfd = proc_thread_pidfd(call->tid);
    if (pidfd < 0 || !gate_call_is_live(call))
        return pidfd < 0 ? pidfd : -ESRCH;
    gate->last_tid = call->tid;
    gate->last_pidfd = take_fd(&pidfd);
    fd = proc_copy_fd(gate->last_pidfd, call->socket);
    struct proc_stat first;
    bool out_of_reach =
        fd < 0 && pid != call->tid && proc_read_stat(pid, &first) == 0 && first.state == 'Z';
    return out_of_reach && !proc_has_thread_pidfds() ? -EPERM : fd;
}

int gate_call_add_fd(const struct gate_call *call, int fd, bool close_on_exec)
{
    struct seccomp_notif_addfd add = { .id = call->id,
                                       .srcfd = (__u32)fd,
                                       .newfd_flags = close_on_exec ? O_CLOEXEC : 0 };
    int number = (int)TEMP_FAILURE_RETRY(ioctl(call->gate->fd, SECCOMP_IOCTL_NOTIF_ADDFD, &add));
    return number < 0 ? negative_errno() : number;
}

void gate_call_return_fd(struct gate_call *call, int fd, bool close_on_exec)
{
    int number = gate_call_add_fd(call, fd, close_on_exec);
    if (number < 0)
        gate_call_fail(call, -number);
    else
        gate_call_return(call, number);
}

int gate_call_replace_fd(const struct gate_call *call, int number, int fd)
{
    struct seccomp_notif_addfd add = { .id = call->id,
                                       .flags = SECCOMP_ADDFD_FLAG_SETFD,
                                       .srcfd = (__u32)fd,
                                       .newfd = (__u32)number };
    return TEMP_FAILURE_RETRY(ioctl(call->gate->fd, SECCOMP_IOCTL_NOTIF_ADDFD, &add)) < 0
               ? negative_errno()
               : 0;
}

int gate_call_read(const struct gate_call *call, uint64_t address, void *out, size_t size)
{
    ssize_t got = proc_read_memory(call->tid, address, out, size);
    if (got < 0)
        return got == -EFAULT || got == -ESRCH ? (int)got : -EPERM;
    return (size_t)got == size ? 0 : -EFAULT;
}

int gate_call_read_string(const struct gate_call *call, uint64_t address, size_t limit,
                          struct buf *out)
{
    for (size_t length = 0; length <= limit;) {
        /* Never across a page boundary, since the next page may not be there. */
        size_t step = PAGE - (address + length) % PAGE;
        if (!length && step > FIRST_STRING_READ)
            step = FIRST_STRING_READ;
        char *piece = buf_reserve(out, step);
        int result = gate_call_read(call, address + length, piece, step);
        size_t used = result < 0 ? 0 : strnlen(piece, step);
        buf_commit(out, used);
        length += used;
        if (used < step)
            return result < 0 ? result : length <= limit ? 0 : -E2BIG;
    }
    return -E2BIG;
}

int gate_call_read_path(const struct gate_call *call, uint64_t address, char out[PATH_MAX])
{
    for (size_t length = 0, step = 0; length < PATH_MAX; length += step) {
        step = PAGE - (address + length) % PAGE;
        step = MIN(step, length ? PATH_MAX - length : FIRST_STRING_READ);
        int result = gate_call_read(call, address + length, out + length, step);
        if (result < 0 || memchr(out + length, '\0', step))
            return result;
    }
    return -ENAMETOOLONG;
}

int gate_call_root(const struct gate_call *call)
{
    return call->gate->has_mounted ? -1 : call->gate->root_fd;
}

static void on_forwarded(evutil_socket_t fd, short what, void *context)
{
    struct gate *gate = context;
    auto_free struct gate_call *call = xcalloc(1, sizeof(*call));
    int result = gate_nested_receive(fd, call);
    call->gate = gate;
    call->is_allocated = true;
    if (result == 0)
        gate->held(take_ptr(&call), gate->context);
    else if (result != -EAGAIN)
        event_del(gate->readable);
}

void gate_share_processor(int listener_fd, bool share)
{
    ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_SET_FLAGS,
          share ? SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP : 0UL);
}

struct gate *gate_open(struct event_base *loop, int fd, bool is_nested, gate_held_fn *held,
                       void *context)
{
    struct gate *gate = xmalloc(sizeof(*gate));
    *gate = (struct gate){
        fd, is_nested, loop, .held = held, .context = context, .root_fd = -1, .last_pidfd = -1
    };
    return gate;
}

void gate_handle_early(struct gate *gate, enum gate_call_kind kind, gate_held_fn *handle,
                       void *context)
{
    gate->early[kind].handle = handle;
    gate->early[kind].context = context;
}

void gate_set_root(struct gate *gate, int root_fd)
{
    gate->root_fd = root_fd;
}

int gate_start(struct gate *gate, struct error *err)
{
    if (!gate->is_nested) {
        gate_share_processor(gate->fd, true);
        return receivers_start(gate, err);
    }
    gate->readable = event_new(gate->loop, gate->fd, EV_READ | EV_PERSIST, on_forwarded, gate);
    event_add(gate->readable, NULL);
    return 0;
}
