/* The order in which a session is put together and taken apart. */
#include "monitor/session/session.h"

#include <event2/event.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "audit/redact.h"
#include "backend-api/client/backend.h"
#include "base/fd.h"
#include "base/system/dirs.h"
#include "base/system/worker.h"
#include "enforce/gate/nested.h"
#include "monitor/common/say.h"
#include "monitor/decide/fs_view.h"
#include "monitor/files/file_gate.h"
#include "monitor/fleet/fleet.h"
#include "monitor/network/network.h"
#include "monitor/observe/observer.h"
#include "monitor/sandbox/jail.h"
#include "monitor/session/command.h"
#include "monitor/session/control.h"
#include "monitor/session/features.h"
#include "monitor/session/guardian.h"
#include "monitor/session/launch.h"
#include "monitor/session/lifecycle.h"
#include "monitor/session/user.h"
#include "risk/agents/config.h"
#include "risk/score.h"

enum {
    WORKER_THREADS = 8
};

struct session {
    const struct session_request *request;
    struct session_info info;
    struct launch_plan plan;
    struct strv command; /* the plan's arguments before any feature added its own */
    struct real_view view;
    struct features features;
    struct reports reports;
    struct control *control;
    struct inheritance inheritance;
    struct launch launch;
    struct lifecycle lifecycle;
    struct ending ending;
    bool recording; /* session_start is in the record */
};

static int usage_error(struct session *session, int result)
{
    session->plan.user_mistake = true;
    return result;
}

static void set_policy(void *context, struct policy *policy)
{
    struct session_info *info = context;
    scorer_set_policy(info->scorer, policy);
    policy_free(info->policy);
    info->policy = policy;
}

static int start_observer(struct session *session, const char *name, struct error *err)
{
    enum observer_kind kind = OBSERVER_AUTO;
    if (session->info.outer_holds || (name && observer_kind_parse(name, &kind) < 0))
        return 0;
    if (session->reports.observer &&
        (kind == OBSERVER_AUTO || kind == observer_kind(session->reports.observer)))
        return 0;
    observer_close(take_ptr(&session->reports.observer));
    return observer_start(kind, &session->reports.observer, err);
}

static int enter_project(struct session *session, struct error *err)
{
    const char *chosen = session->request->project;
    session->info.home = dirs_home();
    session->info.project = chosen ? realpath(chosen, NULL) : getcwd(NULL, 0);
    if (!session->info.project)
        return error_set(err, -errno, "cannot find the project %s", chosen ? chosen : "directory");
    return 0;
}

static int load_policy(struct session *session, struct error *err)
{
    struct policy_sources sources = session->request->policy;
    sources.fleet = fleet_policies(session->features.fleet);
    sources.project_dir = session->info.project;
    int result = policy_load_usual(&sources, &session->info.policy, err);
    if (result < 0) {
        fleet_report_failure(session->features.fleet, sources, err->text);
        return result;
    }

    for (size_t i = 0; i < session->info.policy->warnings.count; i++)
        say("%s", session->info.policy->warnings.items[i]);
    auto_strv struct strv weakened = { 0 };
    policy_list_weakened(session->info.policy, &weakened);
    for (size_t i = 0; i < weakened.count; i++)
        say("%s", weakened.items[i]);
    if (session->info.policy->token)
        redact_add_secret(session->info.policy->token);
    return 0;
}

/* Root is needed for the observer alone, and is given up before any file of the user's is read. */
static int configure(struct session *session, struct error *err)
{
    int result = geteuid() == 0 ? start_observer(session, session->request->observer, err) : 0;
    if (result < 0)
        return result;
    if ((result = user_become(session->request->user, err)) < 0 ||
        (result = enter_project(session, err)) < 0 ||
        (result = fleet_load_cached(&session->features.fleet, err)) < 0)
        return usage_error(session, result);
    /* Inside another session the cache is fresh, and a request would be that one's to judge. */
    if (!session->info.outer_holds)
        fleet_refresh(session->features.fleet);
    if (session->reports.observer)
        observer_discard(session->reports.observer);
    fleet_on_policy(session->features.fleet, set_policy, &session->info);
    if ((result = load_policy(session, err)) < 0 ||
        (result = command_prepare(session->request, session->info.policy, &session->plan,
                                  &session->info.profile, err)) < 0)
        return usage_error(session, result);
    strv_add_all(&session->command, session->plan.argv.items);
    redact_add_environment(session->plan.environment.items);
    return start_observer(session, policy_observer_name(session->info.policy->core.observer), err);
}

