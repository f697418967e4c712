#include "cli/policy/suggest.h"

#include "audit/reader.h"
#include "audit/redact.h"
#include "base/clock.h"
#include "base/escape.h"
#include "base/formats/json.h"
#include "base/net/host_name.h"
#include "base/path.h"
#include "base/strv.h"
#include "base/system/dirs.h"
#include "base/text.h"
#include "cli/policy/suggest_lists.h"
#include "cli/policy/suggest_rules.h"
#include "risk/file_places.h"
#include "risk/policy/policy.h"
#include "risk/score.h"

enum {
    MAX_NOTE_BYTES = 200,
};

/* All of it comes from the agent, so it is quoted as a value or escaped as a comment. */
struct findings {
    const struct policy *policy;
    const struct core_policy *core;
    const struct suggest_options *options;
    struct scorer *scorer; /* for the project of the session that started last */
    struct suggested_rules rules;
    struct suggested_lists lists;
    struct strv notes; /* what is left to the person */
    bool full;
};

static const char *text_or_empty(const cJSON *record, const char *key)
{
    const char *text = json_get_text(record, key);
    return text ? text : "";
}

static void add_note(struct findings *findings, const cJSON *record, const char *why,
                     const char *what)
{
    auto_buf struct buf raw = { 0 };
    auto_buf struct buf note = { 0 };
    buf_add_text(&raw, what);
    redact_bound(&raw, MAX_NOTE_BYTES);
    buf_printf(&raw, " (%s; %.200s)", why, text_or_empty(record, "reason"));
    escape_line(&note, buf_text(&raw));
    findings->full |= findings->notes.count == SUGGESTIONS_MAX;
    if (!findings->full && !strv_contains(&findings->notes, buf_text(&note)))
        strv_add(&findings->notes, buf_text(&note));
}

static bool was_asked(const struct findings *findings, const cJSON *record)
{
    return json_get_int(record, "score", 0) > findings->core->approve_max;
}

/* For what raised no question. Whoever names one session has seen it, but nobody recalls a week. */
static enum standing standing_unasked(const struct findings *findings)
{
    return findings->options->all || !findings->options->since_ms ? STANDING_ALLOWED
                                                                  : STANDING_WAITING;
}

static enum standing standing_of(const struct findings *findings, const cJSON *record)
{
    const char *by = text_or_empty(record, "by");
    bool is_denial = text_is(json_get_text(record, "decision"), "deny");
    if (is_denial && TEXT_IN(by, "local", "backend", "agent_prompt"))
        return STANDING_DENIED;
    if (!is_denial && !text_is(by, "failure"))
        return was_asked(findings, record) ? STANDING_ALLOWED : standing_unasked(findings);
    return findings->options->all || json_get_bool(record, "audit_only", false) ? STANDING_ALLOWED
                                                                                : STANDING_WAITING;
}

/* Whether entries are to be made for the act, which then get its standing. Notes a denial, and
 * what no entry could allow. */
static bool begin_act(struct findings *findings, const cJSON *record, const char *what)
{
    bool is_too_risky = json_get_int(record, "score", 0) >= findings->core->deny_min;
    findings->rules.standing = standing_of(findings, record);
    if (is_too_risky || findings->rules.standing == STANDING_DENIED) {
        add_note(findings, record, "denied", what);
        return !is_too_risky;
    }
    const char *rule = json_get_text(record, "rule");
    if (!was_asked(findings, record) || !rules_have(&findings->core->rules, rule))
        return true;
    auto_free char *why = xasprintf("your rule %s asks about it, and the stricter rule wins", rule);
    add_note(findings, record, why, what);
    return false;
}

static void note_unnamed(struct findings *findings, const cJSON *record, const char *why,
                         const char *what)
{
    if (findings->rules.standing != STANDING_DENIED)
        add_note(findings, record, why, what);
}

/* What the agent chose must not be read as a pattern. */
static bool is_literal(const char *path)
{
    return !strpbrk(path, "*?[") && !strstr(path, REDACTED_MARK);
}

