/* Chooses an observer and runs it on the event loop. */
#include <event2/event.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "monitor/observe/observer.h"
#include "monitor/observe/observer_source.h"

enum {
    DEFAULT_POLL_INTERVAL_MS = 100
};

static const struct {
    const char *name;
    const struct observer_source *source;
} kinds[] = {
    [OBSERVER_AUTO] = { "auto" },
    [OBSERVER_BPF] = { "bpf", &observer_bpf },
    [OBSERVER_NETLINK] = { "netlink", &observer_netlink },
    [OBSERVER_PROC] = { "proc", &observer_proc },
};

const char *observer_kind_name(enum observer_kind kind)
{
    return kinds[kind].name;
}

int observer_kind_parse(const char *name, enum observer_kind *out)
{
    for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
        if (text_is(name, kinds[kind].name)) {
            *out = (enum observer_kind)kind;
            return 0;
        }
    }
    return -EINVAL;
}

static const struct observer_source *source_of(const struct observer *observer)
{
    return kinds[observer->kind].source;
}

static void source_close(struct observer *observer)
{
    if (observer->readable)
        event_free(take_ptr(&observer->readable));
    if (observer->timer)
        event_free(take_ptr(&observer->timer));
    if (observer->state)
        source_of(observer)->close(observer);
    observer->state = NULL;
    observer->fd = -1;
    observer->helper = 0;
}

static int source_open(struct observer *observer, enum observer_kind kind, struct error *err)
{
    observer->kind = kind;
    int result = source_of(observer)->open(observer, err);
    if (result < 0)
        source_close(observer);
    return result;
}

int observer_start(enum observer_kind wanted, struct observer **out, struct error *err)
{
    struct observer *observer = xmalloc(sizeof(*observer));
    *observer = (struct observer){ .fd = -1, .self = getpid() };

    int result = source_open(observer, wanted == OBSERVER_AUTO ? OBSERVER_BPF : wanted, err);
    while (result < 0 && wanted == OBSERVER_AUTO && observer->kind != OBSERVER_PROC) {
        observer->fell_back = true;
        result = source_open(observer, observer->kind + 1, err);
    }
    if (result < 0) {
        observer_close(observer);
        return result;
    }
    *out = observer;
    return 0;
}

enum observer_kind observer_kind(const struct observer *observer)
{
    return observer->kind;
}

const char *observer_fallback_note(const struct observer *observer, bool beside_gate)
{
    const struct observer_source *source = source_of(observer);
    if (!observer->fell_back)
        return NULL;
    return beside_gate ? source->misses_beside_gate : source->misses_alone;
}

pid_t observer_helper_pid(const struct observer *observer)
{
    return observer->helper;
}

uint64_t observer_dropped(const struct observer *observer)
{
    return observer->dropped;
}

static int source_attach(struct observer *observer, struct error *err);

static void degrade_to_polling(struct observer *observer, const struct error *cause)
{
    source_close(observer);
    observer->fell_back = true;

    struct error failure;
    int result = source_open(observer, OBSERVER_PROC, &failure);
    if (result == 0)
        result = source_attach(observer, &failure);
    /* Nothing would watch the agent. If we die, our guardian ends the tree. */
    if (result < 0 && !observer->settings.beside_gate) {
        say("%s, and %s", cause->text, failure.text);
        _exit(EXIT_CANNOT_SUPERVISE);
    }

    auto_free char *why = xasprintf(
        "%s; %s", cause->text, observer_fallback_note(observer, observer->settings.beside_gate));
    if (observer->callbacks.degraded)
        observer->callbacks.degraded(observer->context, why);
}

static void deliver(struct observer *observer, bool wholly)
{
    const struct observer_source *source = source_of(observer);
    struct error err;

    observer->is_delivering = true;
    if (source->read && source->read(observer, wholly, &err) < 0)
        degrade_to_polling(observer, &err);
    else if (wholly && observer->timer)
        source->poll(observer);
    observer->is_delivering = false;
}

static void on_ready(evutil_socket_t fd, short what, void *observer)
{
    deliver(observer, what & EV_TIMEOUT);
}

static int source_attach(struct observer *observer, struct error *err)
{
    if (observer->fd >= 0) {
        observer->readable =
            event_new(observer->loop, observer->fd, EV_READ | EV_PERSIST, on_ready, observer);
        if (!observer->readable || event_add(observer->readable, NULL) < 0)
            return error_plain(err, -EIO, "cannot wait for the observer's events");
    }
    if (source_of(observer)->poll && !observer->settings.beside_gate) {
        unsigned interval_ms = observer->settings.poll_interval_ms;
        struct timeval interval =
            clock_timeval(interval_ms ? interval_ms : DEFAULT_POLL_INTERVAL_MS);
        observer->timer = event_new(observer->loop, -1, EV_PERSIST, on_ready, observer);
        if (!observer->timer || event_add(observer->timer, &interval) < 0)
            return error_plain(err, -EIO, "cannot set the observer's timer");
    }
    return 0;
}

int observer_attach(struct observer *observer, struct event_base *loop,
                    const struct observer_settings *settings,
                    const struct observer_callbacks *callbacks, void *context, struct error *err)
{
    observer->loop = loop;
    observer->settings = *settings;
    observer->callbacks = *callbacks;
    observer->context = context;
    return source_attach(observer, err);
}

/* The others keep no connection, and a failure shows again at the next read. */
void observer_discard(struct observer *observer)
{
    if (observer->kind == OBSERVER_BPF)
        source_of(observer)->read(observer, true, &(struct error){ 0 });
}

void observer_drain(struct observer *observer)
{
    if (observer->loop && !observer->is_delivering)
        deliver(observer, true);
}

void observer_close(struct observer *observer)
{
    if (!observer)
        return;
    source_close(observer);
    free(observer->members.items);
    inodes_free(&observer->settled_sockets);
    free(observer);
}

void observer_leave(struct observer *observer)
{
    if (observer)
        observer->is_left = true;
    observer_close(observer);
}

void observer_report_fork(struct observer *observer, pid_t pid, pid_t parent)
{
    if (observer->callbacks.fork)
        observer->callbacks.fork(observer->context, pid, parent);
}

void observer_report_exit(struct observer *observer, pid_t pid)
{
    if (observer->callbacks.exit)
        observer->callbacks.exit(observer->context, pid);
}

void observer_report_connect(struct observer *observer, const struct observed_connect *connect)
{
    if (observer->callbacks.connect)
        observer->callbacks.connect(observer->context, connect);
}

void observer_report_exec(struct observer *observer, struct observed_exec *exec, struct strv *argv,
                          const char *script)
{
    if (argv->count == 0)
        strv_add(argv, exec->exe ? exec->exe : "");

    /* The kernel puts the interpreter, and at most one argument for it, before the script. */
    size_t skipped = 0;
    for (size_t i = 1; i <= 2 && i < argv->count; i++)
        if (!skipped && text_is(argv->items[i], script))
            skipped = i;

    auto_free char *script_path = NULL;
    if (skipped && script && (script[0] == '/' || exec->cwd)) {
        script_path = path_clean(path_join(exec->cwd, script));
        exec->interpreter = exec->exe;
        exec->exe = script_path;
    } else {
        skipped = 0;
    }

    exec->argv = argv->items + skipped;
    exec->argc = argv->count - skipped;
    if (observer->callbacks.exec)
        observer->callbacks.exec(observer->context, exec);
}
