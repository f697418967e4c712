/* Finds where the links among guarded places lead, and gives those their place. */
#include "base/shared/place_links.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/shared/places_tree.h"
#include "base/text.h"

/* Programs fill these, with thousands of folders, and with links to their interpreters. */
#define UNSEARCHED "site-packages|__pycache__|venv|.venv*|virtenv|cliextensions|marketplaces"
/* What people link into a browser's store, and its like, and is no secret. */
#define SETTINGS_IN_STORES                                                                         \
    "*.ini|*.js|*.css|*.toml|chrome|native-messaging-hosts|NativeMessagingHosts"

enum {
    FOLDERS_MAX = 2000
};

struct search {
    const struct places *places;
    struct strv folders; /* the shallowest first */
    struct strv reached; /* real paths of the folders that links have led to */
    struct strv *links;
    bool is_store;
};

/* Returns NULL for what is no file or folder of the user's, and for a missing one, its link. */
static char *users_target(const struct places *places, const char *link, struct stat *st)
{
    auto_free char *real = realpath(link, NULL);
    if (!real)
        return errno == ENOENT ? xstrdup(link) : NULL;
    if (stat(real, st) < 0 || !(S_ISREG(st->st_mode) || S_ISDIR(st->st_mode)))
        return NULL;
    bool is_public = path_below(real, "/usr") || st->st_mode & S_ISVTX ||
                     (st->st_uid != geteuid() && st->st_mode & S_IROTH);
    bool is_too_wide =
        path_below(places->home, real) || (places->project && path_below(places->project, real));
    return is_public || is_too_wide ? NULL : take_ptr(&real);
}

/* Returns whether it leads to a folder that is still to be searched. */
static bool note_link(struct search *search, const char *link)
{
    struct stat st = { 0 };
    auto_free char *real = users_target(search->places, link, &st);
    if (real)
        strv_add(search->links, link);
    if (!real || !S_ISDIR(st.st_mode))
        return false;
    array_for_each(reached, &search->reached)
        if (path_below(real, *reached))
            return false;
    strv_push(&search->reached, take_ptr(&real));
    return true;
}

static bool is_worth_searching(const struct search *search, const char *folder)
{
    const struct place_row *row = places_find(search->places, folder);
    return search->folders.count < FOLDERS_MAX && !(row && row->kind == PLACE_SCRATCH) &&
           !glob_any_matches(UNSEARCHED, path_name(folder), strlen(path_name(folder)));
}

static void search_folder(struct search *search, const char *folder, bool goes_deeper)
{
    auto_dir DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (entry->d_type == DT_REG || TEXT_IN(entry->d_name, ".", "..", ".git", "node_modules") ||
            (search->is_store &&
             glob_any_matches(SETTINGS_IN_STORES, entry->d_name, strlen(entry->d_name))))
            continue;
        auto_free char *path = path_join(folder, entry->d_name);
        struct stat st = { .st_mode = DTTOIF(entry->d_type) };
        if (entry->d_type == DT_UNKNOWN && lstat(path, &st) < 0)
            continue;
        bool is_folder = S_ISLNK(st.st_mode) ? note_link(search, path) : S_ISDIR(st.st_mode);
        if (is_folder && goes_deeper && is_worth_searching(search, path))
            strv_push(&search->folders, take_ptr(&path));
    }
}

void place_links_list(const struct places *places, const char *directory, struct strv *out)
{
    const struct place_row *row = places_find(places, directory);
    struct search search = { places, .links = out, .is_store = row && row->link_levels };
    strv_add(&search.folders, directory);
    strv_add(&search.reached, directory);
    size_t done = 0;
    for (int level = 1; done < search.folders.count; level++)
        for (size_t end = search.folders.count; done < end; done++)
            search_folder(&search, search.folders.items[done], !row || level != row->link_levels);
    strv_free(&search.folders);
    strv_free(&search.reached);
}

