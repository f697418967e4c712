#include "changes/keep/scope.h"

#include <limits.h>
#include <unistd.h>

#include "base/formats/glob.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/git/ignoring.h"
#include "changes/keep/ignore_files.h"

#define COMPILED "*.o|*.d|*.class|*.pyc|*.rlib|*.rmeta|*.gcda|*.gcno"

enum {
    OUTPUTS_MAX = 1000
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

static bool was_ignored_all_along(struct keep_scope *scope, const char *folder)
{
    auto_with(git_ignoring_free) struct git_ignoring ignoring = { 0 };
    if (!git_ignores(folder, &ignoring))
        return false;
    pthread_mutex_lock(&scope->mutex);
    bool is_new = scope->began_ns && ignore_files_newly_cover(&scope->ignore_files, scope->began_ns,
                                                              folder, &ignoring);
    pthread_mutex_unlock(&scope->mutex);
    return !is_new || access(folder, F_OK) < 0;
}

static bool is_tracked(struct keep_scope *scope, const char *path)
{
    pthread_mutex_lock(&scope->mutex);
    enum tracked_as as = tracked_find(&scope->tracked, path);
    pthread_mutex_unlock(&scope->mutex);
    return as != TRACKED_NOT;
}

static bool holds_no_tracked_work(struct keep_scope *scope, const char *folder)
{
    pthread_mutex_lock(&scope->mutex);
    if (!scope->overlooks_tracking)
        tracked_read_around(&scope->tracked, scope->places, folder);
    enum tracked_as as = tracked_find(&scope->tracked, folder);
    pthread_mutex_unlock(&scope->mutex);
    return as != TRACKED_WORK;
}

/* A name alone does not say so: people keep sources in build/ and notes in tmp/. */
static bool holds_output(struct keep_scope *scope, const char *folder)
{
    return holds_no_tracked_work(scope, folder) && !TEXT_IN(path_name(folder), "tmp", "temp") &&
           (has_mark_of_build_tool(folder) || was_ignored_all_along(scope, folder));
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

bool keep_scope_is_tracked(struct keep_scope *scope, const char *path)
{
    char folder[PATH_MAX];
    text_copy(folder, sizeof(folder), path);
    const char *inside = path_below(folder, scope->project);
    for (char *name = inside ? folder + (inside - folder) : NULL; name;) {
        char *end = strchr(name, '/');
        if (end)
            *end = '\0';
        const struct place_row *row = places_find(scope->places, folder);
        /* These two are in every folder of sources, and only ever hold a compiler's work. */
        if (row && row->kind == PLACE_SCRATCH)
            return !TEXT_IN(name, "__pycache__", "CMakeFiles") &&
                   (!is_made_at_will(scope, folder, holds_no_tracked_work) ||
                    is_tracked(scope, path));
        if (end)
            *end++ = '/';
        name = end;
    }
    return false;
}

static bool is_output(struct keep_scope *scope, const char *path)
{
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
    const char *name = path_name(path);
    return (is_made_at_will(scope, folder, holds_output) ||
            glob_any_matches(COMPILED, name, strlen(name))) &&
           !is_tracked(scope, path);
}

bool keep_scope_leaves_out(struct keep_scope *scope, const char *path)
{
    const unsigned left_out = PLACE_BIT(PLACE_SCRATCH) | PLACE_BIT(PLACE_SHARED_TEMP) |
                              PLACE_BIT(PLACE_AGENT_STATE) | PLACE_BIT(PLACE_HISTORY) |
                              PLACE_BIT(PLACE_OWN) | PLACE_BIT(PLACE_DISK);
    const struct place_row *row = places_find(scope->places, path);
    if (!row || path_below(scope->project, path))
        return false;
    if (row->kind == PLACE_SCRATCH && keep_scope_is_tracked(scope, path))
        return false;
    if (row->kind == PLACE_OUTPUT)
        return is_output(scope, path);
    return PLACE_BIT(row->kind) & left_out || path_below(path, "/proc") || path_below(path, "/sys");
}

void keep_scope_note_change(struct keep_scope *scope, const char *path)
{
    if (!path)
        return;
    pthread_mutex_lock(&scope->mutex);
    tracked_read_before(&scope->tracked, scope->places, path);
    if (ignore_files_has_name(path))
        ignore_files_note(&scope->ignore_files, path);
    pthread_mutex_unlock(&scope->mutex);
}

void keep_scope_free(struct keep_scope *scope)
{
    ignore_files_free(&scope->ignore_files);
    tracked_free(&scope->tracked);
    map_free(&scope->outputs);
}
