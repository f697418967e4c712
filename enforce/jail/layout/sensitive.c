#include "enforce/jail/layout/sensitive.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/shared/place_links.h"
#include "base/text.h"
#include "enforce/jail/layout/grants.h"
#include "enforce/jail/layout/keys.h"

static bool is_lent(const struct arrangement *arrangement, const char *path)
{
    return arrangement->needs->grants & jail_grant_for(places_find(arrangement->places, path));
}

void arrange_lent_directories(struct arrangement *arrangement)
{
    auto_strv struct strv paths = { 0 };
    places_list(arrangement->places, PLACE_BIT(PLACE_CREDENTIAL), &paths);
    array_for_each(path, &paths) {
        struct stat st;
        bool wanted = !arrange_is_absent(arrangement, *path) && stat(*path, &st) == 0 &&
                      S_ISDIR(st.st_mode) && is_lent(arrangement, *path);
        auto_free char *real = wanted ? realpath(*path, NULL) : NULL;
        if (real && arrange_is_visible(arrangement, real) &&
            !path_below(real, arrangement->needs->project))
            JAIL_ADD(&arrangement->layout->plan, .kind = JAIL_OVERLAY, .target = real,
                     .flags = JAIL_WRITABLE | JAIL_BEST_EFFORT);
    }

    /* gpg locks its files and updates its trust even to verify. Its keys are hidden later. */
    auto_free char *gnupg =
        arrange_expand(arrangement, "$GNUPGHOME") ?: arrange_expand(arrangement, "~/.gnupg");
    auto_free char *real = access(gnupg, F_OK) == 0 ? realpath(gnupg, NULL) : NULL;
    if (real && arrange_is_visible(arrangement, real) &&
        !path_below(arrangement->needs->home, real) &&
        !path_below(real, arrangement->needs->project))
        JAIL_ADD(&arrangement->layout->plan, .kind = JAIL_OVERLAY, .target = real,
                 .flags = JAIL_WRITABLE | JAIL_BEST_EFFORT);
}

static void lend_granted_files(struct arrangement *arrangement)
{
    for (const struct jail_grant_row *row = jail_grant_rows; row->grant; row++) {
        if (!(arrangement->needs->grants & row->grant))
            continue;
        for (const char *const *file = row->files; file && *file; file++) {
            auto_free char *path = arrange_expand(arrangement, *file);
            auto_free char *real = path ? realpath(path, NULL) : NULL;
            if (real)
                strv_add(&arrangement->layout->lifted_reads, real);
        }
    }
}

static void list_linked_secrets(const struct arrangement *arrangement, const char *folder,
                                struct strv *links)
{
    place_links_list(arrangement->places, folder, links);
    /* Such as ~/.aws/config, which goes only because its folder does. */
    for (size_t i = links->count; i-- > 0;) {
        const struct place_row *row = places_find(arrangement->places, links->items[i]);
        if (row && row->kind == PLACE_USER)
            strv_remove(links, i);
    }
}

static void hide_targets_in_lockdown(struct arrangement *arrangement, const char *folder)
{
    auto_strv struct strv links = { 0 };
    list_linked_secrets(arrangement, folder, &links);
    array_for_each(link, &links) {
        auto_free char *real = realpath(*link, NULL);
        if (real)
            JAIL_ADD(&arrangement->layout->lockdown, .kind = JAIL_MASK, .target = real,
                     .flags = JAIL_EMPTY | JAIL_OPTIONAL);
    }
}

/* To hide a folder is no use if its files are only links to the real ones. */
static void hide_with_targets(struct arrangement *arrangement, const char *path, unsigned flags)
{
    const struct strv *lifted = &arrangement->layout->lifted_reads;
    auto_strv struct strv links = { 0 };
    if (arrange_hide(arrangement, path, flags)) {
        list_linked_secrets(arrangement, path, &links);
    } else if (lifted->count) {
        auto_free char *real = realpath(path, NULL);
        if (real && strv_contains(lifted, real))
            hide_targets_in_lockdown(arrangement, real);
    }
    array_for_each(link, &links)
        arrange_hide(arrangement, *link, flags);
}

