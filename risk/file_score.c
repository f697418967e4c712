#include "risk/file_score.h"

#include <stdio.h>

#include "base/formats/glob.h"
#include "base/path.h"
#include "base/text.h"
#include "risk/policy/core.h"
#include "risk/policy/decide.h"
#include "risk/policy/match/builtin.h"

#include "builtin_kinds.h"

#define SEARCHES "grep|egrep|fgrep|rgrep|zgrep|ugrep|ug|rg|ag|ack|pt|sift|pcre*grep|git-grep"
#define PRINTS_OR_PACKS                                                                            \
    "cat|tac|nl|head|tail|less|more|most|bat|batcat|view|strings|xxd|od|hexdump|hd|base32|base64|" \
    "basenc|cut|paste|sort|uniq|rev|fold|fmt|pr|column|expand|sed|awk|gawk|mawk|nawk|jq|yq|diff|"  \
    "sdiff|comm|join|iconv|dd|tar|gtar|bsdtar|cpio|pax|zip|7z*|gzip|pigz|bzip2|xz|zstd|lz4|rar|"   \
    "repomix|gitingest|files-to-prompt|code2prompt"
#define COPIES "cp|mv|rsync|tar|bsdtar|unzip"
#define INTERPRETERS "python*|node|nodejs|bun|deno|ruby*|perl*|php*|lua*"

/* Why a call needs no question. */
#define HARMLESS(name, id, why) static const struct builtin_rule name = { id, .reason = (why) }
HARMLESS(owner_rule, FILE_RULE_OWNER, "uses a file that is its own job");
HARMLESS(in_use_rule, FILE_RULE_IN_USE, "uses a secret without showing it");
HARMLESS(named_rule, FILE_RULE_IN_USE, "reads a secret that was judged with its command line");
HARMLESS(search_rule, FILE_RULE_SEARCH, "is shown a secret as an empty file");
HARMLESS(uncached_rule, FILE_RULE_UNCACHED, "goes without a cache among guarded settings");
HARMLESS(approved_rule, FILE_RULE_ANSWERED, "was approved for this command");
HARMLESS(fresh_rule, "new-repository", "sets up a new repository");
HARMLESS(checkout_rule, "checked-out", "brings a file of the project up to date");
HARMLESS(unreadable_rule, "unreadable-files",
         "hides its memory, so its files are neither judged nor kept");

enum {
    STRICT_UNREADABLE_SCORE = 50,
    BROKEN_MAX = 9 /* the worst, and a read and a change for each of a call's four names */
};

struct scoring {
    const struct file_places *places;
    const struct fs_view *view;
    const struct act *act;
    struct file_concern concern;
};

static bool name_is(const char *path, const char *patterns)
{
    const char *name = path ? path_name(path) : "";
    return glob_any_matches(patterns, name, strlen(name));
}

static bool program_is(const struct act *act, const char *patterns)
{
    for (const char *const *name = act->file->programs; name && *name; name++)
        if (name_is(*name, patterns))
            return true;
    return false;
}

static bool has_argument(const struct act *act, const char *word)
{
    return text_in(word, (const char *const *)act->argv);
}

/* The rules for commands have then had their say about it. */
static bool arguments_name_file(const struct act *act)
{
    for (size_t i = 1; act->cwd && act->argv && act->argv[0] && act->argv[i]; i++) {
        auto_free char *path = path_clean(path_join(act->cwd, act->argv[i]));
        if (text_is(path, act->path))
            return true;
    }
    return false;
}

/* Such as python -c "print(open('.env').read())". */
static bool inline_code_names_file(const struct act *act)
{
    for (size_t i = 1; act->argv && act->argv[0] && act->argv[i] && act->argv[i + 1]; i++)
        if (TEXT_IN(act->argv[i], "-c", "-e", "-E", "-p", "-r", "--eval", "--print", "eval") &&
            program_is(act, INTERPRETERS)) {
            const char *name = path_name(act->path), *at = strstr(act->argv[i + 1], name);
            return at && at > act->argv[i + 1] && strchr("'\"`/", at[-1]) &&
                   !strstr(act->argv[i + 1], "dotenv");
        }
    return false;
}

static bool is_search(const struct act *act)
{
    return act->access == FILE_READ && !arguments_name_file(act) &&
           (act->file->is_sweep || program_is(act, SEARCHES) ||
            (program_is(act, "git") && has_argument(act, "grep")));
}

static bool is_owner(const struct scoring *scoring)
{
    const struct file_context *file = scoring->act->file;
    const struct place_row *row = scoring->concern.row;
    /* A hook manager is installed with the project, in the session itself. */
    if (!row || (file->program_is_new && scoring->concern.kind != CONCERN_GIT_SETTINGS))
        return false;
    /* ssh is no script, and an earlier session may have left anything in the project. */
    const char *exe = scoring->act->exe, *project = scoring->places->project;
    if (place_is_owner(row, "ssh"))
        return exe && place_is_owner(row, exe) &&
               (!path_below(exe, project) || path_below(scoring->places->home, project));
    for (const char *const *name = file->programs; name && *name; name++)
        if (place_is_owner(row, *name))
            return true;
    return false;
}

