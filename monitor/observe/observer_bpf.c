/* The eBPF observer: events come whole from the helper. */
#include <sys/stat.h>

#include "base/system/proc.h"
#include "base/text.h"
#include "bpf/channel.h"
#include "monitor/observe/observer_source.h"

struct bpf_state {
    struct channel *channel;
    ino_t network; /* our namespace */
};

/* For arguments past what the ring carries: the program may still be there to ask. */
static void complete_arguments(struct wire_event *event)
{
    auto_strv struct strv whole = { 0 };
    struct strv *known = event->argv;
    if (known->count == 0 || proc_read_argv(event->pid, &whole) < 0 || whole.count < known->count)
        return;
    for (size_t i = 0; i < known->count; i++)
        if (!text_starts(whole.items[i], known->items[i]))
            return;

    strv_free(known);
    strv_add_all(known, whole.items);
    event->truncated = false;
}

static void report_exec(struct observer *observer, struct wire_event *event)
{
    if (event->truncated)
        complete_arguments(event);
    struct observed_exec exec = {
        .pid = event->pid,
        .ppid = (pid_t)event->value,
        .exe = event->exe,
        .cwd = event->cwd,
        .truncated = event->truncated,
    };
    observer_report_exec(observer, &exec, event->argv, event->script);
}

static void on_event(void *context, struct wire_event *event)
{
    struct observer *observer = context;
    const struct bpf_state *state = observer->state;

    if (event->type == WIRE_FORK) {
        observer_report_fork(observer, event->pid, (pid_t)event->value);
    } else if (event->type == WIRE_EXEC) {
        report_exec(observer, event);
    } else if (event->type == WIRE_EXIT) {
        observer_report_exit(observer, event->pid);
    } else if (event->type == WIRE_CONNECT) {
        struct observed_connect connect = {
            .pid = event->pid,
            .local = event->local,
            .remote = event->remote,
            .other_network = state->network && event->value != state->network,
        };
        observer_report_connect(observer, &connect);
    }
}

static int bpf_open(struct observer *observer, struct error *err)
{
    struct bpf_state *state = observer->state = xcalloc(1, sizeof(*state));
    int result = channel_open(on_event, observer, &state->channel, err);
    if (result < 0)
        return result;

    struct stat network;
    if (stat("/proc/self/ns/net", &network) == 0)
        state->network = network.st_ino;
    observer->fd = channel_fd(state->channel);
    observer->helper = channel_helper_pid(state->channel);
    return 0;
}

static int bpf_read(struct observer *observer, bool wholly, struct error *err)
{
    const struct bpf_state *state = observer->state;
    int result = wholly ? channel_drain(state->channel, err) : channel_read(state->channel, err);
    observer->dropped = channel_dropped(state->channel);
    return result;
}

static void bpf_close(struct observer *observer)
{
    struct bpf_state *state = observer->state;
    if (observer->is_left)
        channel_leave(state->channel);
    else
        channel_close(state->channel);
    free(state);
}

const struct observer_source observer_bpf = {
    .open = bpf_open,
    .read = bpf_read,
    .close = bpf_close,
};