/* A link must not lift a guard: the target keeps its own, unless the link's asks for more. */
static void add_target(struct places *places, const char *real, struct name *tree)
{
    const struct root *root = places_root_of(places, real);
    const struct place_row *row = name_find_row(root->tree, real + root->length);
    unsigned had = row ? PLACE_BIT(row->kind) & PLACES_GUARDED : 0, gets = name_kinds(tree);
    bool would_lift = had & ~gets && (had == PLACE_BIT(PLACE_OWN) || !(gets & PLACES_OF_LOGINS));
    if (!would_lift && !(name_kinds_below(root->tree, real + root->length) & PLACES_GUARDED) &&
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
    auto_strv struct strv links = { 0 };
    place_links_list(places, directory, &links);
    array_for_each(link, &links) {
        const struct place_row *row = name_find_row(tree, path_below(*link, directory));
        if (!(PLACE_BIT(row->kind) & PLACES_GUARDED))
            continue;
        struct name *leaf = places_new_name(places);
        *leaf = (struct name){ .row = row };
        add_link(places, *link, leaf);
    }
}

static void follow_links_in(struct places *places, const char *directory, struct name *tree);

/* `type` is as in a directory's entry. */
/* NOLINTNEXTLINE(misc-no-recursion): the table's depth bounds it. */
static void follow(struct places *places, const char *path, unsigned char type, struct name *name)
{
    bool may_be_link = type == DT_LNK || type == DT_UNKNOWN;
    auto_free char *real = may_be_link ? realpath(path, NULL) : NULL;
    if (may_be_link)
        add_link(places, path, name);
    if (type == DT_REG)
        return;
    if (name_kinds_below(name, "") & PLACES_GUARDED)
        follow_links_in(places, real ?: path, name);
    /* Our own folders are large, and their links are added by whoever reads them. */
    if (name->row && PLACE_BIT(name->row->kind) & PLACES_GUARDED & ~PLACE_BIT(PLACE_OWN))
        follow_links_below(places, real ?: path, name);
}

/* NOLINTNEXTLINE(misc-no-recursion): the table's depth bounds it. */
static void follow_links_in(struct places *places, const char *directory, struct name *tree)
{
    auto_dir DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        size_t length = strlen(entry->d_name);
        for (struct name *name = tree->children; name; name = name->sibling) {
            if ((!name->first && !name->last) || !name_matches(name, entry->d_name, length))
                continue;
            auto_free char *path = path_join(directory, entry->d_name);
            follow(places, path, entry->d_type, name);
        }
    }
}

static bool is_usual_place(struct places *places, const struct root *root)
{
    const char *in_home = path_below(root->path, places->home);
    return in_home && places_add_names(places, &places->in_home, in_home) == root->tree;
}

/* The home's own listing does not lead to what a variable has moved out of it. */
static void follow_moved(struct places *places)
{
    for (size_t i = 1, count = places->roots.count; i < count; i++) {
        const struct root root = places->roots.items[i];
        if (root.tree != &places->in_home && !is_usual_place(places, &root))
            follow(places, root.path, DT_UNKNOWN, root.tree);
    }
    for (size_t i = 1; i < places->variables.count; i += 2) {
        const char *path = places->variables.items[i];
        if (places_root_of(places, path)->tree == &places->system)
            follow(places, path, DT_UNKNOWN, places_add_names(places, &places->system, path));
    }
}

void places_follow_links(struct places *places)
{
    follow_moved(places);
    char *real = realpath(places->home, NULL);
    if (real && !text_is(places_keep(places, real), places->home)) {
        places_add_root(places, real, &places->in_home, false);
        if (places->project && path_below(real, places->project))
            places->project = NULL;
    }
    follow_links_in(places, real ?: places->home, &places->in_home);
}

bool places_is_linked(const struct places *places, const char *path)
{
    return places_root_of(places, path)->is_link;
}
