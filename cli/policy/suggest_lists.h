/* The lists of a suggested policy: hosts, sockets and what a jail is granted. */
#pragma once

#include "cli/policy/suggest_rules.h"

struct suggested_entry {
    const char *setting; /* such as "network.allow" */
    char *value;         /* as YAML */
    unsigned standing;
};

/* Zeroed, it is empty. */
struct suggested_lists {
    ARRAY_OF(struct suggested_entry);
    bool full;
};

/* A setting that no suggestion may change is passed over. */
void suggested_lists_add(struct suggested_lists *lists, const char *setting, const char *value,
                         enum standing standing);
/* Appends YAML for what is allowed and not yet in `policy`, and lists what is only waiting. */
void suggested_lists_write(struct suggested_lists *lists, const struct policy *policy,
                           struct buf *out, struct strv *waiting);
void suggested_lists_free(struct suggested_lists *lists);
