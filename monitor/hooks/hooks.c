#include "monitor/hooks/hooks.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "monitor/common/say.h"
#include "monitor/decide/injection.h"
#include "monitor/hooks/conversation.h"
#include "monitor/hooks/install.h"
#include "monitor/hooks/tool_calls.h"
#include "monitor/review/reviews.h"
#include "monitor/sandbox/jail_refusals.h"

/* Both agents that have a prompt for us set this for each hook, and for no command. */
#define HOOKS_OWN_VARIABLE "CLAUDE_PROJECT_DIR"

enum {
    VARIABLE_MAX = 128 << 10 /* the kernel's limit */
};

struct hooks {
    const struct session_info *info;
    struct calls *calls;
    struct injections *injections;
    struct tool_calls tool_calls;
    struct jail_refusals *jail_refusals; /* NULL outside a jail */
    char *stage;
    char *conversation; /* the last that was heard of */

    struct error absence; /* why the agent has no hooks, if we know */
    bool is_owed;         /* a question awaits the next hook, to be shown */
    bool was_missed;      /* a question could not be shown */
};

/* A hook from its exec to its answer. */
struct started {
    struct hooks *hooks;
    struct process *agent;
    struct hook_run *run;
    enum hook_kind kind;
    struct buf for_person, for_model;
};

static void started_free(struct started *started)
{
    process_release(started->agent);
    buf_free(&started->for_person);
    buf_free(&started->for_model);
    free(started);
}

static void add_line(struct buf *text, const char *line)
{
    buf_printf(text, "%s%s", text->len ? "\n" : "", line);
}

static void reply(const struct injection_warning *warning, void *context)
{
    struct started *started = context;
    if (warning) {
        add_line(&started->for_person, warning->for_person);
        add_line(&started->for_model, warning->for_model);
    }
    const struct hook_answer answer = { .for_person = started->for_person.data,
                                        .for_model = started->for_model.data };
    auto_buf struct buf json = { 0 };
    if (answer.for_person || answer.for_model)
        hook_answer_format(started->hooks->tool_calls.form, started->kind, &answer, &json);
    hook_run_answer(started->run, json.data);
    started_free(started);
}

static void after_tool(struct started *started, const struct hook_event *event)
{
    struct hooks *hooks = started->hooks;
    uint32_t step = tool_calls_end(&hooks->tool_calls, event);
    refusals_tell(&hooks->tool_calls.refusals, &started->for_person, &started->for_model);
    if (hooks->jail_refusals)
        jail_refusals_take_lines(hooks->jail_refusals, &started->for_person, &started->for_model);

    auto_with(tool_use_clear) struct tool_use use = { 0 };
    auto_buf struct buf text = { 0 };
    tool_use_read(hooks->info->profile, event, hooks->info->project, &use);
    /* These only repeat what the model wrote. */
    if (use.kind == TOOL_WRITE || use.kind == TOOL_PATCH) {
        reply(NULL, started);
        return;
    }
    hook_event_response_text(event, &text);
    const struct tool_result result = {
        .tool = use.name,
        .source = use.targets.count ? use.targets.items[0] : NULL,
        .from_web =
            event->kind == HOOK_AFTER && (use.kind == TOOL_FETCH || use.kind == TOOL_SEARCH),
        .step = step,
        .text = buf_text(&text),
        .length = text.len,
    };
    injections_check(hooks->injections, &result, reply, started);
}

static void enter_conversation(struct started *started, const struct hook_event *event)
{
    struct hooks *hooks = started->hooks;
    if (!event->conversation || text_is(event->conversation, hooks->conversation))
        return;
    free(hooks->conversation);
    hooks->conversation = xstrdup(event->conversation);
    conversation_enter(hooks->info, event->conversation, hooks->stage, &started->for_person,
                       &started->for_model);
    if (started->for_person.len && !hooks->tool_calls.is_attended)
        session_say("%s", text_after(started->for_person.data, "shadow-wrap: "));
}