static void note_socket(struct findings *findings, const cJSON *record, const char *path)
{
    if (!was_asked(findings, record) || !begin_act(findings, record, path))
        return;
    if (*path && is_literal(path))
        suggested_lists_add(&findings->lists, "network.allow_sockets", path,
                            findings->rules.standing);
    else
        note_unnamed(findings, record, "no pattern can name it", path);
}

static void note_connection(struct findings *findings, const cJSON *record)
{
    if (json_get_text(record, "path")) {
        note_socket(findings, record, text_or_empty(record, "path"));
        return;
    }
    const char *host = json_get_text(record, "host");
    const char *name = host ? host : text_or_empty(record, "address");
    int64_t port = json_get_int(record, "port", 0);
    bool doubtful = was_asked(findings, record);
    struct destination destination;
    if (port < 1 || port > UINT16_MAX ||
        !destination_parse(name, strlen(name), (uint16_t)port, &destination))
        return;
    if (text_is(json_get_text(record, "rule"), "background"))
        return;
    if (!doubtful && (!host || destination_is_loopback(&destination)))
        return;

    char text[DESTINATION_TEXT_SIZE];
    destination_text(&destination, text);
    if (begin_act(findings, record, text))
        suggested_lists_add(&findings->lists, "network.allow", text, findings->rules.standing);
}

static void start_scorer(struct findings *findings, const char *project)
{
    auto_free char *home = dirs_home();
    scorer_free(findings->scorer);
    findings->scorer =
        scorer_new(&(struct scorer_setup){ .policy = findings->policy,
                                           .home = home,
                                           .project = project && *project == '/' ? project : "/" });
}

static void note_file(struct findings *findings, const cJSON *record)
{
    const char *path = text_or_empty(record, "path"), *to = json_get_text(record, "to");
    /* A file is mostly saved by renaming another over it, whose name nobody will see again. */
    if (to && *to == '/' && *path == '/') {
        if (!findings->scorer)
            start_scorer(findings, NULL);
        const struct file_places places = scorer_file_places(findings->scorer);
        const struct act act = {
            .access = FILE_RENAME, .path = path, .to = to, .file = &(struct file_context){ 0 }
        };
        path = file_concern_of(&places, &act).path ?: to;
    }
    const char *rule = text_or_empty(record, "rule");
    if (text_is(rule, "git-config"))
        add_note(findings, record, "a grant would weaken the jail", path);
    else if (begin_act(findings, record, path) &&
             !suggested_rules_add_path(&findings->rules, rule, path,
                                       text_or_empty(record, "reason")))
        note_unnamed(findings, record, "no rule can name it", path);
}

static void note_exec(struct findings *findings, const cJSON *record)
{
    auto_strv struct strv argv = { 0 };
    const cJSON *word = NULL;
    json_for_each(word, json_get(record, "argv"))
        if (cJSON_IsString(word))
            strv_add(&argv, word->valuestring);
    /* An agent's prelude is cut short in the record, and what it wrapped is kept beside it. */
    const char *content = json_get_text(record, "content");
    char *const shell[] = { "sh", "-c", (char *)content, NULL };
    if (argv.count == 0)
        return;
    auto_buf struct buf line = { 0 };
    if (content)
        buf_add_text(&line, content);
    else
        escape_shell_words(&line, argv.items);
    if (!begin_act(findings, record, buf_text(&line)))
        return;

    if (!findings->scorer)
        start_scorer(findings, json_get_text(record, "cwd"));
    enum suggestion result =
        suggested_rules_add_exec(&findings->rules, findings->policy, findings->scorer,
                                 content ? shell : argv.items, json_get_text(record, "cwd"));
    /* Rules are for simple commands, and each that a shell runs has a line of its own. */
    bool is_shell =
        content || TEXT_IN(path_name(argv.items[0]), "sh", "bash", "dash", "zsh", "bwrap", "exe");
    if (result == SUGGESTED_NOTHING && is_shell)
        note_unnamed(findings, record, "asked about for what was at stake then, not for its words",
                     buf_text(&line));
    else if (result == SUGGESTED_PART ||
             (result == SUGGESTED_NOTHING &&
              !suggested_rules_add_words(&findings->rules, argv.items,
                                         text_or_empty(record, "reason"))))
        note_unnamed(findings, record, "not known until it runs, too long, or holds a secret",
                     buf_text(&line));
}

