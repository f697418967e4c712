#include "changes/undo/timeline.h"

#include <fcntl.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/classify.h"
#include "changes/files.h"
#include "changes/keep/version.h"

enum {
    /* A session with open changes touches its log more often than this. */
    SIGN_OF_LIFE_NS = 300 * 1000 * 1000
};

/* The project may have moved since, unless it was the session that moved it. */
static const char *find_project(const struct kept_session *session, const struct kept_log *log)
{
    array_for_each(change, &log->changes) {
        if (text_is(change->path, ".") && !change->is_unchanged && !change->after.mode)
            return log->project;
    }
    return session->project ? session->project : log->project;
}

/* The session is running, or was killed together with its guardian. */
static void guess_end(const struct timeline *timeline, struct kept_change *change)
{
    struct entry now;
    if (version_inspect(timeline->root_fd, change->path, &now) < 0)
        return;
    change->is_unchanged = version_is_still(&change->before, change->how == KEPT_COPY, &now);
    change->is_open =
        entry_has_contents(&now) && now.changed_ns - SIGN_OF_LIFE_NS > timeline->active_ns;
    change->after = now;
}

static void index_change(struct timeline *timeline, struct kept_change *change)
{
    char *path = path_clean(path_join(timeline->project, change->path));
    free(change->path);
    change->path = path;
    if (change->is_open)
        guess_end(timeline, change);
    if (change->moves_with && timeline->log.changes.items[change->moves_with - 1].is_unchanged)
        change->is_unchanged = true;
    /* Nothing could listen at a socket that came back. */
    if (S_ISSOCK(change->before.mode))
        change->before = (struct entry){ 0 };
    struct path_changes *list = map_obtain(&timeline->paths, MAP_TEXT(path), sizeof(*list));
    array_add(list, change);
}

int timeline_open(const struct kept_session *session, struct timeline **out, struct error *err)
{
    auto_timeline struct timeline *timeline = xmalloc(sizeof(*timeline));
    *timeline = (struct timeline){
        .session = xstrdup(session->id),
        .active_ns = session->is_running ? INT64_MAX : session->active_ns,
        .store = { -1, -1, -1 },
        .root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC),
    };
    int result = kept_store_open(session->id, &timeline->store, &timeline->log, err);
    if (result < 0)
        return result;
    timeline->project = xstrdup(find_project(session, &timeline->log));
    array_for_each(change, &timeline->log.changes)
        index_change(timeline, change);
    *out = take_ptr(&timeline);
    return 0;
}

void timeline_free(struct timeline *timeline)
{
    if (!timeline)
        return;
    map_for_each(struct path_changes, list, &timeline->paths)
        array_free(list);
    map_free(&timeline->paths);
    kept_log_free(&timeline->log);
    kept_store_close(&timeline->store, -1);
    close_fd(&timeline->root_fd);
    free(timeline->session);
    free(timeline->project);
    free(timeline);
}

const char *timeline_name(const struct timeline *timeline, const char *path)
{
    const char *inside = path_below(path, timeline->project);
    return inside && *inside ? inside : path;
}

void timeline_list_step(const struct timeline *timeline, uint32_t step, struct changes *out)
{
    auto_map struct map places = { 0 };
    array_for_each(kept, &timeline->log.changes) {
        if (kept->step != step || kept->is_unchanged || kept->is_incidental)
            continue;
        size_t *place = map_obtain(&places, MAP_TEXT(kept->path), sizeof(*place));
        if (!*place) {
            changes_add(out, 0, timeline_name(timeline, kept->path))->before = kept->before;
            *place = out->count;
        }
        out->items[*place - 1].after = kept->after;
    }
    changes_for_each(change, out) {
        bool is_git = classify_is_repository_data(change->name) ||
                      (classify_git_directory(change->name) &&
                       !entry_has_contents(&change->before) && !entry_has_contents(&change->after));
        if (!version_is_unwritten(&change->before, &change->after) ||
            (change->after.mode && !entry_is_untouched(&change->before, &change->after)))
            change->flags = CHANGE_SELECTED | (is_git ? CHANGE_REPOSITORY : 0);
    }
    changes_keep(out, CHANGE_SELECTED);
    changes_sort(out);
}

