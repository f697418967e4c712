#include "monitor/decide/lockdown.h"

#include "base/clock.h"
#include "monitor/common/say.h"
#include "monitor/review/notice.h"
#include <event2/event.h>

enum {
    SUBSCRIBERS_MAX = 4,
    PARKED_MAX = 64,
};

struct subscriber {
    lockdown_fn *call;
    void *context;
};

struct lockdown {
    const struct session_info *info;
    struct calls *calls;
    const struct ending *ending;
    bool on;
    bool fetched; /* something was read from the web */
    pid_t spared; /* the command whose start sets the lockdown off */
    struct subscriber jail, subscribers[SUBSCRIBERS_MAX];
    size_t subscriber_count;
    struct event *announce;

    /* No program starts between the killing and the moment when all else is in place. */
    unsigned unsettled;
    struct gate_call *parked[PARKED_MAX];
    size_t parked_count;
    size_t told; /* subscribers */
    bool all_killed;
};

void lockdown_subscribe(struct lockdown *lockdown, lockdown_fn *begun, void *context)
{
    if (lockdown->subscriber_count == SUBSCRIBERS_MAX)
        abort();
    lockdown->subscribers[lockdown->subscriber_count++] = (struct subscriber){ begun, context };
}

void lockdown_add_jail(struct lockdown *lockdown, lockdown_fn *tighten, void *context)
{
    lockdown->jail = (struct subscriber){ tighten, context };
}

/* The shell that waits for our answer to a hook. An agent drops the answer of one that was killed.
 */
static bool carries_hook(const struct tree *tree, pid_t pid)
{
    for (const struct process *known = tree_find(tree, pid); known && known->pid == pid;
         known = known->parent)
        if (known->hook == HOOK_SHELL_KNOWN)
            return true;
    return false;
}

static enum kill_choice choose_commands(pid_t pid, const struct proc_stat *stat, void *context)
{
    const struct lockdown *lockdown = context;
    if (pid == lockdown->info->agent_pid || pid == lockdown->spared ||
        carries_hook(lockdown->info->tree, pid))
        return KILL_PASS_OVER;
    return subtree_choose(pid, stat,
                          &(struct subtree){ .tree = lockdown->info->tree, .commands_only = true });
}

/* Returns false if they would not hold still, and some may be left. */
static bool kill_commands(struct lockdown *lockdown)
{
    auto_pids struct pid_list killed = { 0 };
    bool done = subtree_kill(choose_commands, lockdown, &killed);
    if (killed.count)
        audit_log_kill(lockdown->info->log, killed.items, killed.count,
                       "the session was locked down", NULL);
    return done;
}

bool lockdown_is_pending(const struct lockdown *lockdown)
{
    return lockdown->unsettled > 0;
}

void lockdown_settle(struct lockdown *lockdown)
{
    if (--lockdown->unsettled > 0)
        return;
    for (size_t i = 0; i < lockdown->parked_count; i++)
        calls_resume(lockdown->calls, NULL, lockdown->parked[i]);
    lockdown->parked_count = 0;
}

/* Apart from lockdown_begin, which may be called from deep inside a subscriber's own work. */
static void announce(evutil_socket_t fd, short what, void *context)
{
    struct lockdown *lockdown = context;
    for (; lockdown->told < lockdown->subscriber_count; lockdown->told++)
        lockdown->subscribers[lockdown->told].call(lockdown->subscribers[lockdown->told].context);

    /* New commands wait until the old ones are gone. */
    const struct timeval pause = clock_timeval(1);
    if (lockdown->all_killed || (lockdown->all_killed = kill_commands(lockdown)))
        lockdown_settle(lockdown);
    else
        evtimer_add(lockdown->announce, &pause);
}