static void open_scorer(struct session *session)
{
    auto_strv struct strv own_paths = { 0 };
    dirs_list_own(&own_paths);
    strv_add(&own_paths, audit_log_path(session->info.log));
    const char *given = session->request->policy.policy_file;
    char *policy_file = given ? realpath(given, NULL) : NULL;
    if (policy_file)
        strv_push(&own_paths, policy_file);

    session->info.config = agent_config_open(
        session->info.profile, session->info.policy, (const char *const *)session->plan.argv.items,
        session->info.home, session->info.project, strv_items(&session->plan.environment));
    real_view_init(&session->view, getpid());
    real_view_go_live(&session->view);
    /* What a staged command would meet is not what is here. */
    if (!session->info.policy->stage.enabled)
        real_view_see_losses(&session->view, session->info.id, session->info.home,
                             session->info.project);
    session->info.scorer = scorer_new(&(struct scorer_setup){
        .policy = session->info.policy,
        .view = &session->view.view,
        .profile = session->info.profile,
        .config = session->info.config,
        .home = session->info.home,
        .project = session->info.project,
        .tmpdir = launch_plan_get_env(&session->plan, "TMPDIR"),
        .own_paths = (const char *const *)own_paths.items,
        .sudo_cannot_work = geteuid() != 0 && session->info.policy->core.gate != POLICY_GATE_OFF,
    });
}

/* A plain shadow-wrap inside another leaves the judging and the record to that one. */
static bool only_registers(const struct session *session)
{
    return session->info.outer_holds && !session->request->shell && !session->request->stage &&
           !session->info.policy->jail.enabled && !session->info.policy->stage.enabled;
}

static int prepare(struct session *session, struct error *err)
{
    if (only_registers(session)) {
        const struct core_policy *core = &session->info.policy->core;
        if (session->request->policy.flag_count &&
            (core->log.file || core->audit_only || core->backend.url))
            say("another shadow-wrap supervises this one, and its record, backend and refusals "
                "apply");
        return 0;
    }

    const struct audit_options options = {
        .path = session->info.policy->core.log.file,
        .session = session->info.id,
        .max_bytes = session->info.policy->core.log.max_size,
        .keep = (int)session->info.policy->core.log.generations,
        .loop = session->info.loop,
        .workers = session->info.workers,
    };
    int result = audit_log_open(&options, &session->info.log, err);
    if (result < 0)
        return result;
    open_scorer(session);
    return features_open(&session->features, &session->info, session->request, &session->plan,
                         &session->ending, err);
}

