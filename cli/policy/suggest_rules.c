#include "cli/policy/suggest_rules.h"

#include <ctype.h>

#include "audit/redact.h"
#include "base/escape.h"
#include "base/formats/json.h"
#include "base/path.h"
#include "base/text.h"
#include "risk/policy/policy.h"
#include "risk/score.h"
#include "risk/yaml/node.h"

#define ID_PREFIX "suggested-"

enum {
    MAX_COMMAND_BYTES = 500,
    MAX_REASON_BYTES = 200,
    MIN_STEM_BYTES = 3,
};

static bool same_words(const struct strv *one, const struct strv *other)
{
    for (size_t i = 0; one->count == other->count && i < one->count; i++)
        if (!text_is(one->items[i], other->items[i]))
            return false;
    return one->count == other->count;
}

static void rule_free(struct suggested_rule *rule)
{
    strv_free(&rule->words);
    free(rule->match);
    free(rule->rule);
    free(rule->path);
    free(rule->reason);
}

/* Takes what the rule holds. */
static void add_rule(struct suggested_rules *rules, struct suggested_rule rule, const char *reason)
{
    array_for_each(known, rules) {
        if (rule.match ? text_is(known->match, rule.match)
                       : same_words(&known->words, &rule.words)) {
            known->standing |= rules->standing;
            known->by_pattern |= rule.by_pattern;
            rule_free(&rule);
            return;
        }
    }
    rule.standing = rules->standing;
    rule.reason = xstrndup(reason, utf8_cut(reason, strlen(reason), MAX_REASON_BYTES));
    rules->full |= rules->count == SUGGESTIONS_MAX;
    if (rules->full)
        rule_free(&rule);
    else
        array_add(rules, rule);
}

static bool add_command(struct suggested_rules *rules, char *const *words, bool by_pattern,
                        const char *reason)
{
    struct suggested_rule rule = { .by_pattern = by_pattern };
    size_t length = 0;
    for (char *const *word = words; *word; word++) {
        length += strlen(*word) + (strstr(*word, REDACTED_MARK) ? MAX_COMMAND_BYTES : 1);
        strv_add(&rule.words, word == words ? path_name(*word) : *word);
    }
    if (length == 0 || length > MAX_COMMAND_BYTES) {
        rule_free(&rule);
        return false;
    }
    add_rule(rules, rule, reason);
    return true;
}

bool suggested_rules_add_words(struct suggested_rules *rules, char *const *words,
                               const char *reason)
{
    return add_command(rules, words, false, reason);
}

/* What the agent chose must not be read as a pattern. */
static void add_literal(struct buf *out, const char *text)
{
    auto_buf struct buf literal = { 0 };
    for (; *text; text++)
        buf_printf(&literal, strchr("*?[\\", *text) ? "\\%c" : "%c", *text);
    node_format_text(buf_text(&literal), out);
}

void suggested_rules_add_tool(struct suggested_rules *rules, const char *tool, const char *reason)
{
    auto_buf struct buf match = { 0 };
    buf_add_text(&match, "rule: mcp-tool, tool: ");
    add_literal(&match, tool);
    add_rule(rules, (struct suggested_rule){ .match = buf_take(&match) }, reason);
}

bool suggested_rules_add_path(struct suggested_rules *rules, const char *rule, const char *path,
                              const char *reason)
{
    if (!path || !*path || strpbrk(path, "*?[\\") || strstr(path, REDACTED_MARK) ||
        rules_find_builtin(rule, NULL) < 0)
        return false;
    auto_buf struct buf match = { 0 };
    buf_printf(&match, "rule: %s, path: ", rule);
    node_format_text(path, &match);
    add_rule(rules,
             (struct suggested_rule){
                 .match = buf_take(&match), .rule = xstrdup(rule), .path = xstrdup(path) },
             reason);
    return true;
}

static bool add_finding(struct suggested_rules *rules, const cJSON *command, const cJSON *finding)
{
    const char *reason = json_get_text(finding, "reason");
    if (suggested_rules_add_path(rules, json_get_text(finding, "id"),
                                 json_get_text(finding, "path"), reason))
        return true;
    auto_strv struct strv words = { 0 };
    const cJSON *word = NULL;
    json_for_each(word, json_get(command, "words"))
        strv_add(&words, word->valuestring);
    /* The words of `sh` say nothing of the download that it is fed. */
    return !json_get_bool(finding, "depends_on_input", false) &&
           add_command(rules, strv_items(&words), json_get_bool(command, "output_is_taken", false),
                       reason);
}

enum suggestion suggested_rules_add_exec(struct suggested_rules *rules, const struct policy *policy,
                                         struct scorer *scorer, char *const *argv, const char *cwd)
{
    auto_buf struct buf text = { 0 };
    json_open(&text, NULL, '{');
    scorer_explain(scorer, &(struct act){ .argv = argv, .cwd = cwd }, NULL, &text);
    json_close(&text, '}');
    auto_json cJSON *explanation = NULL;
    struct error err;
    if (json_parse(text.data, text.len, &explanation, &err) < 0)
        return SUGGESTED_PART;

    enum suggestion result = SUGGESTED_NOTHING;
    const cJSON *command = NULL, *finding = NULL;
    json_for_each(command, json_get(explanation, "commands")) {
        json_for_each(finding, json_get(command, "rules")) {
            const char *decision = json_get_text(finding, "decision");
            bool is_approved = text_is(decision, "approve");
            if (is_approved && !rules_have(&policy->core.rules, json_get_text(finding, "id")))
                continue;
            bool added = is_approved ||
                         (text_is(decision, "review") && add_finding(rules, command, finding));
            result = added && result != SUGGESTED_PART ? SUGGESTED_ALL : SUGGESTED_PART;
        }
    }
    return result;
}

