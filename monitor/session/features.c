#include "monitor/session/features.h"

#include "monitor/decide/injection.h"
#include "monitor/decide/summary.h"
#include "monitor/files/file_gate.h"
#include "monitor/fleet/fleet.h"
#include "monitor/hooks/hooks.h"
#include "monitor/network/network.h"
#include "monitor/observe/unreadable.h"
#include "monitor/review/reviews.h"
#include "monitor/sandbox/inner_box.h"
#include "monitor/sandbox/jail.h"
#include "monitor/sandbox/jail_files.h"
#include "monitor/sandbox/jail_needs.h"
#include "monitor/sandbox/jail_shell.h"
#include "monitor/sandbox/stage.h"

static int open_judge(struct features *features, const struct session_info *info,
                      struct launch_plan *plan, struct error *err)
{
    int result = fleet_open_backend(features->fleet, info, &features->backend, err);
    plan->user_mistake = result < 0;
    if (result < 0 || (result = reviews_open(info, features->backend, &features->reviews, err)) < 0)
        return result;
    features->judge = judge_new(info, features->reviews);
    features->calls = calls_open(info);
    features->summary = summary_open(info, features->judge, features->reviews);
    return 0;
}

static void handle_execs(struct features *features, const struct session_info *info)
{
    features->execs = (struct execs){ info, features->judge, features->calls, &features->expected,
                                      exec_checks_new(info, features->judge, &features->expected,
                                                      &features->tracer) };
    features->nesting = (struct nesting){ info, features->calls };
    calls_add_handler(features->calls, GATE_EXEC, exec_on_call, &features->execs);
    calls_add_handler(features->calls, GATE_NEST, nest_on_call, &features->nesting);
    /* Under another supervisor the gate is that one's, and so is the cure for its EINTR. */
    if (!info->outer_holds) {
        calls_add_handler(features->calls, GATE_HANDLER, tracer_on_handler, &features->tracer);
        calls_add_handler(features->calls, GATE_PTRACE, tracer_on_ptrace, &features->tracer);
    }
}

int features_open(struct features *features, const struct session_info *info,
                  const struct session_request *request, struct launch_plan *plan,
                  struct ending *ending, struct error *err)
{
    features->shell = request->shell;
    int result = jail_check_flags(info, request, err);
    plan->user_mistake = result < 0;
    if (result < 0 || (result = open_judge(features, info, plan, err)) < 0)
        return result;
    struct judge *judge = features->judge;
    struct calls *calls = features->calls;
    struct lockdown *lockdown = features->lockdown = lockdown_open(info, judge, calls, ending);
    features->injections = injections_open(info, judge, lockdown);
    if (!features->shell)
        features->hooks = hooks_open(info, judge, calls, features->reviews, features->injections);
    handle_execs(features, info);
    features->unreadable = unreadable_open(info, judge, calls, &features->expected);
    inner_box_open(info, judge);

    if (info->policy->stage.enabled &&
        (result = staging_open(info, request, plan, calls, &features->staging, err)) < 0)
        return result;
    bool is_jailed = info->policy->jail.enabled || features->staging;
    features->files = file_gate_open(info, judge, calls, is_jailed, features->staging != NULL);
    if (is_jailed) {
        features->jailing =
            jailing_open(info, request, plan, features->staging, judge, lockdown, ending);
        features->jail_files = jail_files_open(info, features->jailing, features->files, judge);
        hooks_show_jail_refusals(features->hooks, jailing_refusals(features->jailing));
    }
    if (features->shell && (result = jail_shell_open(features->shell, info, features->jailing,
                                                     judge, lockdown, ending, err)) < 0)
        return result;
    hooks_prepare(features->hooks, plan, staging_id(features->staging));

    const struct egress_needs needs = {
        .info = info,
        .plan = plan,
        .judge = judge,
        .calls = calls,
        .unreadable = features->unreadable,
        .expected = &features->expected,
        .lockdown = lockdown,
        .jailing = features->jailing,
        .staged = features->staging != NULL,
        .allow_network = request->allow_network,
    };
    return egress_open(&needs, &features->egress, err);
}

int features_start(struct features *features, struct ending *ending, struct error *err)
{
    int result = features->shell ? jail_shell_start(features->shell, err) : 0;
    if (result == 0)
        result = fleet_start(features->fleet, features->lockdown, ending, err);
    if (result == 0 && features->staging)
        result = staging_start(features->staging, features->files, err);
    if (result == 0 && features->jailing)
        result = jailing_start(features->jailing, err);
    return result < 0 ? result : egress_start(features->egress, err);
}

void features_finish(struct features *features, struct outcome *outcome)
{
    if (features->judge) {
        hooks_finish(features->hooks);
        judge_stop(features->judge);
        unreadable_finish(features->unreadable);
        injections_close(features->injections);
        lockdown_close(features->lockdown);
    }
    file_gate_finish(features->files);
    if (features->egress)
        egress_finish(features->egress);
    jail_files_finish(features->jail_files);
    if (features->jailing)
        jailing_finish(features->jailing, outcome);
    if (features->staging)
        staging_finish(features->staging, outcome);
    if (features->shell)
        jail_shell_finish(features->shell);
    if (features->jailing)
        jail_kill(jailing_jail(features->jailing));
    summary_finish(features->summary);
    outcome->blocked |= features->judge && judge_has_denied(features->judge);
}

/* The rest is memory and descriptors, and the process is about to end. */
void features_close(struct features *features)
{
    jailing_free(features->jailing);
    staging_free(features->staging);
    fleet_free(features->fleet);
    reviews_close(features->reviews);
}
