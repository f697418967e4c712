/* The policy's own rules, as they are read. risk/policy/decide.h puts them to a command. */
#pragma once

#include "risk/policy/match/match.h"
#include "risk/policy/setting.h"

#define POLICY_PROJECT_FILE ".shadow-wrap.yaml"

struct rule {
    const char *id;
    const char *reason; /* never NULL */
    const char *safer;  /* or NULL */
    const char *dir;    /* where its relative paths start; NULL for the project */
    bool lockdown;      /* a match locks the session down */
    bool raise_only;    /* from a source that may only tighten */
    enum {
        RULE_APPROVE,
        RULE_REVIEW,
        RULE_DENY,
        RULE_SCORE,
    } decision;
    int score; /* for RULE_SCORE */
    const struct match *match;
    const struct node *node;
};

struct rule_set {
    struct rule *items;
    size_t count;
    bool *witness; /* if not NULL, set whenever a rule matches: how examples are checked */
};

bool rules_have(const struct rule_set *rules, const char *id);

/* The number of a built-in rule; or -EINVAL, with the nearest name in the message. */
int rules_find_builtin(const char *id, struct error *err);

/* For the loader. */
int rules_apply(void *field, const struct node *value, const struct setting_context *context,
                struct error *err);
