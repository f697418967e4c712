/* The `rules` of a suggested policy: the narrowest that answer what a record asked about. */
#pragma once

#include "base/array.h"
#include "base/buf.h"
#include "base/strv.h"

struct policy;
struct scorer;

enum {
    SUGGESTIONS_MAX = 1000
};

/* What became of an act. An entry has a bit for each act that it would allow, and one denial
 * outweighs all the rest. */
enum standing {
    STANDING_WAITING = 1, /* nobody has vouched for it */
    STANDING_ALLOWED = 2,
    STANDING_DENIED = 4, /* by a person */
};

struct suggested_rule {
    struct strv words; /* a command; or none, for a rule that is written out in `match` */
    char *match;
    char *rule, *path; /* what `match` names, if it is about a path */
    char *reason;
    bool by_pattern;   /* its output went somewhere, and `argv` would not approve that */
    unsigned standing; /* 0 once another rule has taken it in */
};

/* Zeroed, it is empty. */
struct suggested_rules {
    ARRAY_OF(struct suggested_rule);
    enum standing standing; /* of the act whose rules are being added */
    bool full;
};

enum suggestion {
    SUGGESTED_ALL,
    SUGGESTED_NOTHING, /* its words alone break no rule: it was asked about for what it would meet
                        */
    SUGGESTED_PART,    /* some of it is not known until it runs, is too long, or held a secret */
};

/* Adds a rule for each doubtful command, redirections included, that the exec names. */
enum suggestion suggested_rules_add_exec(struct suggested_rules *rules, const struct policy *policy,
                                         struct scorer *scorer, char *const *argv, const char *cwd);
/* Adds one for exactly these words. False if no rule can name them. */
bool suggested_rules_add_words(struct suggested_rules *rules, char *const *words,
                               const char *reason);
/* Adds one for what the built-in `rule` forbids at this path. False if no rule can name it. */
bool suggested_rules_add_path(struct suggested_rules *rules, const char *rule, const char *path,
                              const char *reason);
void suggested_rules_add_tool(struct suggested_rules *rules, const char *tool, const char *reason);

/* Appends YAML for what is allowed and not yet in `policy`, and lists what is only waiting. Git
 * commands that differ only in a branch's last name become one rule. */
void suggested_rules_write(struct suggested_rules *rules, const struct policy *policy,
                           struct buf *out, struct strv *waiting);
void suggested_rules_free(struct suggested_rules *rules);
