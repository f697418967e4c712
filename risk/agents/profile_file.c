#include "risk/agents/profile_file.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "risk/yaml/arena.h"
#include "risk/yaml/value.h"

enum {
    PROFILE_VERSION = 1,
    FIELDS_MAX = 64,
};

#define FIELD(kind, member)                                                                        \
    {                                                                                              \
#member, PROFILE_##kind, offsetof(struct agent_profile, member)                            \
    }

/* clang-format off */
const struct profile_field profile_fields[] = {
    FIELD(TEXT, name), FIELD(LIST, programs), FIELD(LIST, packages), FIELD(LIST, images),
    FIELD(TEXT, native_programs), FIELD(FLAG, own_sandbox), FIELD(FLAG, hangs_on_kill),

    FIELD(LIST, model_hosts), FIELD(LIST, housekeeping_hosts), FIELD(LIST, housekeeping_commands),
    FIELD(LIST, housekeeping_reads), FIELD(LIST, base_url_vars), FIELD(LIST, sign_in_vars),
    FIELD(PAIRS, provider_urls), FIELD(TEXT, editor_port_var),

    FIELD(TEXT, home_dir), FIELD(PAIRS, moved_by), FIELD(LIST, state_paths),
    FIELD(LIST, state_names), FIELD(LIST, scratch_paths), FIELD(LIST, settings_paths),
    FIELD(PAIRS, saved_settings), FIELD(LIST, sign_in_paths), FIELD(LIST, private_paths),
    FIELD(LIST, per_session_paths), FIELD(LIST, installed_paths), FIELD(LIST, update_paths),
    FIELD(PAIRS, needed_files),

    FIELD(LIST, config_files), FIELD(PAIRS, config_options), FIELD(LIST, mcp_keys),
    FIELD(LIST, url_keys), FIELD(LIST, sign_in_keys), FIELD(LIST, environment_keys),

    FIELD(TEXT, launch_flag), FIELD(TEXT, launch_notice), FIELD(LIST, elsewhere),
    FIELD(PAIRS, renamed_options), FIELD(LIST, directory_options), FIELD(LIST, batch_options),
    FIELD(TEXT, setting_option), FIELD(PAIRS, ignored_url_vars),

    FIELD(LIST, prelude_marks), FIELD(TEXT, command_wrapper),
    FIELD(TEXT, hooks), FIELD(PAIRS, tools), FIELD(LIST, project_hook_files),
    { 0 },
};
/* clang-format on */
_Static_assert(ARRAY_SIZE(profile_fields) < FIELDS_MAX, "check_keys has room for each key");

static int read_text(const struct node *node, const char **out, struct error *err)
{
    int result = value_string(node, out, err);
    return result == 0 && !**out ? node_error(node, err, "the text is empty") : result;
}

/* The home directory as an agent's own would leave a jail nothing to protect. */
static int check_path(const struct node *node, struct error *err)
{
    if (TEXT_IN(node->text, "~", "~/", "/", ".", "./") || strstr(node->text, ".."))
        return node_error(node, err, "%s is too wide: name the agent's own file or directory",
                          node->text);
    return 0;
}

static int add_list(struct arena *arena, const struct node *node, bool of_paths,
                    const char *const **list, struct error *err)
{
    size_t count = 0;
    while (*list && (*list)[count])
        count++;
    size_t added = node ? node_length(node) : 0;
    const char **items = arena_alloc(arena, (count + added + 1) * sizeof(*items));
    for (size_t i = 0; i < count; i++)
        items[i] = (*list)[i];
    *list = items;

    int result = 0;
    for (size_t i = 0; result == 0 && i < added; i++)
        if ((result = read_text(node_at(node, i), &items[count + i], err)) == 0 && of_paths)
            result = check_path(node_at(node, i), err);
    return result;
}

