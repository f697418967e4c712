#include "risk/agents/profile.h"

#include "base/buf.h"
#include "base/path.h"
#include "base/shared/places.h"
#include "base/text.h"

const char *agent_pair_value(const struct agent_pair *pairs, const char *key)
{
    agent_for_each_pair(pair, pairs)
        if (text_is(pair->key, key))
            return pair->value;
    return NULL;
}

const char *agent_variable(char *const *environment, const char *name)
{
    for (; name && environment && *environment; environment++) {
        const char *rest = text_after(*environment, name);
        if (rest && rest[0] == '=')
            return rest[1] ? rest + 1 : NULL;
    }
    return NULL;
}

char *agent_path(const struct agent_profile *profile, const char *path, const char *home,
                 const char *project, char *const *environment)
{
    agent_for_each_pair(move, profile->moved_by) {
        const char *rest = text_after(path, move->value);
        const char *moved =
            rest && strchr("/.", *rest) ? agent_variable(environment, move->key) : NULL;
        if (!moved)
            continue;
        auto_free char *dir = path_join(project, moved);
        /* A file named after the directory, such as ~/.claude.json, moves into it. */
        return *rest == '.' ? path_join(dir, path_name(path)) : xasprintf("%s%s", dir, rest);
    }
    return text_starts(path, "~/") ? path_join(home, path + 2) : path_join(project, path);
}

void agents_add_places(struct places *places, const char *home, char *const *environment)
{
    const struct agent_profile *agent = NULL;
    for (size_t i = 0; (agent = agent_at(i)); i++) {
        auto_buf struct buf owners = { 0 };
        for (const char *const *program = agent->programs; *program; program++)
            buf_printf(&owners, "%s%s", owners.len ? "|" : "", *program);
        const struct {
            enum place kind;
            const char *const *paths;
        } lists[] = { { PLACE_AGENT_STATE, agent->state_paths },
                      { PLACE_AGENT_STATE, agent->update_paths },
                      { PLACE_SCRATCH, agent->scratch_paths },
                      { PLACE_AGENT_SETTINGS, agent->settings_paths },
                      { PLACE_KEY, agent->sign_in_paths } };

        for (size_t n = 0; n < ARRAY_SIZE(lists); n++) {
            for (const char *const *path = lists[n].paths; *path; path++) {
                places_add(places, lists[n].kind, *path, owners.data);
                /* The table keeps what is in the project apart, since that may lie anywhere. */
                auto_free char *moved =
                    **path == '~' ? agent_path(agent, *path, home, "/", environment) : NULL;
                if (moved && !text_is(path_below(moved, home), *path + 2))
                    places_add(places, lists[n].kind, moved, owners.data);
            }
        }
    }
}