static void between_turns(struct started *started, const struct hook_event *event)
{
    struct tool_calls *calls = &started->hooks->tool_calls;
    steps_expect_tool_calls(tree_steps(started->hooks->info->tree));
    if (event->kind != HOOK_START)
        tool_calls_end_all(calls, false);
    if (event->kind == HOOK_STOP)
        refusals_end_turn(&calls->refusals, &started->for_person);
    else
        enter_conversation(started, event);
    if (event->kind == HOOK_PROMPT && event->prompt)
        refusals_read_reply(&calls->refusals, event->prompt, &started->for_person,
                            &started->for_model);
}

static void on_input(struct hook_run *run, struct buf *input, void *context)
{
    struct started *started = context;
    struct tool_calls *calls = &started->hooks->tool_calls;
    auto_with(hook_event_clear) struct hook_event event = { 0 };
    started->run = run;
    if (started->hooks->info->ended || hook_event_parse(calls->form, input, &event) < 0) {
        reply(NULL, started);
        return;
    }
    started->kind = event.kind;
    started->hooks->is_owed = false;
    switch (event.kind) {
    case HOOK_BEFORE:
        tool_calls_begin(calls, started->agent, run, &event);
        started_free(started);
        break;
    case HOOK_ASKING:
        tool_calls_note_prompt(calls, run, &event);
        started_free(started);
        break;
    case HOOK_AFTER:
    case HOOK_FAILED:
        after_tool(started, &event);
        break;
    default:
        if (!event.from_subagent)
            between_turns(started, &event);
        reply(NULL, started);
    }
}

static bool is_hook_command(char *const *argv)
{
    return argv[0] && TEXT_IN(argv[1], "-c", "-lc") && text_is(argv[2], HOOK_COMMAND) && !argv[3];
}

/* Such a shell does only what the command says, so its start is no act of the agent's. */
static bool is_system_shell(const struct exec_request *request)
{
    struct stat st;
    return TEXT_IN(path_name(request->exe), "sh", "dash", "bash", "zsh", "fish", "busybox") &&
           !request->interpreter_count && stat(request->exe, &st) == 0 && st.st_uid == 0 &&
           !(st.st_mode & (S_IWGRP | S_IWOTH));
}

static void start_hook(struct hooks *hooks, struct process *child, const struct gate_call *call,
                       const struct exec_request *request)
{
    struct started *started = xmalloc(sizeof(*started));
    *started = (struct started){ hooks, process_hold(child->image) };
    child->hook = is_system_shell(request) ? HOOK_SHELL_KNOWN : HOOK_SHELL_UNKNOWN;
    if (hook_run_start(hooks->info->loop, call, child->pid, on_input, started) == 0)
        return;
    error_format(&hooks->absence, ERROR_PLAIN, 0, "its hooks cannot be reached (Linux 5.9 can)");
    started_free(started);
}

/* A project's hook could run the very command that a prompt shows, before the person answers. */
static bool may_be_other_hook(const struct gate_call *call)
{
    for (uint64_t at = call->args[3], entry = 0;; at += call->pointer_size) {
        auto_buf struct buf text = { 0 };
        if (gate_call_read(call, at, &entry, call->pointer_size) < 0)
            return true;
        if (!entry)
            return false;
        if (gate_call_read_string(call, entry, VARIABLE_MAX, &text) < 0 ||
            text_starts(buf_text(&text), HOOKS_OWN_VARIABLE "="))
            return true;
    }
}

static void note_command(struct hooks *hooks, struct process *child,
                         const struct exec_request *request)
{
    const struct act act = { .exe = request->exe, .argv = request->argv, .cwd = request->cwd };
    auto_with(risk_clear) struct risk risk = { 0 };
    judge_score(hooks->tool_calls.judge, child, &act, &risk);
    tool_calls_note_command(&hooks->tool_calls, child, risk.content);
}

/*
 * Only the first exec of a child of the agent itself counts. A command that the model runs comes
 * after the agent's prelude or helper, or has no pipe from the agent as its input.
 */
static void on_exec(void *context, struct process *process, struct gate_call *call)
{
    struct hooks *hooks = context;
    const struct exec_request *request = NULL;
    if (process->image->is_agent && !process->is_agent && !process->hook &&
        exec_request_of(call, &request) == 0) {
        if (is_hook_command(request->argv) && hook_input_is_stream(process->pid))
            start_hook(hooks, process, call, request);
        else if (tool_calls_await_command(&hooks->tool_calls) && !may_be_other_hook(call))
            note_command(hooks, process, request);
    }
    calls_pass_on(hooks->calls, on_exec, process, call);
}