/* The length of a name up to its last /, if what follows is plain; else 0. */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    while (length > 0 && isalnum((unsigned char)name[length - 1]))
        length--;
    bool has_stem = length >= MIN_STEM_BYTES && name[length] && name[length - 1] == '/';
    return has_stem && !strchr("-/~.", *name) && !strpbrk(name, ":=") ? length : 0;
}

/* The one word in which two commands differ, and only after its stem; or 0. Branches of one kind
 * are much alike, which cannot be said of two deployments or two tables. */
static size_t varying_word(const struct strv *one, const struct strv *other)
{
    if (one->count < 2 || !text_is(one->items[0], "git") ||
        !TEXT_IN(one->items[1], "push", "branch"))
        return 0;
    size_t found = 0;
    for (size_t i = 0; one->count == other->count && i < one->count; i++) {
        const char *word = one->items[i];
        if (text_is(word, other->items[i]))
            continue;
        size_t stem = stem_length(word);
        /* The first two words say what is done, and only later ones to what. */
        if (found || i < 2 || !stem || stem != stem_length(other->items[i]) ||
            strncmp(word, other->items[i], stem) != 0)
            return 0;
        found = i;
    }
    return found;
}

static void add_pattern(const struct strv *words, size_t varying, struct buf *out)
{
    auto_buf struct buf regex = { 0 };
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        buf_add_char(&regex, i > 0 ? ' ' : '^');
        size_t length = i == varying && i > 0 ? stem_length(word) : strlen(word);
        for (size_t n = 0; n < length; n++)
            buf_printf(&regex, strchr("\\^$.|?*+()[]{}", word[n]) ? "\\%c" : "%c", word[n]);
        buf_add_text(&regex, word[length] ? "[A-Za-z0-9]+" : "");
    }
    buf_add_char(&regex, '$');
    buf_add_text(out, "regex: ");
    node_format_text(buf_text(&regex), out);
}

/* A path covers all that is below it, so a denial there counts too. */
static bool is_denied(const struct suggested_rules *rules, const struct suggested_rule *rule)
{
    array_for_each(other, rules)
        if (other->standing & STANDING_DENIED && rule->path && text_is(other->rule, rule->rule) &&
            path_below(other->path, rule->path))
            return true;
    return rule->standing & STANDING_DENIED;
}

static bool is_allowed(const struct suggested_rule *rule)
{
    return rule->standing & STANDING_ALLOWED && !(rule->standing & STANDING_DENIED);
}

/* In whatever words, a command that names something of the stem's kind. */
static bool is_stem_doubted(const struct suggested_rules *rules, const char *name)
{
    auto_free char *stem = xstrndup(name, stem_length(name));
    array_for_each(other, rules)
        for (size_t i = 0; other->standing && !is_allowed(other) && i < other->words.count; i++)
            if (strstr(other->words.items[i], stem))
                return true;
    return rules->full;
}

/* Takes the rules that are like this one into it, unless the pattern for them all could cover
 * something that is not allowed. Returns the word that varies, or 0. */
static size_t merge_like(struct suggested_rules *rules, struct suggested_rule *rule)
{
    size_t varying = 0;
    array_for_each(other, rules)
        varying = varying || !other->standing ? varying : varying_word(&rule->words, &other->words);
    if (!varying || is_stem_doubted(rules, rule->words.items[varying]))
        return 0;
    array_for_each(other, rules)
        if (varying_word(&rule->words, &other->words) == varying)
            other->standing = 0;
    return varying;
}

static void add_match(const struct suggested_rule *rule, size_t varying, struct buf *out)
{
    buf_add_char(out, '{');
    if (rule->match) {
        buf_add_text(out, rule->match);
    } else if (varying || rule->by_pattern) {
        add_pattern(&rule->words, varying, out);
    } else {
        for (size_t i = 0; i < rule->words.count; i++) {
            buf_add_text(out, i > 0 ? ", " : "argv: [");
            node_format_text(rule->words.items[i], out);
        }
        buf_add_char(out, ']');
    }
    buf_add_char(out, '}');
}

static size_t last_number_in(const struct policy *policy)
{
    size_t last = 0;
    array_for_each(rule, &policy->core.rules) {
        size_t number = strtoul(text_after(rule->id, ID_PREFIX) ?: "", NULL, 10);
        last = number > last ? number : last;
    }
    return last;
}

void suggested_rules_write(struct suggested_rules *rules, const struct policy *policy,
                           struct buf *out, struct strv *waiting)
{
    const char *heading = "\nrules:\n";
    size_t number = last_number_in(policy);
    array_for_each(rule, rules) {
        if (!rule->standing || is_denied(rules, rule))
            continue;
        auto_buf struct buf match = { 0 }, reason = { 0 };
        add_match(rule, is_allowed(rule) ? merge_like(rules, rule) : 0, &match);
        escape_line(&reason, rule->reason);
        if (policy_lists(policy, "rules", buf_text(&match)))
            continue;
        if (!is_allowed(rule)) {
            strv_push(waiting, xasprintf("%s (%s)", buf_text(&match), buf_text(&reason)));
            continue;
        }
        buf_printf(out, "%s  - id: " ID_PREFIX "%zu # %s\n    match: %s\n    decision: approve\n",
                   heading, ++number, buf_text(&reason), buf_text(&match));
        heading = "";
    }
}

void suggested_rules_free(struct suggested_rules *rules)
{
    array_for_each(rule, rules)
        rule_free(rule);
    array_free(rules);
}