void lockdown_begin(struct lockdown *lockdown, const char *by, const char *rule, const char *reason)
{
    if (lockdown->on || lockdown->ending->begun)
        return;
    lockdown->on = true;

    audit_log_append(lockdown->info->log, "lockdown",
                     AUDIT_FIELDS(AUDIT_TEXT("by", by), AUDIT_TEXT("rule", rule),
                                  AUDIT_TEXT("reason", reason),
                                  AUDIT_FLAG("jail", lockdown->jail.call != NULL)),
                     NULL);
    lockdown->all_killed = kill_commands(lockdown);

    lockdown->unsettled = lockdown->jail.call ? 2 : 1;
    lockdown->announce = evtimer_new(lockdown->info->loop, announce, lockdown);
    event_active(lockdown->announce, EV_TIMEOUT, 0);
    if (lockdown->jail.call)
        lockdown->jail.call(lockdown->jail.context);

    auto_free char *text = xasprintf(
        "locked down (%s): commands have no network%s", reason,
        lockdown->jail.call ? " and no grants; variables already given cannot be withdrawn"
                            : "; without a jail, files and credentials stay within their reach");
    session_say("%s", text);
    notice_desktop(lockdown->info, text);
}

static bool starts_command(const struct lockdown *lockdown, const struct process *process)
{
    return !process->is_agent &&
           (process->image->is_agent || process->image->pid == lockdown->info->agent_pid);
}

static void on_exec(void *context, struct process *process, struct gate_call *call)
{
    struct lockdown *lockdown = context;

    /* Not at the fetch itself, which is allowed: the danger is what the model does next. */
    if (lockdown->fetched && !lockdown->on && starts_command(lockdown, process)) {
        lockdown->spared = process->pid;
        lockdown_begin(lockdown, "rule", "after_web_fetch", "something was read from the web");
    }

    if (!lockdown->unsettled)
        calls_pass_on(lockdown->calls, on_exec, process, call);
    else if (lockdown->parked_count < PARKED_MAX)
        lockdown->parked[lockdown->parked_count++] = call;
    else
        gate_call_fail(call, EAGAIN);
}

static bool is_web_fetch(const struct act *act, const struct risk *risk)
{
    unsigned port = act->address.port;
    return act->kind == ACT_CONNECT && act->transport == TRANSPORT_TCP &&
           (port == 80 || port == 443) && risk->category != CATEGORY_MODEL_API_ACCESS &&
           (act->host || !address_is_loopback(&act->address));
}

void lockdown_note_fetch(struct lockdown *lockdown)
{
    const struct policy *policy = lockdown->info->policy;
    lockdown->fetched |= policy->jail.lockdown.after_web_fetch && !policy->core.audit_only;
}

void lockdown_note_injection(struct lockdown *lockdown)
{
    const struct policy *policy = lockdown->info->policy;
    if (policy->jail.lockdown.after_injection && !policy->core.audit_only)
        lockdown_begin(lockdown, "rule", "after_injection", "a prompt injection was suspected");
}

static void judged(struct process *process, const struct act *act, const struct risk *risk,
                   const struct verdict *verdict, void *context)
{
    struct lockdown *lockdown = context;
    const struct policy *policy = lockdown->info->policy;
    bool admitted = verdict_admits(verdict);

    if (policy->core.audit_only)
        return;
    if (risk->lockdown[0])
        lockdown_begin(lockdown, "rule", risk->lockdown, "a rule of the policy asked for it");
    else if (!admitted && !risk->quiet && policy->jail.lockdown.after_denial)
        lockdown_begin(lockdown, "rule", "after_denial", "something was denied");
    else if (admitted && is_web_fetch(act, risk))
        lockdown_note_fetch(lockdown);
}

/* Whoever asked for the lockdown was told that the network is gone, --audit-only or not. */
static void adjust(void *context, struct process *process, const struct act *act, struct risk *risk)
{
    const struct lockdown *lockdown = context;
    if (lockdown->on && act->kind != ACT_EXEC && risk->decision == DECISION_DENY)
        risk->binding = true;
}

struct lockdown *lockdown_open(const struct session_info *info, struct judge *judge,
                               struct calls *calls, const struct ending *ending)
{
    struct lockdown *lockdown =
        xmemdup(&(struct lockdown){ info, calls, ending }, sizeof(*lockdown));
    calls_add_handler(calls, GATE_EXEC, on_exec, lockdown);
    judge_add_listener(judge, (struct judge_listener){ adjust, judged, lockdown });
    return lockdown;
}

/* The judge may still call it, so its memory stays. */
void lockdown_close(struct lockdown *lockdown)
{
    if (lockdown->announce)
        event_free(take_ptr(&lockdown->announce));
    while (lockdown->parked_count)
        gate_call_fail(lockdown->parked[--lockdown->parked_count], EACCES);
}
