#include "monitor/hooks/tool_calls.h"

#include <glob.h>

#include "audit/redact.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "monitor/review/reviews.h"

enum {
    OPEN_MAX = 64,
    SETTINGS_MAX = 4 << 20,
    SCORE_SECRET = 65,
};

struct tool_call {
    LIST_ENTRY(tool_call) entry;
    struct tool_calls *calls;
    struct tool_use use;
    uint32_t step;
    bool from_subagent;
    bool is_judged; /* the judge has it, and it lasts at least until the verdict */
    bool is_over;

    struct hook_run *run; /* that waits for us, or NULL */
    enum hook_kind run_kind;
    enum {
        PROMPT_NONE,
        PROMPT_REQUESTED,
        PROMPT_SHOWN,
        PROMPT_ANSWERED, /* from elsewhere, before the agent told us that it is up */
    } prompt;
    char *denial; /* with PROMPT_ANSWERED, the reason for a no */

    /* Of the question about the call itself. */
    char review_id[REVIEW_ID_SIZE];
    bool is_about_file, is_approved, has_run;
    enum decided_by approved_by;
    char *reviewer;
    struct process *child; /* held: the one that runs its command */
};

static const struct verdict given_up = { DECISION_DENY, BY_FAILURE,
                                         .note = "the agent gave the call up" };

static void answer(struct tool_call *call, struct hook_answer said)
{
    auto_buf struct buf json = { 0 };
    hook_answer_format(call->calls->form, call->run_kind, &said, &json);
    hook_run_answer(take_ptr(&call->run), json.data);
}

static void free_if_done(struct tool_call *call)
{
    if (!call->is_over || call->is_judged)
        return;
    process_release(call->child);
    tool_use_clear(&call->use);
    free(call->reviewer);
    free(call->denial);
    free(call);
}

static void conclude(struct tool_call *call, struct verdict verdict)
{
    if (call->is_judged)
        reviews_conclude(call->calls->refusals.reviews, call->review_id, verdict);
}

static void note_yes(struct tool_call *call)
{
    if (call->prompt != PROMPT_SHOWN)
        return;
    call->prompt = PROMPT_NONE;
    hook_run_answer(take_ptr(&call->run), NULL);
    refusals_answer(&call->calls->refusals, call->step, true);
    conclude(call, (struct verdict){ DECISION_APPROVE, BY_AGENT_PROMPT });
}

static void end(struct tool_call *call)
{
    struct tool_calls *calls = call->calls;
    LIST_REMOVE(call, entry);
    hook_run_answer(take_ptr(&call->run), NULL);
    steps_close_tool_call(tree_steps(calls->info->tree), call->use.id);

    bool was_shown = call->prompt == PROMPT_SHOWN;
    if (was_shown)
        refusals_answer(&calls->refusals, call->step, false);
    call->is_over = true;
    if (!call->is_judged)
        free_if_done(call);
    else if (was_shown)
        conclude(call, (struct verdict){ DECISION_DENY, BY_AGENT_PROMPT,
                                         .note = "a person did not say yes" });
    else
        conclude(call, given_up);
}

static struct tool_call *find_step(const struct tool_calls *calls, uint32_t step)
{
    struct tool_call *call = LIST_FIRST(&calls->open);
    while (call && call->step != step)
        call = LIST_NEXT(call, entry);
    return call;
}

static struct tool_call *find_id(const struct tool_calls *calls, const char *id)
{
    struct tool_call *call = LIST_FIRST(&calls->open);
    while (call && !text_is(call->use.id, id))
        call = LIST_NEXT(call, entry);
    return call;
}