static int add_pairs(struct arena *arena, const struct node *node, const struct agent_pair **list,
                     struct error *err)
{
    if (node && node->type != NODE_MAP)
        return node_error(node, err, "%s takes names, each with a value", node->key);
    struct agent_pair *pairs = NULL;
    size_t count = 0;
    int result = 0;
    /* The later file's rows come first, since the first row with a key counts. */
    for (size_t i = 0; node && i < node->count; i++) {
        for (size_t n = 0; result == 0 && n < node_length(node->items[i]); n++) {
            pairs = arena_grow(arena, pairs, count, sizeof(*pairs));
            pairs[count].key = node->items[i]->key;
            result = read_text(node_at(node->items[i], n), &pairs[count++].value, err);
        }
    }
    for (const struct agent_pair *earlier = *list; earlier && earlier->key; earlier++) {
        pairs = arena_grow(arena, pairs, count, sizeof(*pairs));
        pairs[count++] = *earlier;
    }
    *list = arena_grow(arena, pairs, count, sizeof(*pairs));
    return result;
}

static int read_field(struct arena *arena, const struct profile_field *field,
                      const struct node *node, void *member, struct error *err)
{
    if (field->kind == PROFILE_LIST)
        return add_list(arena, node, text_ends(field->key, "_paths"), member, err);
    if (field->kind == PROFILE_PAIRS)
        return add_pairs(arena, node, member, err);
    if (!node)
        return 0;
    return field->kind == PROFILE_FLAG ? value_bool(node, member, err)
                                       : read_text(node, member, err);
}

static int check_keys(const struct node *root, struct error *err)
{
    const char *keys[FIELDS_MAX] = { "version" };
    for (size_t i = 0; profile_fields[i].key; i++)
        keys[i + 1] = profile_fields[i].key;
    int result = node_check_keys(root, keys, err);
    const struct node *version = node_get(root, "version");
    int64_t number = PROFILE_VERSION;
    if (result == 0 && version && (result = value_int(version, 1, INT32_MAX, &number, err)) == 0 &&
        number != PROFILE_VERSION)
        return node_error(version, err, "this version needs a newer shadow-wrap");
    return result;
}

static int check_whole(const struct agent_profile *profile, const struct node *root,
                       struct error *err)
{
    if (!profile->programs[0] != text_is(profile->id, "generic"))
        return node_error(root, err,
                          profile->programs[0] ? "generic stands for any other program"
                                               : "`programs` must name the agent");
    if (profile->hooks && !TEXT_IN(profile->hooks, "claude", "codex", "gemini", "opencode"))
        return node_error(root, err, "`hooks` is claude, codex, gemini or opencode");
    agent_for_each_pair(tool, profile->tools)
        if (!TEXT_IN(tool->key, AGENT_TOOL_KINDS))
            return node_error(root, err, "%s is no kind of tool", tool->key);
    if (profile->state_names[0] && !profile->home_dir)
        return node_error(root, err, "`state_names` needs `home_dir`");
    if (!profile->setting_option &&
        (profile->ignored_url_vars->key || text_is(profile->hooks, "codex")))
        return node_error(root, err, "`setting_option` is needed to give the agent its settings");
    return 0;
}

char *profile_file_id(const char *path)
{
    return xstrndup(path_name(path), strcspn(path_name(path), "."));
}

int profile_file_read(struct arena *arena, const char *path, const struct agent_profile *base,
                      const struct agent_profile **out, struct error *err)
{
    auto_buf struct buf text = { 0 };
    struct node *root = NULL;
    int result = 0;
    if ((result = file_read(AT_FDCWD, path, NODE_MAX_BYTES, &text, err)) < 0 ||
        (result = node_parse(arena, path, buf_text(&text), text.len, &root, err)) < 0 ||
        (result = check_keys(root, err)) < 0)
        return result;

    auto_free char *id = profile_file_id(path);
    struct agent_profile *profile = arena_alloc(arena, sizeof(*profile));
    if (base)
        *profile = *base;
    else
        profile->id = profile->name = arena_strdup(arena, id);
    for (const struct profile_field *field = profile_fields; field->key && result == 0; field++)
        result = read_field(arena, field, node_get(root, field->key),
                            (char *)profile + field->offset, err);
    if (result == 0 && (result = check_whole(profile, root, err)) == 0)
        *out = profile;
    return result;
}
