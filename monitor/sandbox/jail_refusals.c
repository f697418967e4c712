#include "monitor/sandbox/jail_refusals.h"

#include <unistd.h>

#include "audit/redact.h"
#include "base/escape.h"
#include "base/formats/glob.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"
#include "enforce/jail/layout/arrange.h"
#include "monitor/common/say.h"
#include "monitor/review/notice.h"

enum {
    SUBJECTS_MAX = 500,
    LINES_FOR_STEP_MAX = 6, /* a search of the home directory meets every secret */
    CLOSING_LINES_MAX = 4,
};

/* The refusals that one cure would end. */
struct subject {
    char *line;
    bool is_probe, was_told;
    bool awaits_hook, is_agents_own;
    uint32_t told_step;
};

struct jail_refusals {
    const struct session_info *info;
    const struct jail_view *view;
    struct map subjects;
    uint32_t step;
    unsigned lines_for_step;
};

static void record(const struct jail_refusals *refusals, const struct process *process,
                   const char *operation, const char *target, const char *reason,
                   const struct jail_refusal *refusal)
{
    auto_buf struct buf command = { 0 };
    if (process->image->argv)
        escape_shell_words(&command, process->image->argv);
    audit_log_append(
        refusals->info->log, "refusal",
        AUDIT_FIELDS(AUDIT_TEXT("command", buf_text(&command)), AUDIT_TEXT("operation", operation),
                     AUDIT_TEXT("target", target), AUDIT_TEXT("reason", reason),
                     AUDIT_NUMBER("pid", process->pid), AUDIT_TEXT("setting", refusal->setting),
                     AUDIT_TEXT("value", refusal->value), AUDIT_FLAG("probe", refusal->is_probe)),
        NULL);
}

static bool have_one_stderr(pid_t one, pid_t other)
{
    auto_free char *first = proc_read_link(one, "fd/2"), *second = proc_read_link(other, "fd/2");
    return text_is(first, second);
}

/* Programs swallow what their helpers say, as git does with gpg. So the line goes to the command
 * that the agent ran, and to whoever started us unless that is known to be an agent. */
static void tell(const struct jail_refusals *refusals, const struct process *process, bool was_told,
                 const char *line)
{
    const struct process *command = process;
    struct proc_stat stat;
    for (const struct process *above = process->parent; above && !above->is_agent;
         above = above->parent)
        if (process_read_stat(above, &stat))
            command = above;
    if (!was_told || !have_one_stderr(command->pid, process->pid))
        notice_tell(command, "%s", line);
    if (!refusals->info->profile->programs[0] && !have_one_stderr(command->pid, getpid()))
        session_say("%s", line);
}

static void note(struct jail_refusals *refusals, struct process *process, const char *operation,
                 const char *target, const struct jail_refusal *refusal)
{
    struct map *subjects = &refusals->subjects;
    if (subjects->count == SUBJECTS_MAX && !map_find(subjects, MAP_TEXT(refusal->subject)))
        return;
    struct subject *subject = map_obtain(subjects, MAP_TEXT(refusal->subject), sizeof(*subject));
    auto_free char *line = xasprintf("%s %s; %s", target, refusal->cause, refusal->cure);
    if (!subject->line || (subject->is_probe && !refusal->is_probe)) {
        free(subject->line);
        *subject = (struct subject){ xstrdup(line), refusal->is_probe };
        record(refusals, process, operation, target, line, refusal);
    }

    /* The model reads each command's output apart from the others. */
    const struct step *step = process->step;
    uint32_t number = step ? step->number : 0;
    if (number != refusals->step)
        refusals->lines_for_step = 0;
    refusals->step = number;
    if (refusal->is_probe || (subject->was_told && subject->told_step == number) ||
        refusals->lines_for_step++ >= LINES_FOR_STEP_MAX)
        return;
    subject->was_told = subject->awaits_hook = true;
    subject->is_agents_own = process->is_agent;
    subject->told_step = number;
    tell(refusals, process, false, line);
}

void jail_refusals_note_file(struct jail_refusals *refusals, struct process *process,
                             enum jail_want want, const char *path)
{
    const struct jail_attempt attempt = { want, path, process->image->exe, process->image->argv };
    auto_with(jail_refusal_clear) struct jail_refusal refusal = { 0 };
    if (!jail_explain(refusals->view, &attempt, &refusal))
        return;
    /* An agent makes folders for itself as it starts, whether it will use them or not. */
    const char *in_home = path_below(path, refusals->view->home);
    refusal.is_probe |= process->is_agent && refusals->info->profile->programs[0] &&
                        want == JAIL_WANTS_CREATE && in_home && in_home[0] == '.';
    note(refusals, process, want == JAIL_WANTS_READ ? "read" : "write", path, &refusal);
}

static bool makes_a_sandbox(const struct act *act)
{
    const char *program = path_name(act->exe);
    if (!glob_any_matches("chrome|chromium|chrome-headless-shell|headless_shell|msedge|electron|"
                          "bwrap|unshare|podman|buildah|nsjail",
                          program, strlen(program)))
        return false;
    for (char *const *word = act->argv; *word; word++)
        if (TEXT_IN(*word, "--no-sandbox", "--version", "--help") || text_starts(*word, "--type="))
            return false;
    return true;
}

