/* Finds where the links among guarded places lead, and gives those their place. */
#include "base/shared/place_links.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/shared/places.h"
#include "base/shared/places_tree.h"
#include "base/text.h"

/* Histories, and all from secrets to our own files. */
#define GUARDED (PLACE_BIT(PLACE_HISTORY) | (PLACE_BIT(PLACE_OWN + 1) - PLACE_BIT(PLACE_SECRET)))

static bool leads_to_users_file(const char *link, const char *home, const char *project)
{
    struct stat st;
    auto_free char *real = realpath(link, NULL);
    if (!real)
        return errno == ENOENT;
    if (stat(real, &st) < 0 || !(S_ISREG(st.st_mode) || S_ISDIR(st.st_mode)))
        return false;
    bool is_public = path_below(real, "/usr") || st.st_mode & S_ISVTX ||
                     (st.st_uid != geteuid() && st.st_mode & S_IROTH);
    return !is_public && !path_below(home, real) && !(project && path_below(project, real));
}

/* NOLINTNEXTLINE(misc-no-recursion): `levels` bounds it. */
void place_links_list(const char *directory, int levels, const char *home, const char *project,
                      struct strv *out)
{
    auto_dir DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (entry->d_type == DT_REG || TEXT_IN(entry->d_name, ".", "..", ".git", "node_modules"))
            continue;
        auto_free char *path = path_join(directory, entry->d_name);
        struct stat st = { .st_mode = DTTOIF(entry->d_type) };
        if (entry->d_type == DT_UNKNOWN && lstat(path, &st) < 0)
            continue;
        if (S_ISDIR(st.st_mode) && levels > 1)
            place_links_list(path, levels - 1, home, project, out);
        else if (S_ISLNK(st.st_mode) && leads_to_users_file(path, home, project))
            strv_push(out, take_ptr(&path));
    }
}

/* A link must not lift a guard: the target keeps its own, unless the link's asks for more. */
static void add_target(struct places *places, const char *real, struct name *tree)
{
    const struct root *root = places_root_of(places, real);
    const struct place_row *row = name_find_row(root->tree, real + root->length);
    unsigned had = row ? PLACE_BIT(row->kind) & GUARDED : 0, gets = name_kinds(tree);
    bool would_lift = had & ~gets && (had == PLACE_BIT(PLACE_OWN) || !(gets & PLACES_OF_LOGINS));
    if (!would_lift && !(name_kinds_below(root->tree, real + root->length) & GUARDED) &&
        !path_below(places->home, real))
        places_add_root(places, places_keep(places, xstrdup(real)), tree, true);
}

static void add_link(struct places *places, const char *link, struct name *tree)
{
    auto_strv struct strv targets = { 0 };
    link_list_targets(link, &targets);
    array_for_each(target, &targets)
        add_target(places, *target, tree);
}

/* For the links that the table has no name for, in a folder that is guarded as a whole. */
static void follow_links_below(struct places *places, const char *directory,
                               const struct name *tree)
{
    bool is_secret = PLACE_BIT(tree->row->kind) & PLACES_OF_LOGINS;
    auto_strv struct strv links = { 0 };
    place_links_list(directory, is_secret ? LINK_LEVELS_FOR_SECRETS : LINK_LEVELS_FOR_SETTINGS,
                     places->home, places->project, &links);
    array_for_each(link, &links) {
        const struct place_row *row = name_find_row(tree, path_below(*link, directory));
        if (!(PLACE_BIT(row->kind) & GUARDED))
            continue;
        struct name *leaf = places_new_name(places);
        *leaf = (struct name){ .row = row };
        add_link(places, *link, leaf);
    }
}

static void follow_links_in(struct places *places, const char *directory, struct name *tree,
                            int depth)
{
    DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        for (struct name *name = tree->children; name; name = name->sibling) {
            if ((!name->first && !name->last) ||
                !name_matches(name, entry->d_name, strlen(entry->d_name)))
                continue;
            auto_free char *path = path_join(directory, entry->d_name);
            bool may_be_link = entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN;
            auto_free char *real = may_be_link ? realpath(path, NULL) : NULL;
            if (may_be_link)
                add_link(places, path, name);
            if (depth > 0 && name->children && name_kinds(name) >= PLACE_BIT(PLACE_SECRET))
                follow_links_in(places, real ? real : path, name, depth - 1);
            /* Our own folders are large, and their links are added by whoever reads them. */
            if (entry->d_type != DT_REG && name->row &&
                PLACE_BIT(name->row->kind) & GUARDED & ~PLACE_BIT(PLACE_OWN))
                follow_links_below(places, real ? real : path, name);
        }
    }
    if (listing)
        closedir(listing);
}

void places_follow_links(struct places *places)
{
    char *real = realpath(places->home, NULL);
    if (real && !text_is(places_keep(places, real), places->home)) {
        places_add_root(places, real, &places->in_home, false);
        if (places->project && path_below(real, places->project))
            places->project = NULL;
    }
    follow_links_in(places, real ? real : places->home, &places->in_home, 2);
}

bool places_is_linked(const struct places *places, const char *path)
{
    return places_root_of(places, path)->is_link;
}

void places_list_linked(const struct places *places, struct strv *out)
{
    array_for_each(root, &places->roots)
        if (root->is_link && root->tree->row && PLACE_BIT(root->tree->row->kind) & GUARDED)
            strv_add(out, root->path);
}
