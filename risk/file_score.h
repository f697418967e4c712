/* Scores file acts. For the scorer's own files; others call scorer_score. */
#pragma once

#include "risk/file_places.h"
#include "risk/view.h"

struct core_policy;

/* Rules that let the call go ahead, and that tell the session how. */
#define FILE_RULE_OWNER "file-owner"
#define FILE_RULE_IN_USE "secret-in-use"
#define FILE_RULE_SEARCH "search-skips-secret" /* the file is to read as empty */
#define FILE_RULE_UNCACHED "cache-not-written" /* the call is to fail, with no notice */
#define FILE_RULE_ANSWERED "already-answered"

/* `view` may be NULL. So may `act->file`, for a call that an agent's tool is about to make. */
void file_score(const struct file_places *places, const struct core_policy *policy,
                const struct fs_view *view, const struct act *act, struct risk *out);
