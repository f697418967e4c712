/* The built-in profiles, and those that the machine and the user add. */
#include "base/array.h"
#include "base/error.h"
#include "base/strv.h"
#include "base/system/dirs.h"
#include "base/text.h"
#include "risk/agents/profile_file.h"
#include "risk/yaml/arena.h"
#include "risk/yaml/directory.h"

#define SYSTEM_DIRECTORY "/etc/shadow-wrap/agents"

static const struct agent_profile built_in[] = {
#include "agent_profiles.h"
};

/* The built-in ones, each perhaps extended, and then the added ones. Empty until it is loaded. */
static struct {
    ARRAY_OF(const struct agent_profile *);
    struct arena arena;
} loaded;

const struct agent_profile *agent_at(size_t index)
{
    if (loaded.count)
        return index < loaded.count ? loaded.items[index] : NULL;
    return index < ARRAY_SIZE(built_in) ? &built_in[index] : NULL;
}

static size_t index_of(const char *id)
{
    size_t index = 0;
    while (agent_at(index) && !text_is(agent_at(index)->id, id))
        index++;
    return index;
}

const struct agent_profile *agent_by_id(const char *id)
{
    return agent_at(index_of(id));
}

static int load_file(const char *path, struct error *err)
{
    auto_free char *id = profile_file_id(path);
    size_t index = index_of(id);
    const struct agent_profile *profile = NULL;
    int result = profile_file_read(&loaded.arena, path, agent_at(index), &profile, err);
    if (result == 0 && index < loaded.count)
        loaded.items[index] = profile;
    else if (result == 0)
        array_add(&loaded, profile);
    return result;
}

static int load_directory(const char *directory, struct error *err)
{
    auto_strv struct strv paths = { 0 };
    int result = yaml_directory_list(directory, &paths, NULL, err);
    for (size_t i = 0; result == 0 && i < paths.count; i++)
        result = load_file(paths.items[i], err);
    return result;
}

int agents_load(struct error *err)
{
    if (loaded.count)
        return 0;
    for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
        array_add(&loaded, &built_in[i]);
    auto_free char *users = dirs_config("agents");
    int result = load_directory(SYSTEM_DIRECTORY, err);
    return result < 0 ? result : load_directory(users, err);
}