static const char *absence(const struct hooks *hooks)
{
    return hooks->absence.text[0] ? hooks->absence.text
                                  : "its hooks are switched off, or did not run";
}

static enum review_showing show(void *context, const struct process *process,
                                const struct question *question, const struct act *act,
                                const struct risk *risk)
{
    struct hooks *hooks = context;
    if (tool_calls_ask(&hooks->tool_calls, question, act, risk))
        return REVIEW_IN_AGENT_PROMPT;
    if (!hooks->tool_calls.is_attended)
        return REVIEW_NOT_SHOWN;
    hooks->is_owed = act->source != SOURCE_HOOK;
    if (tool_calls_led_to(&hooks->tool_calls, process, act)) {
        return REVIEW_SHOWN_AFTER_REFUSAL;
    }
    /* What the agent starts by itself, such as an MCP server, belongs to no tool call. */
    if (hooks->conversation)
        return REVIEW_NOT_SHOWN;
    if (!hooks->was_missed)
        notice_tell(process, "questions cannot be shown in %s: %s", hooks->info->profile->name,
                    absence(hooks));
    hooks->was_missed = true;
    return REVIEW_NOT_SHOWN;
}

struct hooks *hooks_open(const struct session_info *info, struct judge *judge, struct calls *calls,
                         struct reviews *reviews, struct injections *injections)
{
    const struct hook_form *form = hook_form_of(info->profile);
    if (!form)
        return NULL;
    struct hooks *hooks = xmalloc(sizeof(*hooks));
    *hooks = (struct hooks){ info, calls, injections, { info, form, judge, { info, reviews } } };
    calls_add_handler(calls, GATE_EXEC, on_exec, hooks);
    judge_add_listener(judge, (struct judge_listener){ .adjust = tool_calls_adjust,
                                                       .judged = tool_calls_judged,
                                                       .context = &hooks->tool_calls,
                                                       .recall = tool_calls_recall });
    reviews_set_screen(reviews, show, hooks);
    return hooks;
}

static char *waiting_text(const struct policy *policy)
{
    struct destination backend;
    char name[DESTINATION_TEXT_SIZE];
    if (!policy->core.backend.url || !destination_parse_url(policy->core.backend.url, &backend))
        return xstrdup("shadow-wrap is waiting for an answer");
    return xasprintf("shadow-wrap is waiting for a reviewer at %s",
                     backend.host[0] ? backend.host : destination_text(&backend, name));
}

void hooks_prepare(struct hooks *hooks, struct launch_plan *plan, const char *stage)
{
    if (!hooks)
        return;
    const struct session_info *info = hooks->info;
    auto_strv struct strv ignored = { 0 };
    hooks->stage = xstrdup_or_null(stage);
    hooks->tool_calls.is_attended = info->on_terminal;
    for (const char *const *option = info->profile->batch_options; *option; option++)
        if (agent_option_values((const char *const *)plan->argv.items, *option, &ignored))
            hooks->tool_calls.is_attended = false;

    launch_plan_set_env(plan, HOOKS_OWN_VARIABLE, NULL);
    auto_free char *waiting = waiting_text(info->policy);
    if (info->outer_holds)
        error_format(&hooks->absence, ERROR_PLAIN, 0, "another shadow-wrap supervises this one");
    else if (info->policy->core.gate == POLICY_GATE_OFF)
        error_format(&hooks->absence, ERROR_PLAIN, 0, "its hooks need the gate, which is off");
    else
        (void)hooks_install(info, hooks->tool_calls.form, waiting, plan, &hooks->absence);
}

void hooks_show_jail_refusals(struct hooks *hooks, struct jail_refusals *refusals)
{
    if (hooks)
        hooks->jail_refusals = refusals;
}

void hooks_finish(struct hooks *hooks)
{
    if (!hooks)
        return;
    tool_calls_end_all(&hooks->tool_calls, true);
    if (hooks->was_missed || hooks->is_owed)
        session_say_at_end(hooks->info, "questions could not be shown in %s: %s",
                           hooks->info->profile->name, absence(hooks));
}