static bool has_copy(const struct timeline *timeline, const struct kept_change *change)
{
    struct entry copy;
    /* A power cut can leave a copy empty. */
    return (change->how == KEPT_COPY || change->how == KEPT_LINK) &&
           files_inspect(timeline->store.files_fd, kept_name(change->where).text, &copy) == 0 &&
           !((copy.mode ^ change->before.mode) & S_IFMT) &&
           (change->how == KEPT_LINK || copy.size || !change->before.size);
}

/* The change through which moved contents reached their next place. */
static const struct kept_change *arrival_of(const struct timeline *timeline,
                                            const struct kept_change *move)
{
    return move->where ? &timeline->log.changes.items[move->where - 1] : move;
}

/* The next change to that place which kept them, or moved them on. */
static const struct kept_change *change_after(const struct timeline *timeline,
                                              const struct kept_change *arrival,
                                              const struct kept_change *move)
{
    const struct path_changes *list = map_find(&timeline->paths, MAP_TEXT(arrival->path));
    array_for_each(next, list) {
        if (*next > arrival && *next > move &&
            (!(*next)->is_unchanged || has_copy(timeline, *next)))
            return *next;
    }
    return NULL;
}

static bool has_same_contents(const struct entry *a, const struct entry *b)
{
    struct entry with_its_mode = *b;
    with_its_mode.mode = (b->mode & S_IFMT) | (a->mode & ALLPERMS);
    return version_is_same(a, &with_its_mode);
}

static bool still_holds(const struct timeline *timeline, const struct kept_change *move,
                        bool even_edited)
{
    const struct kept_change *arrival = arrival_of(timeline, move);
    struct entry now, moved = move->before;
    if (version_inspect(timeline->root_fd, arrival->path, &now) < 0 ||
        (now.mode ^ moved.mode) & S_IFMT)
        return false;
    if (even_edited || (now.inode == moved.inode && has_same_contents(&moved, &now)))
        return true;
    if (moved.size == arrival->after.size && digest_is_set(&arrival->after.digest)) {
        moved.digest = arrival->after.digest;
        version_digest(timeline->root_fd, arrival->path + 1, arrival->path, &now);
    }
    return has_same_contents(&moved, &now);
}

bool timeline_find_contents(const struct timeline *timeline, const struct kept_change *change,
                            bool even_edited, struct contents *out)
{
    auto_array struct {
        ARRAY_OF(const struct kept_change *);
    } moves = { 0 };
    const struct kept_change *at = change;
    while (at && at->how == KEPT_MOVED) {
        array_add(&moves, at);
        const struct kept_change *next = change_after(timeline, arrival_of(timeline, at), at);
        /* Its time can be set without a change being noted. */
        bool is_same_file = next && next->before.size == at->before.size &&
                            (next->before.inode == at->before.inode ||
                             next->before.modified_ns == at->before.modified_ns);
        at = is_same_file || (next && even_edited) ? next : NULL;
    }
    if (at && has_copy(timeline, at)) {
        *out = (struct contents){ timeline->store.files_fd, xstrdup(kept_name(at->where).text) };
        return true;
    }
    /* The later moves may have been undone. */
    for (size_t i = moves.count; i-- > 0;) {
        const char *holder = arrival_of(timeline, moves.items[i])->path;
        if (still_holds(timeline, moves.items[i], even_edited)) {
            *out = (struct contents){ timeline->root_fd, xstrdup(holder + 1), holder };
            return true;
        }
    }
    return false;
}

void timeline_digest_before(const struct timeline *timeline, struct kept_change *change)
{
    struct contents contents;
    if (!entry_has_contents(&change->before) || digest_is_set(&change->before.digest) ||
        !timeline_find_contents(timeline, change, false, &contents))
        return;
    version_digest(contents.dir_fd, contents.path, change->path, &change->before);
    free(contents.path);
}