/* A hook of the project's could answer the agent's prompt in the person's place. */
static bool project_answers_prompts(const struct tool_calls *calls)
{
    const char *event = calls->form->events[HOOK_ASKING];
    glob_t files = { 0 };
    auto_buf struct buf start = { 0 };
    for (const char *letter = calls->info->project; *letter; letter++)
        buf_printf(&start, "%s%c", strchr("\\*?[{", *letter) ? "\\" : "", *letter);
    for (const char *const *name = calls->info->profile->project_hook_files; *name; name++) {
        auto_free char *pattern = path_join(buf_text(&start), *name);
        glob(pattern, files.gl_pathc ? GLOB_APPEND : 0, NULL, &files);
    }
    bool found = false;
    for (size_t i = 0; i < files.gl_pathc && !found; i++) {
        auto_buf struct buf text = { 0 };
        found = file_read(AT_FDCWD, files.gl_pathv[i], SETTINGS_MAX, &text, NULL) == -EFBIG ||
                strstr(buf_text(&text), event) || strstr(buf_text(&text), "\\u00");
    }
    globfree(&files);
    return found;
}

/* `text` is the tool call's, or NULL. */
static enum refusal_cure cure_for(const struct tool_calls *calls, const char *text)
{
    if (!calls->form->events[HOOK_ASKING])
        return CURE_BY_CODE;
    return (text && strv_contains(&calls->unasked, text)) || project_answers_prompts(calls)
               ? CURE_BY_COMMAND
               : CURE_BY_PROMPT;
}

/* Has the agent ask, if there is a reason or the call led to a refusal when it was last made. */
static bool request_prompt(struct tool_call *call, struct buf *reason)
{
    struct tool_calls *calls = call->calls;
    if (!calls->is_attended || !calls->form->events[HOOK_ASKING] || !call->run)
        return false;
    refusals_describe_retry(&calls->refusals, call->use.text, call->step, reason);
    if (!reason->len || cure_for(calls, call->use.text) != CURE_BY_PROMPT)
        return false;
    call->prompt = PROMPT_REQUESTED;
    answer(call, (struct hook_answer){ HOOK_ASK, reason->data });
    return true;
}

static void let_begin(struct tool_call *call)
{
    auto_buf struct buf reason = { 0 };
    if (!request_prompt(call, &reason))
        hook_run_answer(take_ptr(&call->run), NULL);
}

bool tool_calls_ask(struct tool_calls *calls, const struct question *question,
                    const struct act *act, const struct risk *risk)
{
    struct tool_call *call = act->source == SOURCE_HOOK ? find_step(calls, act->step) : NULL;
    if (!call)
        return false;
    memcpy(call->review_id, question->id, sizeof(call->review_id));
    auto_buf struct buf reason = { 0 };
    buf_add_text(&reason, "shadow-wrap: ");
    notice_describe_risk(risk, &reason);
    return reviews_take_local_answers(calls->refusals.reviews) && request_prompt(call, &reason);
}

static void refuse(struct tool_call *call, const struct act *act, const struct risk *risk,
                   const struct verdict *verdict)
{
    auto_buf struct buf reason = { 0 };
    auto_buf struct buf for_person = { 0 };
    if (verdict->by == BY_TIMEOUT && call->run && call->run_kind == HOOK_BEFORE)
        refusals_tell(&call->calls->refusals, &for_person, &reason);
    if (!reason.len) {
        auto_free char *denial = notice_denial_text(act, risk, verdict);
        buf_printf(&reason, "shadow-wrap: %s", denial);
    }
    if (call->prompt == PROMPT_ANSWERED)
        call->denial = buf_take(&reason);
    else
        answer(call, (struct hook_answer){ HOOK_DENY, reason.data, for_person.data });
}

static void on_verdict(struct process *process, const struct act *act, const struct risk *risk,
                       const struct verdict *verdict, void *context)
{
    struct tool_call *call = context;
    call->is_judged = false;
    if (call->is_over) {
        free_if_done(call);
        return;
    }
    /* The agent draws its prompt some time before it runs the hook that can take it down. */
    if (call->prompt == PROMPT_REQUESTED && call->calls->form->holds_prompt)
        call->prompt = PROMPT_ANSWERED;
    if (!verdict_admits(verdict)) {
        refuse(call, act, risk, verdict);
        if (call->prompt == PROMPT_ANSWERED)
            return;
        call->prompt = PROMPT_NONE;
        /* Should the agent miss our answer, the gate must still know that a tool is at work. */
        if (!call->is_about_file)
            end(call);
        return;
    }

    call->is_approved = risk->decision != DECISION_APPROVE && !verdict->audit_only;
    call->approved_by = verdict->by;
    call->reviewer = xstrdup_or_null(verdict->reviewer);
    text_copy(call->review_id, sizeof(call->review_id), verdict->review_id ?: "");
    if (call->run_kind == HOOK_BEFORE) {
        let_begin(call);
    } else if (call->run) {
        /* That answer was not about what else the prompt shows. */
        call->prompt = PROMPT_NONE;
        answer(call, (struct hook_answer){ HOOK_ALLOW });
    }
}

