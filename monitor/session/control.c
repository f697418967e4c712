#include "monitor/session/control.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/system/dirs.h"
#include "base/text.h"
#include "monitor/process/caller.h"
#include "monitor/review/control_client.h"

enum {
    CLIENTS_MAX = 64,
    REQUEST_MAX = 4096,
    CLIENT_PATIENCE_MS = 5000,
    ACCEPT_AGAIN_MS = 100
};

struct client {
    LIST_ENTRY(client) entry;
    struct control *control;
    struct bufferevent *stream;
    bool is_person;
};

struct control {
    const struct session_info *info;
    const char *level;
    struct reviews *reviews;
    struct lockdown *lockdown;
    int dir_fd, fd;
    struct event *incoming, *rest;
    LIST_HEAD(, client) clients;
    size_t client_count;
};

static int list(struct control *control, const cJSON *request, struct buf *reply, struct error *err)
{
    json_open(reply, "reviews", '[');
    reviews_list(control->reviews, reply);
    json_close(reply, ']');
    return 0;
}

static int answer(struct control *control, const cJSON *request, struct buf *reply,
                  struct error *err)
{
    enum answer_span span = ANSWER_ONCE;
    const char *id = json_get_text(request, "id");
    if (!id || answer_span_parse(json_get_text(request, "for"), &span) < 0)
        return error_set(err, -EINVAL, "an answer needs an id, and how long it lasts");
    int result =
        reviews_answer(control->reviews, id, json_get_bool(request, "approve", false), span, err);
    json_bool(reply, "missing", result == -ENOENT);
    return result == -ENOENT ? 0 : result;
}

static int lock_down(struct control *control, const cJSON *request, struct buf *reply,
                     struct error *err)
{
    json_text(reply, "level", control->level);
    const char *reason = json_get_text(request, "reason");
    lockdown_begin(control->lockdown, "local", NULL, reason ? reason : "a person asked for it");
    json_bool(reply, "pending", lockdown_is_pending(control->lockdown));
    return 0;
}

static const struct operation {
    const char *name;
    int (*run)(struct control *control, const cJSON *request, struct buf *reply, struct error *err);
} operations[] = {
    { "list", list },
    { "answer", answer },
    { "lockdown", lock_down },
};

static int serve(const struct client *client, struct buf *reply, struct error *err)
{
    if (!client->is_person)
        return error_plain(
            err, -EPERM,
            "a supervised program cannot see or answer reviews: use a terminal of your own");

    struct evbuffer *input = bufferevent_get_input(client->stream);
    auto_json cJSON *request = NULL;
    int result = json_parse((const char *)evbuffer_pullup(input, -1), evbuffer_get_length(input),
                            &request, err);
    for (size_t i = 0; result == 0 && i < ARRAY_SIZE(operations); i++)
        if (text_is(json_get_text(request, "op"), operations[i].name))
            return operations[i].run(client->control, request, reply, err);
    return result < 0 ? result : error_set(err, -EINVAL, "the session does not know this request");
}

static void drop_client(struct bufferevent *stream, void *context)
{
    struct client *client = context;
    LIST_REMOVE(client, entry);
    client->control->client_count--;
    bufferevent_free(stream);
    free(client);
}

static void on_client_event(struct bufferevent *stream, short what, void *context)
{
    if (what != (BEV_EVENT_EOF | BEV_EVENT_READING)) {
        drop_client(stream, context);
        return;
    }

    struct error err;
    auto_buf struct buf reply = { 0 };
    json_open(&reply, NULL, '{');
    if (serve(context, &reply, &err) < 0)
        json_text(&reply, "error", err.text);
    json_close(&reply, '}');

    /* At once if it fits, since an answer may end the session before the loop comes round. */
    ssize_t sent =
        send(bufferevent_getfd(stream), reply.data, reply.len, MSG_DONTWAIT | MSG_NOSIGNAL);
    size_t done = sent < 0 ? 0 : (size_t)sent;
    if (done == reply.len || bufferevent_write(stream, reply.data + done, reply.len - done) < 0 ||
        bufferevent_enable(stream, EV_WRITE) < 0)
        drop_client(stream, context);
}

static void on_request_bytes(struct bufferevent *stream, void *context)
{
    if (evbuffer_get_length(bufferevent_get_input(stream)) > REQUEST_MAX)
        drop_client(stream, context);
}

static bool peer_is_person(int fd)
{
    struct ucred peer = { 0 };
    socklen_t size = sizeof(peer);
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == getuid() || peer.uid == 0) && !process_is_supervised(peer.pid);
}

static void listen_again(evutil_socket_t fd, short what, void *context)
{
    event_add(context, NULL);
}

static void on_incoming(evutil_socket_t listener, short what, void *context)
{
    struct control *control = context;
    auto_close int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        const struct timeval pause = clock_timeval(ACCEPT_AGAIN_MS);
        event_del(control->incoming);
        evtimer_add(control->rest, &pause);
    }
    if (fd < 0 || control->client_count == CLIENTS_MAX)
        return;

    const struct timeval patience = clock_timeval(CLIENT_PATIENCE_MS);
    struct client *client = xcalloc(1, sizeof(*client));
    client->control = control;
    client->is_person = peer_is_person(fd);
    client->stream =
        bufferevent_socket_new(control->info->loop, take_fd(&fd), BEV_OPT_CLOSE_ON_FREE);
    bufferevent_setcb(client->stream, on_request_bytes, drop_client, on_client_event, client);
    bufferevent_set_timeouts(client->stream, &patience, &patience);
    bufferevent_disable(client->stream, EV_WRITE);
    bufferevent_enable(client->stream, EV_READ);
    LIST_INSERT_HEAD(&control->clients, client, entry);
    control->client_count++;
}

static int listen_in(struct control *control, const char *session, struct error *err)
{
    control->dir_fd = dirs_open_runtime(err);
    if (control->dir_fd < 0)
        return control->dir_fd;

    struct sockaddr_un address;
    control_address(control->dir_fd, session, &address);
    control->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (control->fd < 0 || bind(control->fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
        listen(control->fd, CLIENTS_MAX) < 0)
        return error_set(err, -errno, "cannot make the session's socket");
    return 0;
}

struct control *control_open(const struct session_info *info, const char *level,
                             struct reviews *reviews, struct lockdown *lockdown)
{
    struct error err;
    struct control *control = xmalloc(sizeof(*control));
    *control = (struct control){ info, level, reviews, lockdown, .fd = -1 };
    if (listen_in(control, control->info->id, &err) < 0) {
        say("reviews cannot be answered from another terminal: %s", err.text);
        return control;
    }
    control->incoming =
        event_new(control->info->loop, control->fd, EV_READ | EV_PERSIST, on_incoming, control);
    control->rest = evtimer_new(control->info->loop, listen_again, control->incoming);
    event_add(control->incoming, NULL);
    reviews_open_to_watchers(reviews);
    return control;
}

void control_close(struct control *control)
{
    if (!control)
        return;
    while (!LIST_EMPTY(&control->clients))
        drop_client(LIST_FIRST(&control->clients)->stream, LIST_FIRST(&control->clients));
    if (control->incoming) {
        struct sockaddr_un address;
        control_address(control->dir_fd, control->info->id, &address);
        unlinkat(control->dir_fd, path_name(address.sun_path), 0);
        event_free(control->incoming);
        event_free(control->rest);
    }
    close_fd(&control->fd);
    close_fd(&control->dir_fd);
    free(control);
}
