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
#include "cli/policy/suggest_rules.h"
#include "risk/file_places.h"
#include "risk/policy/policy.h"
#include "risk/score.h"

enum {
    MAX_ENTRIES = 1000,
    MAX_NOTE_BYTES = 200,
};

/* All of it comes from the agent, so it is quoted as a value or escaped as a comment. */
struct findings {
    const struct policy *policy;
    const struct core_policy *core;
    const struct suggest_options *options;
    struct scorer *scorer; /* for the project of the session that started last */
    struct suggested_rules rules;
    struct strv files, sockets; /* as YAML values */
    struct strv hosts;          /* as YAML values */
    struct strv grants;         /* a setting of the jail, a space, and a YAML value */
    struct strv notes;          /* what is left to the person */
    struct strv unanswered;     /* more notes */
    struct strv unanswered_acts,
        allowed_acts; /* what each of those is about, and what is allowed */
    bool full;
};

static bool add_once(struct findings *findings, struct strv *list, const char *text)
{
    if (strv_contains(list, text))
        return false;
    findings->full |= list->count == MAX_ENTRIES;
    if (list->count == MAX_ENTRIES)
        return false;
    strv_add(list, text);
    return true;
}

static const char *text_or_empty(const cJSON *record, const char *key)
{
    const char *text = json_get_text(record, key);
    return text ? text : "";
}

static char *note_text(const cJSON *record, const char *why, const char *what)
{
    auto_buf struct buf raw = { 0 };
    auto_buf struct buf note = { 0 };
    buf_add_text(&raw, what);
    redact_bound(&raw, MAX_NOTE_BYTES);
    buf_printf(&raw, " (%s%s%.200s)", why, *why ? "; " : "", text_or_empty(record, "reason"));
    escape_line(&note, buf_text(&raw));
    return buf_take(&note);
}

static void add_note(struct findings *findings, const cJSON *record, const char *why,
                     const char *what)
{
    auto_free char *note = note_text(record, why, what);
    add_once(findings, &findings->notes, note);
}

/* Denied by its score, or by a person. */
static bool was_refused(const struct findings *findings, const cJSON *record)
{
    return json_get_int(record, "score", 0) >= findings->core->deny_min ||
           (text_is(json_get_text(record, "decision"), "deny") &&
            TEXT_IN(json_get_text(record, "by"), "local", "backend", "agent_prompt"));
}

static bool was_asked(const struct findings *findings, const cJSON *record)
{
    return json_get_int(record, "score", 0) > findings->core->approve_max;
}

/* Notes why not, if `what` is not to be allowed. Nobody has vouched for an unanswered question. */
static bool may_allow(struct findings *findings, const cJSON *record, const char *what)
{
    bool was_stopped = text_is(json_get_text(record, "decision"), "deny") &&
                       !json_get_bool(record, "audit_only", false);
    if (was_refused(findings, record)) {
        add_note(findings, record, "denied", what);
        return false;
    }
    if (!was_stopped || findings->options->unanswered) {
        add_once(findings, &findings->allowed_acts, what);
        return true;
    }
    if (add_once(findings, &findings->unanswered_acts, what))
        strv_push(&findings->unanswered, note_text(record, "", what));
    return false;
}

/* For a file or a socket, which a list of patterns allows. */
static void note_path(struct findings *findings, const cJSON *record, const char *path,
                      struct strv *list)
{
    if (!was_asked(findings, record) || !may_allow(findings, record, path))
        return;
    if (!*path || strpbrk(path, "*?[") || strstr(path, REDACTED_MARK)) {
        add_note(findings, record, "no pattern can name it", path);
    } else {
        auto_buf struct buf value = { 0 };
        node_format_text(path, &value);
        add_once(findings, list, buf_text(&value));
    }
}