static void on_abandoned(void *context)
{
    struct tool_call *call = context;
    hook_run_answer(take_ptr(&call->run), NULL);
    if (call->run_kind == HOOK_BEFORE)
        conclude(call, given_up);
}

/* Of several acts, the riskiest is put to the judge. Returns whether there is one. */
static bool score(struct tool_call *call, struct process *agent, struct tool_act *worst,
                  struct risk *risk)
{
    size_t count = 0, chosen = 0;
    for (; tool_use_act(&call->use, count, worst); count++) {
        struct risk next;
        judge_score(call->calls->judge, agent, &worst->act, &next);
        if (count > 0 && next.decision <= risk->decision) {
            risk_clear(&next);
            continue;
        }
        risk_clear(risk);
        *risk = next;
        chosen = count;
    }
    return tool_use_act(&call->use, chosen, worst);
}

/* A call is not made again while its prompt is up, so the person said no to that one. */
static struct tool_call *find_replaced(const struct tool_calls *calls, const struct tool_use *use)
{
    size_t count = 0;
    struct tool_call *call = NULL;
    LIST_FOREACH(call, &calls->open, entry)
        if (text_is(call->use.id, use->id) || ++count >= OPEN_MAX ||
            (call->prompt != PROMPT_NONE && text_is(call->use.text, use->text)))
            break;
    return call;
}

void tool_calls_begin(struct tool_calls *calls, struct process *agent, struct hook_run *run,
                      const struct hook_event *event)
{
    const struct session_info *info = calls->info;
    struct tool_call *call = xmalloc(sizeof(*call));
    *call = (struct tool_call){
        .calls = calls, .from_subagent = event->from_subagent, .run = run, .run_kind = HOOK_BEFORE
    };
    tool_use_read(info->profile, event, info->project, &call->use);
    for (struct tool_call *replaced; (replaced = find_replaced(calls, &call->use));)
        end(replaced);
    LIST_INSERT_HEAD(&calls->open, call, entry);
    call->step = steps_open_tool_call(tree_steps(info->tree), call->use.id, call->use.text,
                                      call->use.kind == TOOL_SHELL);
    refusals_note_call(&calls->refusals);

    struct tool_act act;
    auto_with(risk_clear) struct risk risk = { 0 };
    bool has_act = score(call, agent, &act, &risk);
    audit_log_note(
        info->log, "tool",
        AUDIT_FIELDS(AUDIT_NUMBER("step", call->step), AUDIT_TEXT("tool", call->use.name),
                     AUDIT_TEXT("call", call->use.id), AUDIT_TEXT("content", call->use.text),
                     AUDIT_NUMBER("score", risk.score),
                     AUDIT_TEXT("rule", risk.rule[0] ? risk.rule : NULL)),
        NULL);
    /* What a rule approves is left to the gate, unless the gate will never see it. */
    if (!has_act || (risk.decision == DECISION_APPROVE && call->use.kind != TOOL_MCP)) {
        let_begin(call);
        return;
    }
    act.act.step = call->step;
    call->is_about_file = act.act.kind == ACT_FILE;
    call->is_judged = true;
    hook_run_await(run, on_abandoned, call);
    judge_submit(calls->judge, agent, &act.act, on_verdict, call);
}

