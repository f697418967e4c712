/* What is known about a coding agent. Each has one file, risk/agents/NAME.yaml, which the build
 * turns into this struct; a user adds or extends one with a file of the same form. The fields are
 * named as the file's keys, which docs/agents.md explains. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct error;
struct places;
struct strv;

/* In the home directory: the files through which agents are given our hooks. */
#define AGENT_HOOKS_DIRECTORY ".local/share/shadow-wrap/hooks"
#define AGENT_TOOL_KINDS "shell", "read", "write", "patch", "fetch", "search", "mcp", "other"

/* A map of the file as rows, ended by one without a key. A key with a list has a row for each. */
struct agent_pair {
    const char *key, *value;
};

/*
 * No list is NULL, and a list of texts ends in NULL. A path that starts with ~/ is in the home
 * directory, and a relative one is in the project. A path that ends in / is a directory.
 */
struct agent_profile {
    const char *id;              /* the file's name, and the record's word for it */
    const char *name;            /* for people */
    const char *const *programs; /* what it is typed as */
    const char *const *packages; /* what npx, uvx and the like are given */
    const char *const *images;   /* globs for its other files that end the launcher chain */
    const char *native_programs; /* a glob for those, from its launcher script; or NULL */
    bool own_sandbox;            /* needs nested namespaces, and no Landlock file rules */
    bool hangs_on_kill;          /* it waits for ever for a command that a signal ended */

    const char *const *model_hosts;        /* host patterns: its models, and signing in to them */
    const char *const *housekeeping_hosts; /* updates and statistics: it works without them */
    const char *const *housekeeping_commands; /* the same, where it starts a program for them */
    const char *const *housekeeping_reads;    /* names of secret files that it reads for them */
    const char *const *base_url_vars;         /* variables that point it at another model host */
    const char *const *sign_in_vars;          /* names, or prefixes that end in * */
    const struct agent_pair *provider_urls;   /* a variable that switches a provider on: its URLs */
    const char *editor_port_var;              /* or NULL */

    const char *home_dir;                    /* such as ~/.codex; or NULL */
    const struct agent_pair *moved_by;       /* a variable: the directory that it stands for */
    const char *const *state_paths;          /* it must be able to write these */
    const char *const *state_names;          /* if any: all that it writes directly in home_dir */
    const char *const *scratch_paths;        /* nobody would miss these */
    const char *const *settings_paths;       /* whoever writes these chooses what it runs next */
    const struct agent_pair *saved_settings; /* one that it rewrites: a key that may leave a jail */
    const char *const *sign_in_paths;        /* its stored credentials */
    const char *const *private_paths;        /* other files that may hold a copy of those */
    const char *const *per_session_paths;    /* code that its sessions restore; a jail's is empty */
    const char *const *update_paths;         /* its own program, which undo must not take back */
    const char *const *installed_paths;      /* code in its state; read-only in a jail */
    const struct agent_pair *needed_files;   /* one that it would add to its settings: the text */

    const char *const *config_files;         /* where it reads MCP servers and providers from */
    const struct agent_pair *config_options; /* an option or $VARIABLE: `toml`, `json` or a path */
    const char *const *mcp_keys;             /* dotted, with * and PROJECT, as the next three */
    const char *const *url_keys;
    const char *const *sign_in_keys;
    const char *const *environment_keys;

    const char *launch_flag;                   /* keeps its commands inside our tree; or NULL */
    const char *launch_notice;                 /* the line that says why the flag was added */
    const char *const *elsewhere;              /* arguments that run commands out of our sight */
    const struct agent_pair *renamed_options;  /* an old spelling: the current one */
    const char *const *directory_options;      /* name more directories for it to work in */
    const char *const *batch_options;          /* with which it has no screen to ask on */
    const char *setting_option;                /* takes KEY=VALUE; or NULL */
    const struct agent_pair *ignored_url_vars; /* a variable: the KEY that it reads instead */

    const char *const *prelude_marks; /* text that only its wrapping of a command holds */
    const char *command_wrapper;      /* a script with {file} and then {command} in it; or NULL */

    const char *hooks;                     /* whose form of hooks it has; NULL for none */
    const struct agent_pair *tools;        /* a kind of tool: the names of those */
    const char *const *project_hook_files; /* patterns: where a project can add hooks */
};

#define agent_for_each_pair(pair, list)                                                            \
    for (const struct agent_pair *(pair) = (list); (pair)->key; (pair)++)

/* installed.c */

/* Reads the machine's and the user's profiles, once. Call it before any thread is started. */
int agents_load(struct error *err);
/* Each profile in turn, and then NULL. */
const struct agent_profile *agent_at(size_t index);
/* NULL when there is no such id. That of any other command is "generic". */
const struct agent_profile *agent_by_id(const char *id);

/* profile.c */

/* The value of the first row with this key, or NULL. */
const char *agent_pair_value(const struct agent_pair *pairs, const char *key);

/* Expands a path of the profile, honouring moved_by. The caller frees. */
char *agent_path(const struct agent_profile *profile, const char *path, const char *home,
                 const char *project, char *const *environment);
/* The value of a variable in a NULL-ended environment; NULL if it is unset or empty. */
const char *agent_variable(char *const *environment, const char *name);
/* Adds every agent's state, settings and sign-in, with its programs as their owners. */
void agents_add_places(struct places *places, const char *home, char *const *environment);

/* recognise.c */

/* Sees through npx, node, uvx, env and the like. Never NULL: the generic profile is the rest. */
const struct agent_profile *agent_recognise(const char *const *argv);
/* The index in argv of the word that names the agent; its own arguments follow. 0 for generic. */
size_t agent_word(const struct agent_profile *profile, const char *const *argv);
/*
 * Whether an exec is the next link of the launcher chain (npx, sh, node, the native binary).
 * Names prove nothing, so ask only about an exec by a process that is the agent itself, or by its
 * direct child, and only until *last has been set: that link is the agent proper, and whatever it
 * starts is a command. Ask about the launched command too, for the sake of *last.
 */
bool agent_is_launcher(const struct agent_profile *profile, const char *exe,
                       const char *const *argv, bool *last);
/* Whether the file is a compiled program rather than a script. */
bool agent_file_is_native(const char *path);
/* Whether the script is an agent's own, which goes on to hand the model's command to a shell. */
bool agent_is_prelude(const char *script);
/* The model's command in a script that is an agent's command_wrapper; else the whole script. */
const char *agent_unwrap_command(const char *script, size_t *length);

/* options.c */

/* Adds the value of each use of `option`, which ends in ... if it takes all words up to the next
 * option. Returns how many times the option was given, with or without a value. */
size_t agent_option_values(const char *const *argv, const char *option, struct strv *out);
/* Gives the agent KEY=VALUE through its setting_option. The value is TOML. */
void agent_add_setting(const struct agent_profile *profile, struct strv *argv, const char *key,
                       const char *value);
/* To be called when we set a variable for the agent: tells one that would ignore it. */
void agent_pass_variable(const struct agent_profile *profile, struct strv *argv, const char *name,
                         const char *value);