static void note_connection(struct findings *findings, const cJSON *record)
{
    if (json_get_text(record, "path")) {
        note_path(findings, record, text_or_empty(record, "path"), &findings->sockets);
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
    if (!may_allow(findings, record, text))
        return;
    auto_buf struct buf value = { 0 };
    node_format_text(text, &value);
    add_once(findings, &findings->hosts, buf_text(&value));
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
    if (!text_is(json_get_text(record, "rule"), "git-config"))
        note_path(findings, record, path, &findings->files);
    else if (was_asked(findings, record))
        add_note(findings, record, "a grant would weaken the jail", path);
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
    if (!may_allow(findings, record, buf_text(&line)))
        return;

    if (!findings->scorer)
        start_scorer(findings, json_get_text(record, "cwd"));
    enum suggestion result =
        suggested_rules_add_exec(&findings->rules, findings->scorer, content ? shell : argv.items,
                                 json_get_text(record, "cwd"));
    /* Rules are for simple commands, and each that a shell runs has a line of its own. */
    bool is_shell =
        content || TEXT_IN(path_name(argv.items[0]), "sh", "bash", "dash", "zsh", "bwrap", "exe");
    if (result == SUGGESTED_NOTHING && is_shell)
        add_note(findings, record, "asked about for what it would have met", buf_text(&line));
    else if (result == SUGGESTED_PART ||
             (result == SUGGESTED_NOTHING &&
              !suggested_rules_add_words(&findings->rules, argv.items,
                                         text_or_empty(record, "reason"))))
        add_note(findings, record, "not known until it runs, too long, or holds a secret",
                 buf_text(&line));
}

static void note_other(struct findings *findings, const cJSON *record)
{
    const char *tool = json_get_text(record, "tool");
    if (!tool || !text_is(json_get_text(record, "rule"), "mcp-tool"))
        add_note(findings, record, was_refused(findings, record) ? "denied" : "no rule can name it",
                 tool ? tool : text_or_empty(record, "host"));
    else if (may_allow(findings, record, tool))
        suggested_rules_add_tool(&findings->rules, tool, text_or_empty(record, "reason"));
}

static void note_refusal(struct findings *findings, const cJSON *record)
{
    const char *setting = text_or_empty(record, "setting"), *value = text_or_empty(record, "value");
    if (cJSON_IsTrue(json_get(record, "probe")))
        return;
    /* A path that the agent chose must not be read as a pattern. */
    if (*setting && !strpbrk(value, "*?[") && !strstr(value, REDACTED_MARK)) {
        auto_buf struct buf grant = { 0 };
        buf_printf(&grant, "%s ", setting);
        node_format_text(value, &grant);
        add_once(findings, &findings->grants, buf_text(&grant));
    } else if (TEXT_IN(text_or_empty(record, "operation"), "read", "write")) {
        add_note(findings, record, "a grant would weaken the jail",
                 text_or_empty(record, "target"));
    }
}

static void write_grants(struct findings *findings, struct buf *out)
{
    static const char *const lists[] = { "read", "write", "sockets" };
    static const char *const lent[] = { "gpg_agent", "git_credentials" };
    auto_buf struct buf jail = { 0 }, grants = { 0 };
    strv_sort(&findings->grants);
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        auto_free char *prefix = xasprintf("jail.%s ", lists[i]);
        size_t count = 0;
        for (size_t n = 0; n < findings->grants.count; n++) {
            const char *value = text_after(findings->grants.items[n], prefix);
            if (value && !count++)
                buf_printf(&jail, "  %s:\n", lists[i]);
            if (value)
                buf_printf(&jail, "    - %s\n", value);
        }
    }
    for (size_t n = 0; n < findings->grants.count; n++) {
        const char *grant = findings->grants.items[n], *name = text_after(grant, "jail.grants.");
        if (text_starts(grant, "jail.sandboxes "))
            buf_add_text(&jail, "  sandboxes: on\n");
        for (size_t i = 0; name && i < ARRAY_SIZE(lent); i++)
            if (text_starts(name, lent[i]))
                buf_printf(&grants, "    %s: true\n", lent[i]);
    }
    if (jail.len || grants.len)
        buf_printf(out, "\njail:\n%s%s%s", buf_text(&jail), grants.len ? "  grants:\n" : "",
                   buf_text(&grants));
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
    else if (text_is(type, "file"))
        note_file(findings, record);
    else if (text_is(type, "exec") && was_asked(findings, record))
        note_exec(findings, record);
    else if (type && TEXT_IN(type, "mcp_call", "upload") && was_asked(findings, record))
        note_other(findings, record);
    return 0;
}

static void write_list(const char *heading, struct strv *values, struct buf *out)
{
    strv_sort(values);
    for (size_t i = 0; i < values->count; i++)
        buf_printf(out, "%s    - %s\n", i == 0 ? heading : "", values->items[i]);
}

/* An act that is answered late is first denied, and then approved when it is tried again. */
static void write_unanswered(const struct findings *findings, struct buf *out)
{
    const char *heading = "\n# Nobody answered these. To allow them too, add --unanswered:\n";
    for (size_t i = 0; i < findings->unanswered.count; i++) {
        if (strv_contains(&findings->allowed_acts, findings->unanswered_acts.items[i]))
            continue;
        buf_printf(out, "%s#   %s\n", heading, findings->unanswered.items[i]);
        heading = "";
    }
}

static void write_policy(struct findings *findings, struct buf *out)
{
    buf_printf(out,
               "# Suggested from the record. Read it first: it allows what the agent did.\n"
               "version: %d\n",
               POLICY_FORMAT_VERSION);
    if (findings->hosts.count > 0 || findings->sockets.count > 0)
        buf_add_text(out, "\nnetwork:\n");
    /* Whoever wants fewer questions must not get one for each new host. */
    write_list("  # To be asked about every other host too, add \"default: review\" here.\n"
               "  allow:\n",
               &findings->hosts, out);
    write_list("  allow_sockets:\n", &findings->sockets, out);
    write_list("\nfiles:\n  allow:\n", &findings->files, out);
    write_grants(findings, out);
    suggested_rules_write(&findings->rules, out);

    write_unanswered(findings, out);
    if (findings->notes.count > 0)
        buf_add_text(out, "\n# Not allowed by this policy:\n");
    for (size_t i = 0; i < findings->notes.count; i++)
        buf_printf(out, "#   %s\n", findings->notes.items[i]);
    if (findings->full || findings->rules.full)
        buf_printf(out, "\n# Each list stops at %d entries; the record has more.\n", MAX_ENTRIES);
}

int policy_suggest(const struct policy *policy, const struct suggest_options *options,
                   struct buf *out, struct error *err)
{
    struct findings findings = { policy, &policy->core, options };
    int result = audit_read(options->log, options->session, visit, &findings, err);
    if (result == 0)
        write_policy(&findings, out);
    strv_free(&findings.hosts);
    strv_free(&findings.files);
    strv_free(&findings.sockets);
    suggested_rules_free(&findings.rules);
    scorer_free(findings.scorer);
    strv_free(&findings.grants);
    strv_free(&findings.notes);
    strv_free(&findings.unanswered);
    strv_free(&findings.unanswered_acts);
    strv_free(&findings.allowed_acts);
    return result;
}