/* The agent has our limits and signal state as they were. Now the supervisor takes its own. */
static void detach(struct session *session)
{
    setsid();
    prctl(PR_SET_DUMPABLE, 0);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    inheritance_drop(&session->inheritance);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

static void on_held(struct gate_call *call, void *context)
{
    struct session *session = context;
    if (call->kind == GATE_EXEC)
        lifecycle_follow_group(&session->lifecycle);
    calls_on_held(call, session->features.calls);
}

static int spawn_agent(struct session *session, struct error *err)
{
    sigset_t signals;
    guardian_signals(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int result = launch_spawn(&session->launch, &session->inheritance, err);
    if (result < 0)
        return result;

    session->info.tree =
        tree_new(session->info.agent_pid, !session->request->shell, !session->info.outer_holds);
    if (session->features.jailing)
        tree_exempt(session->info.tree, jail_init_pid(jailing_jail(session->features.jailing)));
    detach(session);
    lifecycle_open(&session->lifecycle, session->request->timeout_ms);

    auto_close int pidfd = proc_pidfd(session->info.agent_pid);
    const struct message message = { GUARDIAN_AGENT,
                                     { session->info.agent_pid },
                                     MESSAGE_FDS(pidfd) };
    result = pidfd < 0 ? pidfd : message_send(session->info.guardian_fd, &message, 0);
    if (result < 0)
        return error_set(err, result, "cannot hold on to the agent (Linux 5.3 has pidfds)");
    if (session->info.log)
        session->control = control_open(&session->info, session->plan.level,
                                        session->features.reviews, session->features.lockdown);
    return launch_await_gate(&session->launch, on_held, session, err);
}

static int record_start(struct session *session, struct error *err)
{
    const char *no_gate = session->launch.no_gate.text;
    const char *missed =
        session->reports.observer
            ? observer_fallback_note(session->reports.observer, session->launch.gate)
            : NULL;
    auto_free char *fallback = *no_gate
                                   ? xasprintf("no gate (%s), so acts are judged after they "
                                               "happen%s%s",
                                               no_gate, missed ? "; " : "", missed ? missed : "")
                                   : xstrdup_or_null(missed);
    /* Beside a gate no program goes unseen, so there the record alone says it. */
    if (!session->launch.gate)
        say("%s%swith no call held, files are neither judged nor kept for undo",
            fallback ? fallback : "", fallback ? "; " : "");
    else if (fallback && session->request->verbose)
        say("%s", fallback);

    const struct audit_start start = {
        .argv = session->command.items,
        .cwd = session->info.project,
        .agent = session->info.profile->id,
        .mode = policy_mode_name(session->info.policy->core.mode),
        .gate = session->launch.gate != NULL,
        .observer = session->reports.observer
                        ? observer_kind_name(observer_kind(session->reports.observer))
                        : "none",
        .level = session->plan.level,
    };
    int result = audit_log_start(
        session->info.log, &start,
        AUDIT_FIELDS(AUDIT_NUMBER("pid", session->info.agent_pid),
                     AUDIT_FLAG("audit_only", session->info.policy->core.audit_only),
                     AUDIT_TEXT("fallback", fallback),
                     AUDIT_TEXT("parent_session",
                                *session->launch.parent_id ? session->launch.parent_id : NULL)),
        err);
    session->recording = result == 0;
    return result;
}

static void on_backend_probed(const char *problem, void *context)
{
    const struct session *session = context;
    if (problem)
        session_say("the backend is not healthy: %s", problem);
    else if (session->request->verbose)
        session_say("the backend is healthy");
}

static int start(struct session *session, struct error *err)
{
    int result = 0;
    if ((result = configure(session, err)) < 0 || (result = prepare(session, err)) < 0 ||
        (result = spawn_agent(session, err)) < 0 || !session->info.log)
        return result;
    session->reports.judge = session->features.judge;
    if ((result = record_start(session, err)) < 0 ||
        (session->reports.observer && (result = reports_start(&session->reports, err)) < 0))
        return result;
    if (session->features.backend)
        backend_probe(session->features.backend, on_backend_probed, session);
    egress_attach(session->features.egress, session->launch.gate);
    if (session->launch.gate)
        gate_handle_early(session->launch.gate, GATE_EXEC, exec_read_early, NULL);
    file_gate_start(session->features.files, session->launch.gate);
    result = features_start(&session->features, &session->ending, err);
    return result < 0 || !session->launch.gate ? result : gate_start(session->launch.gate, err);
}

static void record_end(struct session *session)
{
    const struct outcome *outcome = &session->ending.outcome;
    const char *status = outcome->blocked ? "blocked" : outcome->exit_code ? "failed" : "success";
    uint64_t dropped = session->reports.observer ? observer_dropped(session->reports.observer) : 0;
    struct error err;
    if (audit_log_end(session->info.log, status, outcome->exit_code, dropped, NULL, &err) < 0)
        say("the end of the session is not recorded: %s", err.text);
    if (session->features.backend && backend_report(session->features.backend, status, &err) < 0 &&
        session->request->verbose)
        say("the backend was not told the result: %s", err.text);
}

static void take_apart(struct session *session)
{
    if (session->info.tree)
        tree_catch_up(session->info.tree);
    session->info.ended = true;
    control_close(session->control);
    features_finish(&session->features, &session->ending.outcome);
    for (size_t i = 0;
         session->info.config && i < agent_config_problems(session->info.config)->count; i++)
        say("%s", agent_config_problems(session->info.config)->items[i]);
    if (session->recording)
        record_end(session);
    features_close(&session->features);
    observer_leave(session->reports.observer);
}

/* The wrapper ends once it is told, without waiting for the disk as we then do. Whatever comes
 * after it must find our streams closed and our locks free. */
static void let_go(const struct session *session)
{
    fflush(stdout);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    if (session->info.log)
        audit_log_close_others(session->info.log, session->info.guardian_fd);
}

static void tell_guardian(const struct session *session)
{
    const struct outcome *outcome = &session->ending.outcome;
    bool killed = outcome->how == ENDED_BY_SIGNAL;
    const struct message message = {
        killed ? GUARDIAN_KILLED : GUARDIAN_EXIT,
        { killed ? outcome->exit_code - 128 : outcome->exit_code, outcome->how != ENDED_BY_EXIT },
    };
    message_send(session->info.guardian_fd, &message, 0);
}

static void abandon_launch(struct session *session, const struct error *err)
{
    say("%s", err->text);
    session->ending.outcome.how = ENDED_BY_US;
    if (!session->ending.outcome.exit_code)
        session->ending.outcome.exit_code =
            session->plan.user_mistake ? EXIT_USAGE : EXIT_CANNOT_SUPERVISE;
    /* It still waits to be let go. A jail's dies with the jail. */
    if (session->info.agent_pid > 0 && !session->features.jailing &&
        kill(session->info.agent_pid, SIGKILL) == 0)
        waitpid(session->info.agent_pid, NULL, 0);
}

static void run(struct session *session)
{
    launch_go(&session->launch);
    lifecycle_run(&session->lifecycle);
    if (session->ending.outcome.how == ENDED_BY_TIMEOUT)
        say("the time limit of %g s was reached", (double)session->request->timeout_ms / 1000);
    launch_finish(&session->launch, &session->ending.outcome);
}

static _Noreturn void supervise(struct session *session)
{
    struct error err = { "cannot make the event loop" };
    sigprocmask(SIG_SETMASK, &session->inheritance.blocked, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    id_random_uuid(session->info.id);
    session->plan.level = "supervised";
    session->info.outer_holds = gate_nested_probe();
    session->info.loop = event_base_new();
    session->info.workers = workers_new(session->info.loop, WORKER_THREADS);

    if (session->info.loop && start(session, &err) == 0) {
        run(session);
    } else {
        abandon_launch(session, &err);
    }
    take_apart(session);
    let_go(session);
    tell_guardian(session);
    if (session->info.log)
        audit_log_sync(session->info.log);
    _exit(EXIT_SUCCESS);
}

int session_run(const struct session_request *request)
{
    struct session session = {
        .request = request,
        .info.verbose = request->verbose,
        .reports = { .info = &session.info, .expected = &session.features.expected },
        .launch = { &session.info, &session.plan, &session.features, &session.reports },
        .lifecycle = { &session.info, &session.features, &session.ending, getpid() },
        .ending.info = &session.info,
    };
    struct guardian_setup setup = { 0 };
    inheritance_save(&session.inheritance);
    guardian_prepare(&setup);
    session.info.on_terminal = setup.terminal.saved && isatty(STDERR_FILENO);
    fflush(stdout);

    int channel[2];
    pid_t pid = -1;
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel) < 0 || (pid = fork()) < 0) {
        say("cannot start the supervisor: %s", strerror(errno));
        return EXIT_CANNOT_SUPERVISE;
    }
    close(channel[pid != 0]);
    if (pid == 0) {
        session.info.guardian_fd = channel[1];
        supervise(&session);
    }

    /* The supervisor reports a failure to do the same, and then launches nothing. */
    (void)user_become(request->user, NULL);
    prctl(PR_SET_DUMPABLE, 0);
    inheritance_drop(&session.inheritance);
    fd_close_all_but(&channel[0], 1);
    return guardian_run(pid, channel[0], &setup);
}
