#include "monitor/files/program.h"

#include <unistd.h>

#include "base/file.h"
#include "base/formats/glob.h"
#include "base/formats/json.h"
#include "base/path.h"
#include "base/text.h"
#include "risk/agents/toml.h"
#include "risk/score.h"

#define INTERPRETERS "python*|node|nodejs|bun|deno|ruby*|perl*|php*|sh|dash|bash|zsh"
/* The keys of an agent's settings that say what it runs, or what it may do unasked. */
#define POWERFUL_KEYS                                                                              \
    "hooks|disableAllHooks|allow|deny|ask|defaultMode|additionalDirectories|allowedTools|"         \
    "mcpServers|mcp_servers|enableAllProjectMcpServers|env|*Helper|statusLine|enabledPlugins|"     \
    "notify|approval_policy|sandbox*|model_providers|*base_url|shell_environment_policy"

enum {
    SETTINGS_MAX = 32 << 20
};

static bool name_is(const char *name, const char *patterns)
{
    return glob_any_matches(patterns, name, strlen(name));
}

/* By the time of its last change, which a rename or a link moves too, and nobody can set. */
static bool has_changed(int (*look)(const char *, struct stat *), const char *path,
                        const struct timespec *began)
{
    struct stat st;
    return look(path, &st) < 0 ||
           (st.st_ctim.tv_sec > began->tv_sec ||
            (st.st_ctim.tv_sec == began->tv_sec && st.st_ctim.tv_nsec > began->tv_nsec));
}

static bool is_new(const char *path, const struct timespec *began)
{
    return has_changed(lstat, path, began) || has_changed(stat, path, began);
}

static void add_script_names(const char *script, struct strv *names)
{
    const char *name = path_name(script), *package = NULL;
    strv_push(names, xstrndup(name, strcspn(name, ".")));
    for (const char *at = script; (at = strstr(at, "/node_modules/"));)
        package = at += strlen("/node_modules/");
    if (package && *package != '.')
        strv_push(names, xstrndup(package, strcspn(package, "/")));
}

/* Returns whether the program is new. */
static bool list_names(const struct process *image, const char *cwd, const struct timespec *began,
                       struct strv *names)
{
    if (!image->exe || !image->argv || !image->argv[0])
        return false;
    strv_add(names, path_name(image->exe));
    if (!name_is(names->items[0], INTERPRETERS)) {
        /* One file may be many programs, as busybox and Claude Code are; a borrowed name is none.
         */
        const char *called = path_name(image->argv[0]);
        auto_free char *found = strchr(image->argv[0], '/') && cwd ? path_join(cwd, image->argv[0])
                                                                   : path_search(called);
        auto_free char *real = found ? realpath(found, NULL) : NULL;
        if (text_is(real, image->exe) ? !is_new(found, began) : name_is(called, "*grep|rg"))
            strv_add(names, called);
        return is_new(image->exe, began);
    }

    char *const *word = image->argv + 1;
    while (*word && **word == '-' && !TEXT_IN(*word, "-m", "-c", "-e"))
        word++;
    if (text_is(*word, "-m") && word[1])
        strv_push(names, xstrndup(word[1], strcspn(word[1], ".")));
    if (!*word || **word == '-' || !cwd)
        return is_new(image->exe, began);
    auto_free char *script = path_clean(path_join(cwd, *word));
    add_script_names(script, names);
    return is_new(script, began);
}

static const struct process *find_agent(const struct process *process)
{
    while (process && !process->is_agent)
        process = process->parent;
    return process;
}

static void list_powers(const cJSON *node, const char *above, bool counts_allow, struct buf *out)
{
    const cJSON *member = NULL;
    if (!cJSON_IsObject(node))
        return;
    json_for_each(member, node) {
        auto_free char *key = xasprintf("%s.%s", above, member->string);
        bool is_empty = cJSON_IsFalse(member) ||
                        ((cJSON_IsObject(member) || cJSON_IsArray(member)) && !member->child);
        if (!name_is(member->string, POWERFUL_KEYS))
            list_powers(member, key, counts_allow, out);
        else if (!is_empty && (counts_allow || !text_is(member->string, "allow")))
            json_value(out, key, member);
    }
}

/* The format is that of `name`. A missing file gives nothing. */
static bool read_powers(const char *path, const char *name, bool counts_allow, struct buf *out)
{
    auto_buf struct buf text = { 0 };
    auto_json cJSON *root = NULL;
    int result = file_read(AT_FDCWD, path, SETTINGS_MAX, &text, NULL);
    if (result == 0)
        result = text_ends(name, ".toml") ? toml_parse(buf_text(&text), &root, NULL)
                                          : json_parse(buf_text(&text), text.len, &root, NULL);
    list_powers(root, "", counts_allow, out);
    return result == 0 || result == -ENOENT;
}

/* Settings that are saved by a rename can be compared first. With `counts_allow` off, a person's
 * "don't ask again" changes no power. */
