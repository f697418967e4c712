#include <stdio.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/system/dirs.h"
#include "base/text.h"
#include "cli/args.h"
#include "cli/commands.h"
#include "monitor/process/caller.h"
#include "monitor/review/control_client.h"

enum {
    PATIENCE_MS = 10000,
    ASK_AGAIN_MS = 2,
};

static int ask(int dir_fd, const char *session, const char *op, const char *reason, cJSON **reply,
               struct error *err)
{
    auto_buf struct buf request = { 0 };
    json_open(&request, NULL, '{');
    json_text(&request, "op", op);
    json_text_if(&request, "reason", reason);
    json_close(&request, '}');
    return control_request(dir_fd, session, &request, reply, err);
}

/* A session that was killed leaves its socket behind. */
static void find_running(int dir_fd, const char *prefix, struct strv *running)
{
    auto_strv struct strv sessions = { 0 };
    struct error err;

    control_find_sessions(dir_fd, &sessions);
    for (size_t i = 0; i < sessions.count; i++)
        if (text_starts(sessions.items[i], prefix) &&
            ask(dir_fd, sessions.items[i], "list", NULL, NULL, &err) != -ECONNREFUSED)
            strv_add(running, sessions.items[i]);
}

/* To ask again changes nothing. A session that no longer answers has ended. */
static bool takes_effect(int dir_fd, const char *session)
{
    for (int64_t deadline_ms = clock_now_ms() + PATIENCE_MS; clock_now_ms() < deadline_ms;) {
        auto_json cJSON *reply = NULL;
        struct error err;
        if (ask(dir_fd, session, "lockdown", NULL, &reply, &err) < 0 ||
            !json_get_bool(reply, "pending", false))
            return true;
        clock_sleep_ms(ASK_AGAIN_MS);
    }
    return false;
}

static int lock_down(int dir_fd, const char *session, const char *reason)
{
    auto_json cJSON *reply = NULL;
    struct error err;
    if (ask(dir_fd, session, "lockdown", reason, &reply, &err) < 0) {
        say("session %s is not locked down: %s", session, err.text);
        return EXIT_FAILURE;
    }
    if (!takes_effect(dir_fd, session)) {
        say("session %s starts no more commands, but its lockdown is not yet complete", session);
        return EXIT_FAILURE;
    }

    printf("Session %s is locked down: its commands were killed, and later ones have no network.\n",
           session);
    if (text_is(json_get_text(reply, "level"), "supervised"))
        puts("It has no jail, so files and credentials stay within its reach.");
    else
        puts("Its grants are gone, but variables that it was already given cannot be withdrawn.");
    return EXIT_SUCCESS;
}

static int lock_down_chosen(const char *prefix, bool all, const char *reason)
{
    struct error err;
    auto_close int dir_fd = dirs_open_runtime(&err);
    if (dir_fd < 0)
        return error_report(&err, EXIT_FAILURE);

    auto_strv struct strv running = { 0 };
    find_running(dir_fd, prefix, &running);
    if (running.count == 0) {
        say("no session%s%s is running", *prefix ? " " : "", prefix);
        return EXIT_FAILURE;
    }
    if (running.count > 1 && !all) {
        for (size_t i = 0; i < running.count; i++)
            say("running: %s", running.items[i]);
        return args_mistake("lockdown", "name one of these sessions, or give --all");
    }

    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < running.count; i++)
        status |= lock_down(dir_fd, running.items[i], reason);
    return status;
}

int cmd_lockdown(int argc, char **argv)
{
    bool all = false;
    const char *reason = NULL, *session = NULL;
    const struct arg args[] = {
        { "session", .value = "ID", .help = "the session's id, or its start", .text = &session },
        { "all", .help = "every running session of yours", .flag = &all },
        { "reason", .value = "TEXT", .help = "why, for the record", .text = &reason },
        { 0 },
    };
    const struct usage usage = {
        .synopsis = "lockdown [ID | --all] [--reason TEXT]",
        .summary = "Kill a running session's commands, and take the network and the grants from\n"
                   "later ones. The agent still reaches its model. Only a new session lifts it.",
        .args = args,
    };

    auto_strv struct strv operands = { 0 };
    int status = args_parse(&usage, argc, argv, &operands);
    if (status != ARGS_GO_ON)
        return status;
    if (operands.count + (session != NULL) + all > 1)
        return args_mistake("lockdown", "name one session, or give --all");
    if (caller_is_supervised()) {
        say("a supervised program cannot lock sessions down: use a terminal of your own");
        return EXIT_FAILURE;
    }
    return lock_down_chosen(operands.count ? operands.items[0] : session ?: "", all, reason);
}