/* These stop at stat, which the gate does not hold. */
static void note_looks(struct jail_refusals *refusals, struct process *process,
                       const struct act *act)
{
    if (!act->exe || !act->argv || !act->cwd ||
        !TEXT_IN(path_name(act->exe), "ls", "stat", "du", "find", "tree", "file"))
        return;
    for (char *const *word = act->argv + 1; *word; word++) {
        auto_free char *path = path_clean(path_join(act->cwd, *word));
        const struct jail_step *step = plan_step_around(&refusals->view->layout->plan, path);
        if (step->kind == JAIL_MASK && jail_refuses(refusals->view, JAIL_WANTS_READ, path))
            jail_refusals_note_file(refusals, process, JAIL_WANTS_READ, path);
    }
}

/* The system call filter refuses a namespace without a word to us, so this is said beforehand. */
static void note_exec(struct jail_refusals *refusals, struct process *process,
                      const struct act *act)
{
    if (refusals->view->allowances & JAIL_ALLOW_SANDBOXES || !act->exe || !act->argv ||
        !makes_a_sandbox(act))
        return;
    const struct jail_refusal refusal = {
        .cause = "may need a sandbox of its own, which this jail does not allow",
        .cure = "the user can allow that with `jail: {sandboxes: on}` in the policy, and a browser "
                "also runs with --no-sandbox",
        .setting = "jail.sandboxes",
        .value = "on",
        .subject = "sandboxes",
    };
    note(refusals, process, "sandbox", act->exe, &refusal);
}

/* The judge has told the caller already. */
static void record_denial(const struct jail_refusals *refusals, const struct process *process,
                          const struct act *act, const struct risk *risk)
{
    auto_free char *content = notice_content(act, risk);
    auto_buf struct buf caller = { 0 };
    auto_with(jail_refusal_clear) struct jail_refusal refusal = { 0 };
    bool exec = act->kind == ACT_EXEC;
    if (!exec && act->argv)
        escape_shell_words(&caller, act->argv);
    if (text_is(risk->rule, "socket-outside-jail"))
        jail_explain_socket(act->socket_path, &refusal);
    if (refusal.cure && !risk->quiet)
        tell(refusals, process, true, risk->reason);
    audit_log_append(refusals->info->log, "refusal",
                     AUDIT_FIELDS(AUDIT_TEXT("command", exec ? content : buf_text(&caller)),
                                  AUDIT_TEXT("operation", act_kind_name(act->kind)),
                                  AUDIT_TEXT("target", exec ? act->exe : content),
                                  AUDIT_TEXT("reason", risk->reason), AUDIT_NUMBER("pid", act->pid),
                                  AUDIT_TEXT("setting", refusal.setting),
                                  AUDIT_TEXT("value", refusal.value),
                                  AUDIT_FLAG("probe", risk->quiet)),
                     NULL);
}

static void judged(struct process *process, const struct act *act, const struct risk *risk,
                   const struct verdict *verdict, void *context)
{
    if (!verdict_admits(verdict)) {
        record_denial(context, process, act, risk);
    } else if (act->kind == ACT_EXEC) {
        note_exec(context, process, act);
        note_looks(context, process, act);
    }
}

struct jail_refusals *jail_refusals_open(const struct session_info *info, struct judge *judge,
                                         const struct jail_view *view)
{
    struct jail_refusals *refusals =
        xmemdup(&(struct jail_refusals){ info, view }, sizeof(*refusals));
    judge_add_listener(judge, (struct judge_listener){ .judged = judged, .context = refusals });
    return refusals;
}

void jail_refusals_take_lines(struct jail_refusals *refusals, struct buf *for_person,
                              struct buf *for_model)
{
    map_for_each(struct subject, subject, &refusals->subjects) {
        if (!subject->awaits_hook)
            continue;
        subject->awaits_hook = false;
        auto_free char *redacted = redact_text(subject->line);
        struct buf *readers[] = { for_person, for_model };
        for (size_t i = 0; i < (subject->is_agents_own ? 2U : 1U); i++) {
            buf_printf(readers[i], "%sshadow-wrap: ", readers[i]->len ? "\n" : "");
            escape_line(readers[i], redacted);
        }
    }
    refusals->lines_for_step = 0;
}

void jail_refusals_finish(struct jail_refusals *refusals, bool failed)
{
    size_t count = 0;
    bool has_cause = false;
    map_for_each(struct subject, subject, &refusals->subjects)
        has_cause |= !subject->is_probe;
    map_for_each(struct subject, subject, &refusals->subjects) {
        if ((subject->is_probe && (has_cause || !failed)) || count++ >= CLOSING_LINES_MAX)
            continue;
        if (subject->is_probe)
            say("in case this is why it failed: %s", subject->line);
        else
            session_say_at_end(refusals->info, "%s", subject->line);
    }
    if (has_cause && count > 1)
        session_say_at_end(refusals->info,
                           "the jail refused %zu things. For a policy that grants them: "
                           "shadow-wrap policy suggest",
                           count);
}

void jail_refusals_free(struct jail_refusals *refusals)
{
    map_for_each(struct subject, subject, &refusals->subjects)
        free(subject->line);
    map_free(&refusals->subjects);
    free(refusals);
}