static void note_other(struct findings *findings, const cJSON *record)
{
    const char *tool = json_get_text(record, "tool");
    const char *what = tool ? tool : text_or_empty(record, "host");
    if (!begin_act(findings, record, what))
        return;
    if (tool && text_is(json_get_text(record, "rule"), "mcp-tool"))
        suggested_rules_add_tool(&findings->rules, tool, text_or_empty(record, "reason"));
    else
        note_unnamed(findings, record, "no rule can name it", what);
}

static void note_refusal(struct findings *findings, const cJSON *record)
{
    const char *setting = text_or_empty(record, "setting"), *value = text_or_empty(record, "value");
    if (cJSON_IsTrue(json_get(record, "probe")))
        return;
    if (*setting && is_literal(value))
        suggested_lists_add(&findings->lists, setting, value, standing_unasked(findings));
    else if (TEXT_IN(text_or_empty(record, "operation"), "read", "write"))
        add_note(findings, record, "a grant would weaken the jail",
                 text_or_empty(record, "target"));
}

static int visit(const cJSON *record, void *context)
{
    struct findings *findings = context;
    const char *type = json_get_text(record, "type");
    int64_t time_ms = 0, since_ms = findings->options->since_ms;
    if (since_ms &&
        (timestamp_parse(text_or_empty(record, "ts"), &time_ms) < 0 || time_ms < since_ms))
        return 0;
    if (text_is(type, "session_start"))
        start_scorer(findings, json_get_text(record, "cwd"));
    else if (text_is(type, "connect"))
        note_connection(findings, record);
    else if (text_is(type, "refusal"))
        note_refusal(findings, record);
    else if (text_is(type, "file") && was_asked(findings, record))
        note_file(findings, record);
    else if (text_is(type, "exec") && was_asked(findings, record))
        note_exec(findings, record);
    else if (type && TEXT_IN(type, "mcp_call", "upload") && was_asked(findings, record))
        note_other(findings, record);
    return 0;
}

static void write_comments(const char *heading, const struct strv *lines, struct buf *out)
{
    if (lines->count)
        buf_printf(out, "\n# %s\n", heading);
    array_for_each(line, lines)
        buf_printf(out, "#   %s\n", *line);
}

static void write_policy(struct findings *findings, struct buf *out)
{
    buf_printf(out,
               "# Suggested from the record. Read it first: it allows what the agent did.\n"
               "version: %d\n",
               POLICY_FORMAT_VERSION);
    auto_strv struct strv waiting = { 0 };
    suggested_lists_write(&findings->lists, findings->policy, out, &waiting);
    suggested_rules_write(&findings->rules, findings->policy, out, &waiting);
    write_comments("Nobody approved these when they were tried. --all allows them too:", &waiting,
                   out);
    write_comments("Not allowed by this policy:", &findings->notes, out);
    if (findings->full || findings->lists.full || findings->rules.full)
        buf_printf(out, "\n# Each part stops at %d entries; the record has more.\n",
                   SUGGESTIONS_MAX);
}

int policy_suggest(const struct policy *policy, const struct suggest_options *options,
                   struct buf *out, struct error *err)
{
    struct findings findings = { policy, &policy->core, options };
    int result = audit_read(options->log, options->session, visit, &findings, err);
    if (result == 0)
        write_policy(&findings, out);
    suggested_lists_free(&findings.lists);
    suggested_rules_free(&findings.rules);
    scorer_free(findings.scorer);
    strv_free(&findings.notes);
    return result;
}
