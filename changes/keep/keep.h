/*
 * Keeps a file before a session first overwrites, truncates or deletes it in a step, and notes what
 * the session creates, so that `undo` can take it back. Every function but keep_new and keep_free
 * may be called from any thread, and a copy holds up only the calls for the same path.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/shared/places.h"
#include "changes/keep/call.h"

struct keep;

struct keep_options {
    const char *session;
    const char *project;
    /* Says what is made again at will, or an agent's own. Borrowed until keep_free. */
    const struct places *places;
    /* The project's changes go to a stage, so only files elsewhere are kept. */
    bool is_staged;
    int64_t max_bytes;
    int64_t max_age_ms;
};

/* Copies the texts. Touches no file and starts no thread before the first change. */
NEVER_NULL struct keep *keep_new(const struct keep_options *options);

/*
 * Call this just before the call goes ahead, after any review. What needs no keeping is answered
 * without allocation or a system call. For KEEP_FAILED `why` names the file, the cause and the
 * cure; ask about it, and if the answer is yes call keep_unkept.
 */
enum keep_result keep_before(struct keep *keep, const struct keep_call *call, struct error *why);
/* As keep_scope_is_tracked. */
bool keep_is_tracked(struct keep *keep, const char *path);
/* The call goes ahead though it could not be kept. `undo` will say so. Copies nothing. */
void keep_unkept(struct keep *keep, const struct keep_call *call);

/* What the step has changed since it was last ended; false if that is nothing. A step may go on
 * afterwards. `out` starts zeroed, and the caller frees its paths. Copies nothing. */
bool keep_end_step(struct keep *keep, uint32_t step, struct keep_summary *out);
/* The tree is dead, so each change has ended as it now is. Call it before the last steps end. */
void keep_settle(struct keep *keep);
/* What the whole session has changed, once its processes are gone. Drops old sessions. */
bool keep_end_session(struct keep *keep, struct keep_summary *out);
/* For the process that outlives a killed supervisor: notes how the session left its files. */
void keep_end_killed_session(pid_t supervisor);
/* Takes NULL. No other call may be under way. */
void keep_free(struct keep *keep);
