/* The settings in force, built from sources. A policy never changes; a change makes a new one. */
#pragma once

#include "base/strv.h"
#include "risk/policy/box.h"
#include "risk/policy/core.h"
#include "risk/policy/files.h"
#include "risk/policy/jail.h"
#include "risk/policy/network.h"
#include "risk/policy/stage.h"

#define POLICY_FORMAT_VERSION 1
#define POLICY_SYSTEM_FILE "/etc/shadow-wrap/policy.yaml"
#define POLICY_FLEET_SOURCE "fleet profile" /* in messages; numbered if there are several */

/* Counted references; any thread may read a policy, and one thread takes and drops them. */
struct policy {
    struct core_policy core;
    struct files_policy files;
    struct network_policy network;
    struct jail_policy jail;
    struct stage_policy stage;
    struct box_policy box;

    const char *token;           /* SHADOW_WRAP_TOKEN, or NULL. Never for the agent. */
    struct string_list env;      /* NAME=VALUE: the rest of --env-file, where not already set */
    struct string_list warnings; /* changes that were ignored; one terminal-safe line each */

    struct policy_state *state; /* private */
};

/* A command-line flag as a setting, such as { "mode", "strict", "--mode" }. */
struct policy_flag {
    const char *key;
    const char *value; /* for a list, one more item */
    const char *flag;
};

/* Whatever is NULL is left out, so all zeroes gives the built-in policy. Nothing is borrowed. */
struct policy_sources {
    const char *system_file;    /* need not exist */
    const char *const *fleet;   /* the profiles' texts, widest first and NULL-ended */
    const char *user_file;      /* need not exist */
    const char *user_directory; /* of more files; absolute, and need not exist */
    const char *policy_file;    /* --policy */
    const char *policy_text;    /* from a program that links libshadowbox */
    const char *env_file;       /* --env-file */
    char *const *environment;
    const struct policy_flag *flags;
    size_t flag_count;
    /* Each POLICY_PROJECT_FILE in it or above it is read, and can only tighten. */
    const char *project_dir;
    const char *project_file; /* instead of that, one such file */
    const char *home;
};

/*
 * Fills in the system's and the user's files, the environment, home, and the working directory as
 * the project, where the caller has left them NULL; then loads as policy_load does.
 */
int policy_load_usual(const struct policy_sources *sources, struct policy **out, struct error *err);
/* Reads each file once. An error names the file, the line and the cause. */
int policy_load(const struct policy_sources *sources, struct policy **out, struct error *err);

/* The same sources with other fleet profiles, or with none for NULL. Reads no file. */
int policy_with_fleet(const struct policy *policy, const char *const *fleet, struct policy **out,
                      struct error *err);
/* The same sources and then text, which can only tighten. Reads no file. */
int policy_tighten(const struct policy *policy, const char *text, struct policy **out,
                   struct error *err);
/* All in this policy that could tighten another, as text for policy_tighten. The caller frees. */
char *policy_export(const struct policy *policy);

/* Checks text as a fleet profile, examples included. Messages call it name. Reads no file. */
int policy_validate(const char *name, const char *text, size_t size, struct error *err);

/* Whether any source above the built-in one set the key, as --review-timeout sets review.timeout.
 */
bool policy_is_set(const struct policy *policy, const char *key);
/* Whether a list has this item, given as YAML. Of `rules`, whether one has it as its `match`. */
bool policy_lists(const struct policy *policy, const char *key, const char *item);
bool policy_is_locked(const struct policy *policy, const char *key);
/* Where the key was last set, such as "/etc/shadow-wrap/policy.yaml:3", "--jail" or "built-in". */
const char *policy_origin(const struct policy *policy, const char *key);

/*
 * Adds a terminal-safe line for each protection that a file or a variable has switched off, naming
 * it. Flags are left out, since whoever typed one knows.
 */
void policy_list_weakened(const struct policy *policy, struct strv *out);

/* Adds such a line for each setting of a fleet profile that is locked out, overridden later, or too
 * late for a session that began under `at_launch`, which may be the same policy. */
void policy_list_ineffective(const struct policy *policy, const struct policy *at_launch,
                             struct strv *out);

/* Appends every setting with its value and origin: YAML with comments, or one JSON object. */
void policy_show(const struct policy *policy, struct buf *out);
void policy_show_json(const struct policy *policy, struct buf *out);

struct policy *policy_ref(struct policy *policy);
/* Drops one reference. Takes NULL. */
void policy_free(struct policy *policy);

static inline void policy_free_at(struct policy **policy)
{
    policy_free(*policy);
}
#define auto_policy __attribute__((cleanup(policy_free_at)))
