#include "risk/policy/rules.h"

#include "base/error.h"
#include "base/formats/glob.h"
#include "base/path.h"
#include "base/text.h"
#include "risk/policy/match/builtin.h"
#include "risk/policy/match/read.h"

enum {
    MAX_RULES = 5000,
    MAX_ID_BYTES = 63,
};

static int read_id(const struct node *node, struct arena *arena, size_t number, const char **out,
                   struct error *err)
{
    if (!node) {
        auto_free char *id = xasprintf("policy-%zu", number);
        *out = arena_strdup(arena, id);
        return 0;
    }
    int result = value_string(node, out, err);
    if (result == 0 && (!**out || strlen(*out) > MAX_ID_BYTES))
        return node_error(node, err, "an id has 1 to %d characters", MAX_ID_BYTES);
    return result;
}

bool rules_have(const struct rule_set *rules, const char *id)
{
    for (size_t i = 0; i < rules->count; i++)
        if (text_is(rules->items[i].id, id))
            return true;
    return false;
}

int rules_find_builtin(const char *id, struct error *err)
{
    int number = builtin_find(id);
    if (number >= 0)
        return number;
    for (size_t i = 0; i < builtin_count(); i++)
        if (node_word_is_near(id, builtin_rule(i).id))
            return error_plain(err, -EINVAL, "there is no built-in rule %.80s; did you mean %s?",
                               id, builtin_rule(i).id);
    return error_plain(err, -EINVAL,
                       "there is no built-in rule %.80s; `shadow-wrap rules` lists them", id);
}

static int find_builtin(const struct node *name, struct error *err)
{
    struct error cause;
    int number = rules_find_builtin(name->text, &cause);
    return number < 0 ? node_error(name, err, "%s", cause.text) : number;
}

static int read_extends(const struct node *name, struct rule *rule, struct error *err)
{
    int number = find_builtin(name, err);
    if (number < 0)
        return number;
    struct builtin_rule base = builtin_rule((size_t)number);
    rule->decision = RULE_SCORE;
    rule->score = base.score;
    rule->reason = base.reason;
    rule->safer = base.safer;
    /* One more command of a kind must not talk a worse one down. */
    rule->raise_only |= !node_get(rule->node, "decision") && !node_get(rule->node, "score");
    return 0;
}

static bool names_any_builtin(const char *patterns)
{
    for (size_t i = 0; i < builtin_count(); i++)
        if (glob_any_matches(patterns, builtin_rule(i).id, strlen(builtin_rule(i).id)))
            return true;
    return false;
}

static int check_rule_names(const struct node *node, const char *key, struct error *err)
{
    key = node->key ? node->key : key;
    for (size_t i = 0; i < node->count; i++)
        if (check_rule_names(node->items[i], key, err) < 0)
            return -EINVAL;
    bool is_name = node->type == NODE_SCALAR && text_is(key, "rule");
    return is_name && !names_any_builtin(node->text) ? find_builtin(node, err) : 0;
}

static int read_decision(const struct node *node, struct rule *rule, struct error *err)
{
    static const char *const names[] = { "approve", "review", "deny", NULL };
    const struct node *decision = node_get(node, "decision"), *score = node_get(node, "score");
    if (decision && score)
        return node_error(score, err, "a rule has a decision or a score, not both");
    if (!decision && !score && node_get(node, "extends"))
        return 0;
    if (!decision && !score && !rule->lockdown)
        return node_error(node, err,
                          "this rule needs a decision (approve, review, deny) or a score");

    int index = RULE_SCORE, result = 0;
    int64_t number = 0;
    if (decision)
        result = value_enum(decision, names, &index, err);
    else if (score)
        result = value_int(score, 0, 100, &number, err);
    else
        rule->raise_only = true; /* It only locks down, and leaves the score alone. */
    rule->decision = index;
    rule->score = (int)number;
    return result;
}

/* A pattern that matches nothing leaves its author believing in a rule that does not exist. */
static void warn_about_patterns(const struct node *node, const char *key,
                                const struct setting_context *context)
{
    key = node->key ? node->key : key;
    for (size_t i = 0; i < node->count; i++)
        warn_about_patterns(node->items[i], key, context);
    const char *mistake =
        key && TEXT_IN(key, "path", "program", "parent", "tool") ? glob_mistake(node->text) : NULL;
    if (mistake)
        setting_warn(context, node, "%s: %.80s is not understood: %s", key, node->text, mistake);
}

static int read_rule(const struct node *node, const struct setting_context *context, size_t number,
                     struct rule *rule, struct error *err)
{
    static const char *const keys[] = { "id",       "match",    "decision", "score",   "reason",
                                        "lockdown", "examples", "safer",    "extends", NULL };
    int result = node_check_keys(node, keys, err);
    if (result < 0)
        return result;
    const struct node *match = node_get(node, "match"), *reason = node_get(node, "reason");
    const struct node *lockdown = node_get(node, "lockdown");
    const struct node *extends = node_get(node, "extends"), *safer = node_get(node, "safer");
    if (!match)
        return node_error(node, err, "this rule needs a match");

    rule->node = node;
    rule->reason = "a rule of the policy matches it";
    bool failed = read_id(node_get(node, "id"), context->arena, number, &rule->id, err) < 0 ||
                  (extends && read_extends(extends, rule, err) < 0) ||
                  (safer && value_string(safer, &rule->safer, err) < 0) ||
                  (reason && value_string(reason, &rule->reason, err) < 0) ||
                  (lockdown && value_bool(lockdown, &rule->lockdown, err) < 0) ||
                  read_decision(node, rule, err) < 0 ||
                  match_read(match, context->arena, &rule->match, err) < 0 ||
                  check_rule_names(match, NULL, err) < 0;
    if (!failed)
        warn_about_patterns(match, NULL, context);
    return failed ? -EINVAL : 0;
}

int rules_apply(void *field, const struct node *value, const struct setting_context *context,
                struct error *err)
{
    struct rule_set *rules = field;
    size_t first = rules->count;
    if (node_length(value) > MAX_RULES)
        return node_error(value, err, "a file holds at most %d rules", MAX_RULES);

    for (size_t i = 0; i < node_length(value); i++) {
        struct rule rule = { .raise_only = context->tighten_only };
        if (text_is(path_name(value->source), POLICY_PROJECT_FILE))
            rule.dir = context->dir;
        int result = read_rule(node_at(value, i), context, rules->count + 1, &rule, err);
        if (result < 0)
            return result;
        for (size_t j = first; j < rules->count; j++)
            if (text_is(rules->items[j].id, rule.id))
                return node_error(rule.node, err, "the id %s is already used on line %u", rule.id,
                                  rules->items[j].node->line);
        if (context->tighten_only && rule.decision == RULE_APPROVE)
            setting_warn(context, rule.node, "rules here can only tighten; %s approves nothing",
                         rule.id);
        rules->items = arena_grow(context->arena, rules->items, rules->count, sizeof(rule));
        rules->items[rules->count++] = rule;
    }
    return 0;
}