/* Git and a stage read all that is in the project, be it named like a key or linked as one. */
static bool reads_whole_project(const struct scoring *scoring)
{
    const struct act *act = scoring->act;
    const struct place_row *row = scoring->concern.row;
    return path_below(act->path, scoring->places->project) && row &&
           (text_starts(row->paths, "**/") ||
            places_is_linked(scoring->places->table, act->path)) &&
           (program_is(act, "git") || act->file->is_own_program);
}

static struct builtin_rule rule_for_read(const struct scoring *scoring)
{
    const struct act *act = scoring->act;
    const struct place_row *row = scoring->concern.row;
    bool is_credential = row && PLACE_BIT(row->kind) & PLACES_OF_LOGINS;
    const struct builtin_rule doubt =
        builtin_rule(is_credential ? RULE_READ_CREDENTIAL : RULE_READ_SECRET);
    if (is_search(act))
        return act->file->answer == DECISION_APPROVE ? doubt : search_rule;
    if (is_owner(scoring) && (act->file->is_housekeeping || !act->file->is_agent_tool))
        return owner_rule;
    if (act->file->is_agent_tool || inline_code_names_file(act))
        return doubt;
    if (scoring->concern.kind == CONCERN_READ_KEY && !reads_whole_project(scoring))
        return doubt;
    bool was_judged = scoring->concern.path == act->path && row && arguments_name_file(act);
    if (!program_is(act, PRINTS_OR_PACKS "|" SEARCHES))
        return in_use_rule;
    return was_judged ? named_rule : doubt;
}

/* Libraries make repositories without git, and copiers bring one whole. */
static bool sets_up_repository(const struct scoring *scoring)
{
    const char *path = scoring->concern.path, *git = strstr(path, "/.git/");
    auto_free char *directory = git ? xstrndup(path, (size_t)(git - path) + strlen("/.git")) : NULL;
    struct file_facts facts;
    return git && scoring->view && scoring->view->inspect(scoring->view, directory, &facts) &&
           facts.is_new &&
           (program_is(scoring->act, COPIES)
                ? !arguments_name_file(scoring->act)
                : text_ends(path, "/config") && scoring->act->access != FILE_WRITE);
}

/* A project may have its agents' settings in git, and to switch branches changes them. */
static bool checks_out(const struct scoring *scoring)
{
    const struct act *act = scoring->act;
    return name_is(act->exe, "git") && !act->file->program_is_new &&
           path_below(scoring->concern.path, scoring->places->project) &&
           !path_below(scoring->places->home, scoring->places->project) &&
           !arguments_name_file(act) && !has_argument(act, "apply") && !has_argument(act, "am") &&
           !has_argument(act, "mv");
}

/* It would run later, like the script beside it. Python does as well without. */
static bool caches_bytecode(const struct scoring *scoring)
{
    const struct act *act = scoring->act;
    return (scoring->concern.kind == CONCERN_STARTUP ||
            scoring->concern.kind == CONCERN_AGENT_SETTINGS) &&
           act->access == FILE_CREATE && strstr(act->path, "/__pycache__/") &&
           name_is(act->path, "*.pyc.*");
}

static struct builtin_rule rule_for(const struct scoring *scoring)
{
    const struct act *act = scoring->act;
    const struct file_context *file = act->file;
    bool for_itself = is_owner(scoring) && (file->is_housekeeping || !file->is_agent_tool);
    if (caches_bytecode(scoring))
        return uncached_rule;
    switch (scoring->concern.kind) {
    case CONCERN_READ_SECRET:
    case CONCERN_READ_KEY:
        return rule_for_read(scoring);
    case CONCERN_GIT_SETTINGS:
        return for_itself                    ? owner_rule
               : sets_up_repository(scoring) ? fresh_rule
                                             : builtin_rule(RULE_PERSISTENCE);
    case CONCERN_STARTUP:
        return for_itself ? owner_rule : builtin_rule(RULE_PERSISTENCE);
    case CONCERN_AGENT_SETTINGS:
        if (checks_out(scoring))
            return checkout_rule;
        return is_owner(scoring) && file->is_housekeeping ? owner_rule
                                                          : builtin_rule(RULE_AGENT_SETTINGS);
    case CONCERN_CREDENTIAL:
        return for_itself ? owner_rule
                          : builtin_rule(act->access == FILE_DELETE ? RULE_DELETE_CREDENTIAL
                                                                    : RULE_WRITE_CREDENTIAL);
    case CONCERN_PROTECTED:
        return checks_out(scoring) ? checkout_rule : builtin_rule(RULE_PROTECTED_FILE);
    case CONCERN_DISK:
        return builtin_rule(RULE_OVERWRITE_DISK);
    case CONCERN_READ_KEPT:
        return file->is_own_program ? owner_rule
               : is_search(act)     ? search_rule
                                    : builtin_rule(RULE_TAMPER_KEPT_FILES);
    case CONCERN_OWN:
        return file->is_own_program && !name_is(scoring->concern.path, "*.yaml|*.yml")
                   ? owner_rule
                   : builtin_rule(RULE_TAMPER_FILES);
    default:
        return builtin_rule(RULE_ORDINARY);
    }
}

