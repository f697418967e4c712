#include "monitor/files/verdict.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "audit/redact.h"
#include "base/buf.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "monitor/common/say.h"
#include "monitor/files/program.h"
#include "monitor/review/notice.h"
#include "risk/file_score.h"
#include "risk/score.h"

enum {
    RECORDED_MAX = 4096,
    SETTINGS_SIZE_MAX = 64 << 10,
};

struct seeking {
    struct file_verdicts *verdicts;
    struct strv programs;
    char *key;
    file_verdict_fn *done;
    void *context;
};

/* Its path is NULL for a call that could not be read. */
static struct file_concern concern_of(const struct file_verdicts *verdicts, const struct act *act)
{
    const struct file_places places = scorer_file_places(verdicts->info->scorer);
    struct act described = *act;
    described.file = act->file ? act->file : &(struct file_context){ 0 };
    return act->path ? file_concern_of(&places, &described) : (struct file_concern){ 0 };
}

/* To bring back an old token would sign its owner out. Keys are not renewed so. */
static bool is_renewal(struct file_concern concern)
{
    return concern.kind == CONCERN_AGENT_SETTINGS ||
           (concern.kind == CONCERN_CREDENTIAL && !place_is_owner(concern.row, "ssh") &&
            !place_is_owner(concern.row, "gpg"));
}

static bool is_allowed_by_policy(const struct policy *policy, const struct risk *risk)
{
    return rules_have(&policy->core.rules, risk->rule) || text_is(risk->rule, "allowed-command");
}

void file_verdicts_note(struct file_verdicts *verdicts, const struct act *act,
                        const struct risk *risk, const struct verdict *verdict)
{
    const struct session_info *info = verdicts->info;
    bool was_asked = risk->decision == DECISION_REVIEW && !verdict->audit_only;
    bool admitted = verdict->decision == DECISION_APPROVE;
    if (act->kind == ACT_FILE && was_asked)
        answers_note_file(&verdicts->answers, act, risk, concern_of(verdicts, act).path, admitted);
    if (act->kind != ACT_EXEC || !admitted ||
        !(was_asked || is_allowed_by_policy(info->policy, risk)))
        return;
    auto_strv struct strv findings = { 0 };
    scorer_answer_keys(info->scorer, act, &findings);
    answers_note_command(&verdicts->answers, act, risk, &findings, info->home);
}

static void finish(struct seeking *seeking, enum file_outcome outcome)
{
    seeking->done(seeking->context, outcome);
    strv_free(&seeking->programs);
    free(seeking->key);
    free(seeking);
}

/* `export $(xargs <.env)` goes on to put the whole file on a command line. */
static void hide_values(struct file_concern concern)
{
    auto_buf struct buf text = { 0 };
    struct stat st;
    if (concern.kind == CONCERN_READ_SECRET &&
        (!concern.row || concern.row->kind == PLACE_SECRET) && stat(concern.path, &st) == 0 &&
        S_ISREG(st.st_mode) &&
        file_read(AT_FDCWD, concern.path, SETTINGS_SIZE_MAX, &text, NULL) == 0)
        redact_remember_settings(buf_text(&text));
}