/* They look empty rather than unreadable, so that their tools carry on without them. Adds the real
 * paths of those that are lent. */
static void withhold_credentials(struct arrangement *arrangement, struct strv *lent)
{
    auto_strv struct strv paths = { 0 };
    places_list(arrangement->places, PLACE_BIT(PLACE_CREDENTIAL), &paths);
    array_for_each(path, &paths) {
        if (arrange_is_absent(arrangement, *path) &&
            plan_step_around(&arrangement->layout->plan, *path)->kind == JAIL_MIRROR)
            continue;
        if (!is_lent(arrangement, *path)) {
            hide_with_targets(arrangement, *path, JAIL_EMPTY);
            continue;
        }
        auto_free char *real = access(*path, F_OK) == 0 ? realpath(*path, NULL) : NULL;
        strv_add(lent, real ?: *path);
        if (real)
            hide_targets_in_lockdown(arrangement, real);
        JAIL_ADD(&arrangement->layout->lockdown, .kind = JAIL_MASK, .target = real ?: *path,
                 .flags = JAIL_EMPTY | JAIL_OPTIONAL);
    }
}

int arrange_secrets(struct arrangement *arrangement, struct error *err)
{
    const struct jail_needs *needs = arrangement->needs;
    auto_strv struct strv paths = { 0 }, lent = { 0 }, keys = { 0 };

    withhold_credentials(arrangement, &lent);
    lend_granted_files(arrangement);
    places_list(arrangement->places,
                PLACE_BIT(PLACE_KEY) | PLACE_BIT(PLACE_PASSWORD) | PLACE_BIT(PLACE_PRIVATE) |
                    PLACE_BIT(PLACE_HISTORY),
                &paths);
    array_for_each(path, &paths)
        hide_with_targets(arrangement, *path, 0);

    int result = needs->empty_home ? 0 : jail_keys_find(needs->home, needs->project, &keys, err);
    array_for_each(key, &keys) {
        /* A service account's file holds a key, and is what the cloud grant lends. */
        auto_free char *real = realpath(*key, NULL);
        if (real && !strv_contains(&needs->saved, *key) && !strv_contains(&lent, real))
            arrange_hide(arrangement, *key, 0);
    }
    return result;
}

void arrange_settings(struct arrangement *arrangement, const char *path)
{
    const struct jail_needs *needs = arrangement->needs;
    auto_strv struct strv links = { 0 };
    /* Links in the project, and to the user's programs, lead to what is being worked on. */
    if (arrange_protect(arrangement, path) && !path_below(path, needs->project) &&
        !text_ends(path, "/.local/bin"))
        place_links_list(arrangement->places, path, &links);
    array_for_each(link, &links)
        arrange_protect(arrangement, *link);
}

/* The home directory is read-only anyway: its files matter when a link, such as one into a project
 * of dotfiles, or a writable directory of the policy's leads to them. */
void arrange_start_up_files(struct arrangement *arrangement)
{
    static const char *const more[] = { "~/.ssh", ".claude/agents", ".claude/commands",
                                        ".claude/skills" };
    auto_strv struct strv paths = { 0 };
    for (size_t i = 0; i < ARRAY_SIZE(more); i++)
        strv_push(&paths, arrange_expand(arrangement, more[i]));
    places_list(arrangement->places,
                PLACE_BIT(PLACE_STARTUP) | PLACE_BIT(PLACE_ACCESS) |
                    PLACE_BIT(PLACE_AGENT_SETTINGS) | PLACE_BIT(PLACE_TOOL_SETTINGS),
                &paths);
    array_for_each(path, &paths)
        arrange_settings(arrangement, *path);
}
