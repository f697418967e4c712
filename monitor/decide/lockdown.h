/* Tightens a running session for good: its commands are killed, and later ones have no network
 * and, in a jail, no grants. */
#pragma once

#include "monitor/decide/calls.h"
#include "monitor/process/ending.h"

struct lockdown;

typedef void lockdown_fn(void *context);

/* Open it before whatever handles execs, since it holds those back while a lockdown begins. */
NEVER_NULL struct lockdown *lockdown_open(const struct session_info *info, struct judge *judge,
                                          struct calls *calls, const struct ending *ending);
void lockdown_close(struct lockdown *lockdown);

/* Does nothing the second time. `by` is "rule", "local" or "fleet", and `rule` may be NULL. It may
 * be called once the agent's process exists. */
void lockdown_begin(struct lockdown *lockdown, const char *by, const char *rule,
                    const char *reason);
/* It has begun, but commands are still dying or the jail is still being tightened. */
bool lockdown_is_pending(const struct lockdown *lockdown);

/* The model was given something from the web, or what looks like a prompt injection. Each sets off
 * its rule, where the policy has that on. */
void lockdown_note_fetch(struct lockdown *lockdown);
void lockdown_note_injection(struct lockdown *lockdown);

/* Has `begun` called, on the loop's next turn, when a lockdown begins. For up to four callers. */
void lockdown_subscribe(struct lockdown *lockdown, lockdown_fn *begun, void *context);
/* Has `tighten` called as a lockdown begins. No program starts until lockdown_settle answers it. */
void lockdown_add_jail(struct lockdown *lockdown, lockdown_fn *tighten, void *context);
void lockdown_settle(struct lockdown *lockdown);
