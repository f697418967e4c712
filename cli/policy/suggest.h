/* Turns what sessions did into a policy under which the same work would ask no questions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

struct policy;

struct suggest_options {
    const char *log, *session; /* as for audit_read */
    int64_t since_ms;          /* unless it is 0, earlier lines are passed over */
    bool all;                  /* allow all that was done or tried, but for what was denied */
};

/* Appends YAML. What the policy lists already is left out. */
int policy_suggest(const struct policy *policy, const struct suggest_options *options,
                   struct buf *out, struct error *err);