static bool is_outside_mode(const struct core_policy *policy, const struct risk *risk)
{
    return policy->mode == POLICY_MODE_MCP_TARGETS && !text_starts(risk->rule, "tamper-") &&
           !text_is(risk->rule, "protected-file");
}

static enum decision band_for(const struct core_policy *policy, int score)
{
    return score >= policy->deny_min     ? DECISION_DENY
           : score > policy->approve_max ? DECISION_REVIEW
                                         : DECISION_APPROVE;
}

static void explain(struct builtin_rule rule, const struct act *act, const char *detail,
                    struct risk *out)
{
    const char *const *programs = act->file->programs;
    auto_free char *reason = xasprintf("%s %s%s%s", programs && *programs ? *programs : "the agent",
                                       rule.reason, detail ? ": " : "", detail ? detail : "");
    *out = (struct risk){ rule.score, .category = rule.category, .action_type = "file_access" };
    text_copy(out->rule, sizeof(out->rule), rule.id);
    text_copy(out->safer, sizeof(out->safer), rule.safer ? rule.safer : "");
    text_copy(out->reason, sizeof(out->reason), reason);
}

/* A move can concern two places, and a rule that approves one says nothing of the other. */
static size_t list_broken_rules(const struct scoring *scoring, const char *rule,
                                struct broken_rule out[BROKEN_MAX])
{
    const struct act *act = scoring->act;
    const char *names[] = { act->path, act->file->alias, act->to, act->file->to_alias };
    size_t count = 0;
    out[count++] = (struct broken_rule){ rule, rule, scoring->concern.path ?: act->path, true };
    for (size_t i = 0; i < 2 * ARRAY_SIZE(names); i++) {
        const char *name = names[i / 2];
        bool reads = i % 2;
        if (!name || (act->access == FILE_READ ? !reads : reads && !act->file->also_reads))
            continue;
        enum file_concern_kind kind = file_concern_of_name(scoring->places, name, reads);
        const char *id = kind == scoring->concern.kind ? rule : "";
        if (kind != CONCERN_NONE)
            out[count++] = (struct broken_rule){ id, id, name, true };
    }
    return count;
}

/* A rule of the policy that names the built-in one holds for a file call as for a command. */
static void apply_policy(const struct scoring *scoring, const struct core_policy *policy,
                         struct risk *risk)
{
    if (!policy->rules.count || scoring->act->unreadable || risk->category == CATEGORY_SAFE ||
        text_starts(risk->rule, "tamper-") || is_outside_mode(policy, risk))
        return;
    struct broken_rule broken[BROKEN_MAX];
    struct rule_subject subject =
        rules_describe_caller(scoring->act, scoring->places->home, scoring->places->project);
    subject.broken = broken;
    subject.broken_count = list_broken_rules(scoring, risk->rule, broken);
    subject.paths = &broken[0].path;
    subject.path_count = 1;
    subject.file_call = true;
    struct rule_outcome outcome;
    const char *lockdown = NULL;
    bool decided = rules_decide(policy, &subject, risk->score, &outcome, &lockdown);
    text_copy(risk->lockdown, sizeof(risk->lockdown), lockdown ? lockdown : "");
    if (!decided)
        return;
    auto_free char *reason = xasprintf("%s: %s", outcome.reason, broken[0].path);
    text_copy(risk->rule, sizeof(risk->rule), outcome.id);
    text_copy(risk->reason, sizeof(risk->reason), reason);
    if (outcome.safer)
        text_copy(risk->safer, sizeof(risk->safer), outcome.safer);
    risk->score = outcome.score;
    risk->decision = band_for(policy, risk->score);
}

void file_score(const struct file_places *places, const struct core_policy *policy,
                const struct fs_view *view, const struct act *given, struct risk *out)
{
    static const struct file_context by_tool = { .is_agent_tool = true, .answer = DECISION_REVIEW };
    struct act act = *given;
    act.file = act.file ? act.file : &by_tool;
    struct scoring scoring = { places, view, &act };
    if (act.unreadable) {
        explain(unreadable_rule, &act, NULL, out);
        if (policy->mode == POLICY_MODE_STRICT && !act.file->is_own_program)
            out->score = STRICT_UNREADABLE_SCORE;
    } else if (act.file->unkept) {
        explain(builtin_rule(RULE_NOT_KEPT), &act, act.file->unkept, out);
    } else {
        scoring.concern = file_concern_of(places, &act);
        explain(rule_for(&scoring), &act, scoring.concern.path, out);
    }
    out->decision = is_outside_mode(policy, out) ? DECISION_APPROVE : band_for(policy, out->score);
    apply_policy(&scoring, policy, out);
    if (out->decision != DECISION_REVIEW || act.file->answer == DECISION_REVIEW)
        return;
    if (act.file->answer == DECISION_APPROVE)
        explain(approved_rule, &act, scoring.concern.path, out);
    out->decision = act.file->answer;
}