/* Gemini CLI names no call, and gives only what its prompt shows. */
static bool is_shown_in(const struct tool_call *call, const struct hook_event *event)
{
    if (event->tool) {
        struct tool_use use;
        tool_use_read(call->calls->info->profile, event, call->calls->info->project, &use);
        bool same = text_is(use.text, call->use.text) &&
                    (!event->call_id || text_is(event->call_id, call->use.id));
        tool_use_clear(&use);
        return same;
    }
    const char *command = json_get_text(event->input, "command");
    return call->use.kind == TOOL_SHELL ? command && strstr(call->use.text, command) : !command;
}

static bool awaits_prompt(const struct tool_call *call)
{
    return call->prompt == PROMPT_REQUESTED || call->prompt == PROMPT_ANSWERED;
}

static void take_prompt_down(struct tool_call *call, struct hook_run *run)
{
    call->prompt = PROMPT_NONE;
    call->run = run;
    call->run_kind = HOOK_ASKING;
    answer(call, (struct hook_answer){ call->denial ? HOOK_DENY : HOOK_ALLOW, call->denial });
    if (call->denial && !call->is_about_file)
        end(call);
}

void tool_calls_note_prompt(struct tool_calls *calls, struct hook_run *run,
                            const struct hook_event *event)
{
    struct tool_call *call = LIST_FIRST(&calls->open);
    while (call && !(awaits_prompt(call) && is_shown_in(call, event)))
        call = LIST_NEXT(call, entry);
    if (call && call->prompt == PROMPT_ANSWERED) {
        take_prompt_down(call, run);
        return;
    }
    if (call)
        call->prompt = PROMPT_SHOWN;
    if (!call || !call->is_judged || !calls->form->holds_prompt) {
        hook_run_answer(run, NULL);
        return;
    }
    /* Kept, so that an answer from elsewhere can take the prompt down. */
    call->run = run;
    call->run_kind = HOOK_ASKING;
    hook_run_await(run, on_abandoned, call);
}

uint32_t tool_calls_end(struct tool_calls *calls, const struct hook_event *event)
{
    auto_free char *id = tool_use_id(event);
    struct tool_call *call = find_id(calls, id);
    uint32_t step = call ? call->step : 0;
    if (call)
        note_yes(call);
    /* A yes that cannot be recorded has ended it. */
    if ((call = find_id(calls, id)))
        end(call);
    return step;
}

void tool_calls_end_all(struct tool_calls *calls, bool subagents)
{
    /* Ending one can end another that shared its question, so each search starts afresh. */
    for (struct tool_call *call = LIST_FIRST(&calls->open); call;) {
        if (call->from_subagent && !subagents) {
            call = LIST_NEXT(call, entry);
            continue;
        }
        end(call);
        call = LIST_FIRST(&calls->open);
    }
}

static bool awaits_command(const struct tool_call *call)
{
    return call->use.kind == TOOL_SHELL && !call->child && call->prompt == PROMPT_SHOWN;
}

bool tool_calls_await_command(const struct tool_calls *calls)
{
    const struct tool_call *call = LIST_FIRST(&calls->open);
    while (call && !awaits_command(call))
        call = LIST_NEXT(call, entry);
    return call;
}

static bool is_same_command(const char *shown, const char *started)
{
    auto_free char *a = xstrdup(shown);
    auto_free char *b = xstrdup(started ?: "");
    return text_is(text_trim(a), text_trim(b));
}

void tool_calls_note_command(struct tool_calls *calls, struct process *child, const char *command)
{
    struct tool_call *call = LIST_FIRST(&calls->open);
    while (call && !(awaits_command(call) && is_same_command(call->use.text, command)))
        call = LIST_NEXT(call, entry);
    if (!call)
        return;
    call->child = process_hold(child);
    note_yes(call);
}