static void on_judged(struct process *process, const struct act *act, const struct risk *risk,
                      const struct verdict *verdict, void *context)
{
    struct seeking *seeking = context;
    struct file_verdicts *verdicts = seeking->verdicts;
    const struct core_policy *policy = &verdicts->info->policy->core;
    bool is_owner = text_is(risk->rule, FILE_RULE_OWNER);
    enum file_outcome outcome = FILE_GOES_AHEAD;
    if (!verdict_admits(verdict) ||
        (text_is(risk->rule, FILE_RULE_UNCACHED) && !policy->audit_only)) {
        outcome = FILE_IS_REFUSED;
    } else if (act->unreadable) {
        if (!act->file->is_own_program && act->file->programs[0] &&
            !text_starts(act->file->programs[0], "ssh-") &&
            !text_starts(act->file->programs[0], "gpg"))
            session_say_at_end(verdicts->info, "%s", risk->reason);
    } else if (text_is(risk->rule, FILE_RULE_SEARCH) && !policy->audit_only &&
               policy->mode != POLICY_MODE_MCP_TARGETS) {
        outcome = FILE_READS_AS_EMPTY;
        if (!act->file->is_sweep)
            notice_tell(process, "%s holds secrets, so this search reads it as empty", act->path);
    } else if (is_owner && is_renewal(concern_of(verdicts, act))) {
        outcome = FILE_GOES_AHEAD_UNKEPT;
    } else if (!is_owner && (act->access == FILE_READ || act->file->also_reads)) {
        hide_values(concern_of(verdicts, act));
        /* What an agent reads for its own needs, its model does not see. */
        process->image->read_secret |=
            !act->by_agent || act->file->is_agent_tool || !verdicts->info->profile->programs[0];
    }

    if (verdicts->recorded.count >= RECORDED_MAX)
        map_free(&verdicts->recorded);
    if (verdict->by == BY_RULE)
        *(enum file_outcome *)map_obtain(&verdicts->recorded, MAP_TEXT(seeking->key),
                                         sizeof(outcome)) = outcome;
    finish(seeking, outcome);
}

/* A hook can be lost. So once tools are in use, an agent reads for itself only what it did before.
 */
static void check_own_read(struct file_verdicts *verdicts, const struct process *process,
                           struct file_call *call)
{
    struct map *known = &verdicts->read_by_agent;
    if (!process->is_agent || call->access != FILE_READ || !call->path ||
        call->context.is_agent_tool)
        return;
    /* What loads .env also loads .env.local and its like, once they exist. */
    const char *name = path_name(call->path);
    size_t length = text_starts(name, ".env.") ? (size_t)(name - call->path) + strlen(".env")
                                               : strlen(call->path);
    if (steps_began_tool_calls(tree_steps(verdicts->info->tree)))
        call->context.is_agent_tool = !map_find(known, call->path, length);
    else if (known->count < RECORDED_MAX)
        map_obtain(known, call->path, length, 1);
}

void file_verdict_seek(struct file_verdicts *verdicts, struct process *process,
                       struct file_call *call, file_verdict_fn *done, void *context)
{
    struct seeking *seeking = xmalloc(sizeof(*seeking));
    *seeking = (struct seeking){ verdicts, .done = done, .context = context };
    auto_free char *cwd = proc_read_link(process->pid, "cwd");
    program_describe(verdicts->info, process, cwd, &verdicts->session_began, &seeking->programs,
                     call);
    check_own_read(verdicts, process, call);

    struct act act = file_call_act(call);
    act.cwd = cwd;
    act.unreadable = !call->path;

    struct risk risk;
    const char *subject = concern_of(verdicts, &act).path;
    judge_score(verdicts->judge, process, &act, &risk);
    /* An answer lasts for a step, so a question of the agent's own must have one. */
    struct steps *steps = tree_steps(verdicts->info->tree);
    if (!process->step && risk.decision != DECISION_APPROVE)
        step_release(steps_for_agent(steps));
    act.step = process->step ? process->step->number : steps_agent_number(steps);
    call->context.answer =
        answers_find(&verdicts->answers, act.step, risk.rule, subject ? subject : "/");
    seeking->key =
        xasprintf("%d %llu %u %d %d %s %s", process->image->pid,
                  (unsigned long long)process->image->alive_at, act.unreadable ? 0 : act.step,
                  act.access, call->context.answer, risk.rule, subject ? subject : "");
    risk_clear(&risk);

    const enum file_outcome *known = map_find(&verdicts->recorded, MAP_TEXT(seeking->key));
    if (known)
        finish(seeking, *known);
    else
        judge_submit(verdicts->judge, process, &act, on_judged, seeking);
}
