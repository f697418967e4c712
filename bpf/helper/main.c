/*
 * shadow-wrap-observe: loads the BPF programs for its parent, drops its capabilities, and copies
 * records (bpf/wire.h) to the socket on its standard input until that closes.
 *
 * The ring buffer stays here. Whoever holds it can move its read position, which has been a way
 * into the kernel, so an unprivileged parent gets bytes and no BPF object.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "bpf/helper/loader.h"
#include "bpf/helper/parent.h"
#include "bpf/wire.h"

enum {
    CHANNEL_FD = STDIN_FILENO,
    /* In a storm, events gather for this long, rather than wake two processes each. */
    GATHER_MS = 1,
    /* When the last program leaves a tracepoint, the next must wait for an RCU grace period. Ours
     * stay this long, with nothing to report, for a session that follows at once. */
    LINGER_MS = 50,
};

struct outbox {
    size_t used;
    uint32_t dropped; /* as last reported */
    char bytes[2 * WIRE_RECORD_MAX];
};

/* Blocks while the parent is behind; the ring then fills, and what it loses is counted. */
static int outbox_flush(struct outbox *outbox)
{
    int result = write_all(CHANNEL_FD, outbox->bytes, outbox->used);
    outbox->used = 0;
    return result;
}

static int outbox_add(void *context, void *record, size_t size)
{
    struct outbox *outbox = context;

    if (size > WIRE_RECORD_MAX)
        return -EMSGSIZE;
    memcpy(outbox->bytes + outbox->used, record, size);
    outbox->used += size;
    return outbox->used > WIRE_RECORD_MAX ? outbox_flush(outbox) : 0;
}

static int outbox_add_header(struct outbox *outbox, enum wire_type type, uint32_t value)
{
    struct wire_header header = { .size = sizeof(header), .type = type, .value = value };
    return outbox_add(outbox, &header, sizeof(header));
}

/* Returns how many events there were. */
static int forward(struct loader *loader, struct outbox *outbox, bool was_asked)
{
    int count = loader_consume(loader);
    int result = count;

    if (was_asked)
        loader_count_skipped(loader);
    uint32_t dropped = loader_dropped(loader);
    if (result >= 0 && dropped != outbox->dropped)
        result = outbox_add_header(outbox, WIRE_DROPPED, dropped);
    outbox->dropped = dropped;
    if (result >= 0 && was_asked)
        result = outbox_add_header(outbox, WIRE_DRAINED, 0);
    if (result >= 0)
        result = outbox_flush(outbox);
    return result < 0 ? result : count;
}

static int serve(struct loader *loader, struct outbox *outbox)
{
    struct pollfd fds[] = {
        { .fd = CHANNEL_FD, .events = POLLIN },
        { .fd = loader_poll_fd(loader), .events = POLLIN },
    };
    int result = outbox_add_header(outbox, WIRE_READY, WIRE_VERSION);
    bool was_asked = false;

    while (result >= 0 && (result = forward(loader, outbox, was_asked)) >= 0) {
        bool gather = result > 0;
        if (poll(fds, gather ? 1 : 2, gather ? GATHER_MS : -1) < 0 && errno != EINTR)
            return negative_errno();

        char request;
        was_asked = fds[0].revents != 0;
        if (was_asked && read(CHANNEL_FD, &request, 1) <= 0)
            return 0;
    }
    return result == -EPIPE || result == -ECONNRESET ? 0 : result;
}

static int start(struct outbox *outbox, struct loader **out, struct error *err)
{
    auto_close int parent_pidfd = -1;
    int result = parent_identify(CHANNEL_FD, &parent_pidfd, err);
    if (result == 0)
        result = loader_attach(parent_pidfd, outbox_add, outbox, out, err);
    return result < 0 ? result : privileges_drop(err);
}

static void report_failure(int result, const char *message)
{
    size_t length = strlen(message);
    struct wire_header header = {
        .size = (uint32_t)(sizeof(header) + length),
        .type = WIRE_FAILED,
        .value = (uint32_t)-result,
    };
    if (write_all(CHANNEL_FD, &header, sizeof(header)) == 0)
        (void)write_all(CHANNEL_FD, message, length);
}

static void linger(void)
{
    close(CHANNEL_FD);
    clock_sleep_ms(LINGER_MS);
}

static bool channel_is_unix_socket(void)
{
    int domain = 0;
    socklen_t size = sizeof(domain);
    return getsockopt(CHANNEL_FD, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 && domain == AF_UNIX;
}

int main(int argc, char **argv)
{
    if (argc != 1 || !channel_is_unix_socket()) {
        say_as("shadow-wrap-observe");
        say("this helper takes no arguments and is started by shadow-wrap: see its manual page");
        return EXIT_USAGE;
    }
    signal(SIGPIPE, SIG_IGN);

    static struct outbox outbox;
    struct loader *loader = NULL;
    struct error err = { 0 };
    int result = start(&outbox, &loader, &err);
    if (result < 0)
        report_failure(result, err.text);
    else if ((result = serve(loader, &outbox)) == 0)
        linger();
    loader_free(loader);
    return result < 0;
}