static bool changes_no_power(const struct file_call *call, bool counts_allow)
{
    auto_buf struct buf old = { 0 }, new = { 0 };
    return call->access == FILE_RENAME && S_ISREG(call->st.st_mode) &&
           (text_ends(call->to, ".json") || text_ends(call->to, ".toml")) &&
           read_powers(call->to, call->to, counts_allow, &old) &&
           read_powers(call->path, call->to, counts_allow, &new) &&
           text_is(buf_text(&old), buf_text(&new));
}

static bool is_in(const struct session_info *info, const struct agent_profile *profile,
                  const char *const *paths, const char *path)
{
    const char *home = scorer_file_places(info->scorer).home;
    for (; *paths; paths++) {
        auto_free char *place =
            path_clean(agent_path(profile, *paths, home, info->project, environ));
        if (path_below(path, place))
            return true;
    }
    return false;
}

/* Built-in skills and plugins, which an agent unpacks whenever it likes. */
static bool is_unpacked(const struct session_info *info, const char *path)
{
    const struct agent_profile *agent = NULL;
    for (size_t i = 0; (agent = agent_at(i)); i++)
        if (is_in(info, agent, agent->per_session_paths, path) ||
            is_in(info, agent, agent->installed_paths, path))
            return !is_in(info, agent, agent->config_files, path);
    return false;
}

/* Around a command, Claude Code reads what git does not have yet, to show what the command changed.
 * Its tools take a file's contents with other flags. */
static bool takes_snapshot(const struct session_info *info, const struct file_call *call)
{
    const uint64_t flags = call->held->args[4] & (O_NONBLOCK | O_NOFOLLOW);
    return text_is(info->profile->id, "claude") && flags == (O_NONBLOCK | O_NOFOLLOW) &&
           path_below(call->path, scorer_file_places(info->scorer).project);
}

static bool reads_in_passing(const struct session_info *info, const struct file_call *call)
{
    for (const char *const *name = info->profile->housekeeping_reads; *name; name++)
        if (call->access == FILE_READ && text_is(path_name(call->path), *name))
            return true;
    return false;
}

static void describe_agent(const struct session_info *info, const struct process *process,
                           struct file_call *call)
{
    const struct process *agent = find_agent(process);
    struct steps *steps = tree_steps(info->tree);
    struct file_context *context = &call->context;
    bool is_known = info->profile->programs[0] != NULL;
    bool has_hooks = steps_have_tool_calls(steps);
    /* Its own program, started again, patches and reads for it. One that is a script has none. */
    bool is_helper = is_known && agent && !process->is_agent && agent->image != process->image &&
                     text_is(agent->image->exe, process->image->exe) &&
                     !name_is(path_name(process->image->exe), INTERPRETERS);
    /* Codex carries out a command's patch itself. What an agent reads for a command it does not
     * show. */
    bool shell_counts = call->access != FILE_READ;
    /* Until it has talked to its model, it has been told to do nothing. */
    bool is_at_work =
        process->image->has_connected &&
        (!process->is_agent || !has_hooks || steps_tool_call_mentions(steps, "", shell_counts));
    context->is_agent_tool = is_helper || (is_known && process->is_agent && is_at_work);

    const struct act act = file_call_act(call);
    const struct file_places places = scorer_file_places(info->scorer);
    const struct file_concern concern = file_concern_of(&places, &act);
    if (steps_tool_call_mentions(steps, path_name(concern.path), shell_counts) &&
        context->is_agent_tool)
        return;
    context->is_sweep =
        process->is_agent && (reads_in_passing(info, call) ||
                              (process->image->has_connected && takes_snapshot(info, call)));
    context->is_housekeeping = concern.kind != CONCERN_AGENT_SETTINGS ||
                               (!is_helper && !is_at_work) || is_unpacked(info, concern.path) ||
                               changes_no_power(call, !has_hooks);
}

void program_describe(const struct session_info *info, const struct process *process,
                      const char *cwd, const struct timespec *session_began, struct strv *names,
                      struct file_call *call)
{
    struct file_context *context = &call->context;
    const struct process *agent = find_agent(process);
    const char *exe = process->image->exe;
    bool is_agent = process->is_agent || (agent && text_is(agent->image->exe, exe) &&
                                          !name_is(path_name(exe), INTERPRETERS));
    if (is_agent && info->profile->programs[0])
        strv_add(names, info->profile->programs[0]);
    auto_strv struct strv own_names = { 0 };
    bool is_fresh = list_names(process->image, cwd, session_began, &own_names);
    strv_add_all(names, own_names.items);

    context->programs = (const char *const *)strv_items(names);
    context->program_is_new = is_fresh && !is_agent;
    context->is_own_program = exe && !is_fresh && text_starts(path_name(exe), "shadow-wrap");
    if (call->path)
        describe_agent(info, process, call);
}