void tool_calls_adjust(void *context, struct process *process, const struct act *act,
                       struct risk *risk)
{
    bool is_fetch = act->kind == ACT_CONNECT, is_search = act->kind == ACT_MCP_CALL && !act->route;
    if (act->source != SOURCE_HOOK || !(is_fetch || is_search))
        return;
    if (is_fetch) {
        struct destination to;
        /* Only the gate can tell whether such a server is the jail's own. */
        if (destination_parse_url(act->payload, &to) && destination_is_loopback(&to) &&
            !risk->binding)
            risk->decision = DECISION_APPROVE;
        free(risk->content);
        risk->content = xstrdup(act->payload);
    }
    auto_buf struct buf redacted = { 0 };
    if (risk->decision == DECISION_APPROVE &&
        redact_append(&redacted, act->payload, strlen(act->payload)))
        *risk = (struct risk){ SCORE_SECRET,
                               DECISION_REVIEW,
                               CATEGORY_DATA_EXFILTRATION,
                               risk->action_type,
                               "secret-in-request",
                               "sends what looks like a secret to the web",
                               .content = risk->content };
}

bool tool_calls_led_to(const struct tool_calls *calls, const struct process *process,
                       const struct act *act)
{
    const struct step *step = process->step;
    return (step && step->tool_call) || find_step(calls, act->step);
}

void tool_calls_judged(struct process *process, const struct act *act, const struct risk *risk,
                       const struct verdict *verdict, void *context)
{
    struct tool_calls *calls = context;
    if (!calls->is_attended || verdict->by != BY_TIMEOUT || verdict_admits(verdict) ||
        !verdict->review_id || !reviews_is_open(calls->refusals.reviews, verdict->review_id) ||
        !tool_calls_led_to(calls, process, act))
        return;
    const struct tool_call *call = find_step(calls, act->step);
    const char *text = call ? call->use.text : NULL;
    refusals_add(&calls->refusals, act, risk, verdict->review_id, text, cure_for(calls, text));
}

/* Whether the act is the call itself, at last seen by the gate. */
static bool carries_out(struct tool_call *call, struct process *process, const struct act *act,
                        const struct risk *risk)
{
    if (act->kind == ACT_EXEC)
        return call->use.kind == TOOL_SHELL && call->is_approved && !call->has_run &&
               (call->child ? process_descends_from(process, call->child)
                            : call->step == act->step) &&
               is_same_command(call->use.text, risk->content);
    return act->by_agent && tool_use_names(&call->use, act);
}

/* In bypass mode Claude Code writes some files, such as ~/.zshrc, without the prompt that we asked
 * for. The question about the call is left for another answer, since the file that it writes first
 * has a new name each time. */
static bool refuse_unasked(struct tool_calls *calls, const struct act *act, struct verdict *verdict)
{
    struct tool_call *call = act->source == SOURCE_HOOK ? NULL : find_step(calls, act->step);
    if (!call || call->prompt != PROMPT_REQUESTED || !call->is_judged || !act->by_agent ||
        !tool_use_names(&call->use, act))
        return false;
    if (calls->unasked.count == OPEN_MAX)
        strv_remove(&calls->unasked, 0);
    strv_add(&calls->unasked, call->use.text);
    reviews_deny_for_now(calls->refusals.reviews, call->review_id);
    *verdict = (struct verdict){ DECISION_DENY, BY_FAILURE, .note = "the agent did not ask" };
    return true;
}

bool tool_calls_recall(void *context, struct process *process, const struct act *act,
                       const struct risk *risk, struct verdict *verdict)
{
    struct tool_calls *calls = context;
    struct tool_call *call = act->source == SOURCE_HOOK ? NULL : LIST_FIRST(&calls->open);
    while (call && !((call->is_approved || call->prompt == PROMPT_SHOWN) &&
                     carries_out(call, process, act, risk)))
        call = LIST_NEXT(call, entry);
    uint32_t step = call ? call->step : 0;
    if (call)
        note_yes(call);
    if (step && (call = find_step(calls, step)) && call->is_approved) {
        call->has_run = true;
        *verdict = (struct verdict){ DECISION_APPROVE, call->approved_by,
                                     .review_id = call->review_id[0] ? call->review_id : NULL,
                                     .reviewer = call->reviewer };
        return true;
    }
    return refuse_unasked(calls, act, verdict) ||
           refusals_admit(&calls->refusals, act, risk, verdict);
}
