#include "changes/keep/scope.h"

#include <limits.h>
#include <unistd.h>

#include "base/formats/glob.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/change.h"
#include "changes/git/libgit.h"
#include "changes/keep/ignore_files.h"

#define COMPILED "*.o|*.d|*.class|*.pyc|*.rlib|*.rmeta|*.gcda|*.gcno"

enum {
    OUTPUTS_MAX = 1000,
    ID_TEXT_SIZE = 65,
};

static bool has_mark_of_build_tool(const char *folder)
{
    static const char *const marks[] = { "CACHEDIR.TAG", "CMakeCache.txt", "build.ninja",
                                         ".rustc_info.json" };
    for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
        auto_free char *path = path_join(folder, marks[i]);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

enum in_git {
    GIT_DOES_NOT_SAY,
    GIT_IGNORES_ALL,
    GIT_TRACKS_SOME,
};

static bool is_newly_ignored(struct keep_scope *scope, const char *top, const char *folder)
{
    pthread_mutex_lock(&scope->mutex);
    bool is_new = ignore_files_newly_cover(&scope->ignore_files, top, folder);
    pthread_mutex_unlock(&scope->mutex);
    return is_new && access(folder, F_OK) == 0;
}

static void name_first_commit(const struct keep_scope *scope, const struct libgit *git,
                              git_repository *repository, char name[ID_TEXT_SIZE])
{
    git_reflog *log = NULL;
    /* To read a log that is not there would make one. */
    bool has_log = git->reference_has_log(repository, "HEAD") == 1 &&
                   git->reflog_read(&log, repository, "HEAD") == 0;
    size_t count = has_log ? git->reflog_entrycount(log) : 0;
    for (size_t i = 0; i < count; i++) {
        const git_reflog_entry *entry = git->reflog_entry_byindex(log, i);
        if (git->reflog_entry_committer(entry)->when.time < scope->began_ns / NS_PER_SECOND)
            break;
        const git_oid *earlier = git->reflog_entry_id_old(entry);
        if (!git->oid_is_zero(earlier))
            git->oid_tostr(name, ID_TEXT_SIZE, earlier);
    }
    git->reflog_free(log);
}

/* `git rm --cached` comes first, and perhaps a commit, and only then is the folder deleted. */
static bool was_tracked(const struct keep_scope *scope, const struct libgit *git,
                        git_repository *repository, const char *inside)
{
    if (!scope->began_ns)
        return false;
    char commit[ID_TEXT_SIZE] = "HEAD";
    name_first_commit(scope, git, repository, commit);
    auto_free char *name = xasprintf("%s:%s", commit, inside);
    git_object *tree = NULL;
    bool found = git->revparse_single(&tree, repository, name) == 0;
    git->object_free(tree);
    return found;
}

static enum in_git ask_git_about(struct keep_scope *scope, const char *folder)
{
    const struct libgit *git = libgit_load(NULL);
    auto_free char *parent = path_parent(folder);
    git_repository *repository = NULL;
    if (!git || git->repository_open_ext(&repository, parent, 0, NULL) < 0)
        return GIT_DOES_NOT_SAY;
    const char *top = git->repository_workdir(repository);
    const char *inside = top ? text_after(folder, top) : NULL;
    auto_free char *prefix = xasprintf("%s/", inside ? inside : "");
    git_index *index = NULL;
    int ignored = 0;
    enum in_git answer = GIT_DOES_NOT_SAY;
    if (inside && git->repository_index(&index, repository) == 0) {
        if (git->index_find_prefix(NULL, index, prefix) != GIT_ENOTFOUND ||
            (access(folder, F_OK) == 0 && was_tracked(scope, git, repository, inside)))
            answer = GIT_TRACKS_SOME;
        else if (git->ignore_path_is_ignored(&ignored, repository, prefix) == 0 && ignored &&
                 !is_newly_ignored(scope, top, folder))
            answer = GIT_IGNORES_ALL;
    }
    git->index_free(index);
    git->repository_free(repository);
    return answer;
}

/* A name alone does not say so: people keep sources in build/ and notes in tmp/. */
static bool holds_output(struct keep_scope *scope, const char *folder)
{
    return !TEXT_IN(path_name(folder), "tmp", "temp") &&
           (has_mark_of_build_tool(folder) || ask_git_about(scope, folder) == GIT_IGNORES_ALL);
}

static bool holds_nothing_tracked(struct keep_scope *scope, const char *folder)
{
    return ask_git_about(scope, folder) != GIT_TRACKS_SOME;
}

static bool is_made_at_will(struct keep_scope *scope, const char *folder,
                            bool (*look)(struct keep_scope *scope, const char *folder))
{
    pthread_mutex_lock(&scope->mutex);
    const bool *known = map_find(&scope->outputs, MAP_TEXT(folder));
    bool holds = known && *known;
    pthread_mutex_unlock(&scope->mutex);
    if (known)
        return holds;

    holds = look(scope, folder);
    pthread_mutex_lock(&scope->mutex);
    if (scope->outputs.count >= OUTPUTS_MAX)
        map_free(&scope->outputs);
    *(bool *)map_obtain(&scope->outputs, MAP_TEXT(folder), sizeof(bool)) = holds;
    pthread_mutex_unlock(&scope->mutex);
    return holds;
}

bool keep_scope_is_vendored(struct keep_scope *scope, const char *path)
{
    char folder[PATH_MAX];
    text_copy(folder, sizeof(folder), path);
    const char *inside = path_below(folder, scope->project);
    for (char *name = inside ? folder + (inside - folder) : NULL; name;) {
        char *end = strchr(name, '/');
        if (end)
            *end = '\0';
        if (TEXT_IN(name, "node_modules", "venv", "site-packages"))
            return !is_made_at_will(scope, folder, holds_nothing_tracked);
        if (end)
            *end++ = '/';
        name = end;
    }
    return false;
}

static bool is_output(struct keep_scope *scope, const char *path)
{
    const char *name = path_name(path);
    if (glob_any_matches(COMPILED, name, strlen(name)))
        return true;
    char folder[PATH_MAX];
    text_copy(folder, sizeof(folder), path);
    /* Upwards, to the first folder with such a name. */
    for (char *slash; (slash = strrchr(folder, '/')) && slash != folder;) {
        *slash = '\0';
        const struct place_row *above = places_find(scope->places, folder);
        if (!above || above->kind != PLACE_OUTPUT) {
            *slash = '/';
            break;
        }
    }
    return is_made_at_will(scope, folder, holds_output);
}

bool keep_scope_leaves_out(struct keep_scope *scope, const char *path)
{
    const unsigned left_out = PLACE_BIT(PLACE_SCRATCH) | PLACE_BIT(PLACE_SHARED_TEMP) |
                              PLACE_BIT(PLACE_AGENT_STATE) | PLACE_BIT(PLACE_HISTORY) |
                              PLACE_BIT(PLACE_OWN) | PLACE_BIT(PLACE_DISK);
    const struct place_row *row = places_find(scope->places, path);
    if (!row || path_below(scope->project, path))
        return false;
    if (row->kind == PLACE_SCRATCH && keep_scope_is_vendored(scope, path))
        return false;
    if (row->kind == PLACE_OUTPUT)
        return is_output(scope, path);
    return PLACE_BIT(row->kind) & left_out || path_below(path, "/proc") || path_below(path, "/sys");
}

void keep_scope_note_change(struct keep_scope *scope, const char *path)
{
    if (!path || !ignore_files_has_name(path))
        return;
    pthread_mutex_lock(&scope->mutex);
    ignore_files_note(&scope->ignore_files, path);
    pthread_mutex_unlock(&scope->mutex);
}

void keep_scope_free(struct keep_scope *scope)
{
    ignore_files_free(&scope->ignore_files);
    map_free(&scope->outputs);
}
