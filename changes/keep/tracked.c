#include "changes/keep/tracked.h"

#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "changes/classify.h"
#include "changes/files.h"
#include "changes/git/libgit.h"

struct known_repository {
    /* NULL if it could not be read. */
    char *index_path;
    struct entry index;
    /* The session made it, and wrote its files before any index could list them. */
    bool is_own;
};

static struct entry inspect(const char *path)
{
    struct stat st;
    return path && stat(path, &st) == 0 ? files_entry_of(&st) : (struct entry){ 0 };
}

static void add(struct tracked *tracked, const struct places *places, const char *top,
                const char *name)
{
    auto_free char *path = xasprintf("%s%s", top, name);
    const struct place_row *row = places_find(places, path);
    if (!row || (row->kind != PLACE_SCRATCH && row->kind != PLACE_OUTPUT))
        return;
    enum tracked_as as = TEXT_IN(path_name(path), ".gitkeep", ".keep", ".gitignore")
                             ? TRACKED_PLACEHOLDER
                             : TRACKED_WORK;
    for (char *end = path + strlen(path); end > path; end = strrchr(path, '/')) {
        *end = '\0';
        enum tracked_as *known = map_obtain(&tracked->paths, MAP_TEXT(path), sizeof(*known));
        if (*known >= as)
            break;
        *known = as;
    }
}

static bool is_own(const struct tracked *tracked, const char *top)
{
    const struct known_repository *known = map_find(&tracked->repositories, top, strlen(top) - 1);
    return known && known->is_own;
}

/* `start` is a work tree's top, or a git directory. */
static void read_repository(struct tracked *tracked, const struct places *places, const char *start)
{
    struct known_repository *known =
        map_obtain(&tracked->repositories, MAP_TEXT(start), sizeof(*known));
    const struct entry now = inspect(known->index_path);
    if (known->is_own || (known->index_path && entry_is_untouched(&known->index, &now)))
        return;
    const struct libgit *git = libgit_load(NULL);
    git_repository *repository = NULL;
    if (!git ||
        git->repository_open_ext(&repository, start, GIT_REPOSITORY_OPEN_NO_SEARCH, NULL) < 0)
        return;
    free(known->index_path);
    known->index_path = path_join(git->repository_path(repository), "index");
    known->index = inspect(known->index_path);

    const char *top = git->repository_workdir(repository);
    git_index *index = NULL;
    if (top && !is_own(tracked, top) && git->repository_index(&index, repository) == 0)
        for (size_t i = 0; i < git->index_entrycount(index); i++)
            add(tracked, places, top, git->index_get_byindex(index, i)->path);
    git->index_free(index);
    git->repository_free(repository);
}

static bool read_if_top(struct tracked *tracked, const struct places *places, const char *folder)
{
    auto_free char *git = path_join(folder, ".git");
    if (access(git, F_OK) < 0)
        return false;
    read_repository(tracked, places, folder);
    return true;
}

void tracked_read_around(struct tracked *tracked, const struct places *places, const char *folder)
{
    (void)read_if_top(tracked, places, folder);
    auto_free char *above = xstrdup(folder);
    for (char *slash; (slash = strrchr(above, '/')) > above;) {
        *slash = '\0';
        if (read_if_top(tracked, places, above))
            break;
    }
}

void tracked_read_before(struct tracked *tracked, const struct places *places, const char *path)
{
    size_t length = classify_git_directory(path);
    if (!length)
        return;
    /* A submodule or a linked work tree has its index further down. */
    auto_free char *start = classify_is_git_index(path) && !text_is(path + length, "/index")
                                ? path_parent(path)
                                : xstrndup(path, length - strlen("/.git"));
    if (map_find(&tracked->repositories, MAP_TEXT(start)))
        return;
    struct known_repository *known =
        map_obtain(&tracked->repositories, MAP_TEXT(start), sizeof(*known));
    known->is_own = !path[length] && access(path, F_OK) < 0;
    read_repository(tracked, places, start);
}

enum tracked_as tracked_find(const struct tracked *tracked, const char *path)
{
    const enum tracked_as *known = map_find(&tracked->paths, MAP_TEXT(path));
    return known ? *known : TRACKED_NOT;
}

void tracked_free(struct tracked *tracked)
{
    map_for_each(struct known_repository, known, &tracked->repositories)
        free(known->index_path);
    map_free(&tracked->repositories);
    map_free(&tracked->paths);
}
