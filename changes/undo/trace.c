#include "changes/undo/trace.h"

#include <sodium.h>

#include "base/path.h"
#include "changes/classify.h"
#include "changes/keep/version.h"
#include "changes/undo/in_use.h"
#include "changes/undo/remade.h"

enum {
    SHA1_SIZE = 20
};

char *trace_ref_text(const struct digest *id)
{
    char hex[DIGEST_HEX_SIZE];
    bool is_sha1 = sodium_is_zero(id->bytes + SHA1_SIZE, DIGEST_SIZE - SHA1_SIZE);
    sodium_bin2hex(hex, sizeof(hex), id->bytes, is_sha1 ? SHA1_SIZE : DIGEST_SIZE);
    return xasprintf("%s\n", hex);
}

static struct digest value_of(const struct entry *ref)
{
    if (ref->mode || !digest_is_set(&ref->digest))
        return ref->digest;
    auto_free char *text = trace_ref_text(&ref->digest);
    return digest_of(text, strlen(text));
}

bool trace_same_ref(const struct entry *a, const struct entry *b)
{
    struct digest left = value_of(a), right = value_of(b);
    if ((a->mode && !digest_is_set(&left)) || (b->mode && !digest_is_set(&right)))
        return version_is_same(a, b);
    return digest_equal(&left, &right);
}

struct trail {
    const struct timeline *timeline;
    const char *path;
    bool is_ref;
    struct path_changes changes;
};

static void trail_free(struct trail *trail)
{
    array_free(&trail->changes);
}

static void trail_open(struct trail *trail, const struct timeline *timeline, const char *path,
                       uint32_t first_step, uint32_t last_step)
{
    *trail = (struct trail){ timeline, path, classify_is_ref(path) };
    const struct path_changes *all = map_find(&timeline->paths, MAP_TEXT(path));
    for (size_t i = 0; all && i < all->count; i++) {
        struct kept_change *change = all->items[i];
        if (!change->is_unchanged && change->step >= first_step && change->step <= last_step)
            array_add(&trail->changes, change);
    }
}

static bool is_as_before(const struct trail *trail, struct kept_change *change,
                         const struct entry *version)
{
    /* Reading is spared where the sizes tell. */
    if (trail->is_ref || change->before.size == version->size || classify_is_git_index(trail->path))
        timeline_digest_before(trail->timeline, change);
    return trail->is_ref ? trace_same_ref(&change->before, version)
                         : version_is_same(&change->before, version);
}

static bool is_as_after(const struct trail *trail, size_t index, const struct entry *version)
{
    const struct kept_change *change = trail->changes.items[index];
    struct kept_change *next =
        index + 1 < trail->changes.count ? trail->changes.items[index + 1] : NULL;
    if (change->is_open)
        return false;
    /* What the next change kept may say more about it than the log does. */
    if (next && !digest_is_set(&change->after.digest) && change->after.mode &&
        version_is_unwritten(&change->after, &next->before))
        return is_as_before(trail, next, version);
    if (!trail->is_ref)
        return version_is_same(&change->after, version);
    /* packed-refs may have gone a moment after the loose file. */
    return trace_same_ref(&change->after, version) ||
           (!change->after.mode && !version->mode && !digest_is_set(&version->digest));
}

/* Steps that have been undone already are passed over. Returns how many changes are left where the
 * trail breaks, and in `undone` the oldest that could be taken back. */
static size_t follow(const struct trail *trail, const struct entry *now,
                     const struct kept_change **undone)
{
    const struct entry *version = now;
    *undone = NULL;
    for (size_t left = trail->changes.count;
         !is_as_before(trail, trail->changes.items[0], version);) {
        size_t index = left;
        while (index > 0 && !is_as_after(trail, index - 1, version))
            index--;
        if (!index)
            return left;
        struct kept_change *change = trail->changes.items[left = index - 1];
        timeline_digest_before(trail->timeline, change);
        version = &change->before;
        *undone = change;
        if (!left)
            break;
    }
    return 0;
}

bool trace_is_unbroken(const struct timeline *timeline, const char *path, const struct entry *now)
{
    auto_with(trail_free) struct trail trail;
    const struct kept_change *undone;
    trail_open(&trail, timeline, path, 0, UINT32_MAX);
    return trail.changes.count && !follow(&trail, now, &undone);
}

static void explain_break(const struct trail *trail, struct undo_item *item,
                          const struct kept_change *undone)
{
    const struct path_changes *all = map_find(&trail->timeline->paths, MAP_TEXT(trail->path));
    const struct kept_change *newest = NULL;
    array_for_each(change, all)
        if (*change > item->last && !(*change)->is_unchanged &&
            version_is_same(&(*change)->after, &item->now))
            newest = *change;
    if (newest)
        item_leave(item, "step %u changed it too: undo that first", newest->step);
    else if (undone)
        item_leave(item, "someone else changed it before step %u", undone->step);
    else
        item_leave(item,
                   item->now.mode ? "it has been changed since" : "it has been deleted since");
}

/* If the path ever had other contents, what was built from those must come to look old. */
static bool had_other_contents(const struct trail *trail)
{
    const struct entry *old = &trail->changes.items[0]->before;
    array_for_each(change, &trail->changes) {
        const struct entry *new = &(*change)->after;
        if (new->mode && (new->size != old->size || new->modified_ns != old->modified_ns ||
                          new->inode != old->inode))
            return true;
    }
    return false;
}

/* An earlier step left it too large to read, or among too many, so only its time tells it. */
static bool is_known_by_time(const struct trail *trail)
{
    const struct path_changes *all = map_find(&trail->timeline->paths, MAP_TEXT(trail->path));
    const struct kept_change *first = trail->changes.items[0], *earlier = NULL;
    array_for_each(change, all)
        earlier = *change < first && !(*change)->is_unchanged ? *change : earlier;
    return first->before.size > VERSION_DIGEST_SIZE_MAX ||
           (earlier && entry_has_contents(&earlier->after) &&
            !digest_is_set(&earlier->after.digest));
}

static void find_contents(const struct trail *trail, struct undo_item *item, bool force)
{
    const struct timeline *timeline = trail->timeline;
    const struct kept_change *first = item->first;
    item->keeps_time = S_ISDIR(item->wanted.mode)
                           ? !item->now.mode
                           : is_known_by_time(trail) || !had_other_contents(trail);
    if (S_ISDIR(item->wanted.mode) && first->how == KEPT_COPY)
        timeline_find_contents(timeline, first, false, &item->contents);
    else if (S_ISDIR(item->wanted.mode) && digest_is_set(&item->wanted.digest) && item->now.mode)
        item_leave(item, "its earlier access list was not kept");
    if (!entry_has_contents(&item->wanted) ||
        timeline_find_contents(timeline, first, false, &item->contents) ||
        (force && timeline_find_contents(timeline, first, true, &item->contents)))
        return;
    if (first->how == KEPT_MOVED && first->where)
        item_leave(item, "it was moved to %s, which has been changed since",
                   timeline_name(timeline, timeline->log.changes.items[first->where - 1].path));
    else
        item_leave(item, "its earlier contents were not kept");
}

static void trace_path(struct undo_items *items, const struct undo_request *request,
                       const char *path)
{
    const struct timeline *timeline = items->timeline;
    auto_with(trail_free) struct trail trail;
    trail_open(&trail, timeline, path, request->first_step, request->last_step);
    if (!trail.changes.count)
        return;
    struct undo_item *item = item_obtain(items, path);
    struct kept_change *first = trail.changes.items[0];
    item->first = first;
    item->last = trail.changes.items[trail.changes.count - 1];
    if (!first->is_incidental && !classify_is_git_object(path))
        version_digest(timeline->root_fd, path + 1, path, &item->now);

    const struct kept_change *undone = NULL;
    bool is_back = is_as_before(&trail, first, &item->now);
    item->wanted = first->before;
    /* A ref with its old value may still be in another file than it was. */
    if (is_back && (!trail.is_ref || !item->now.mode == !item->wanted.mode)) {
        item_leave_quietly(item);
        return;
    }
    if (!request->force && follow(&trail, &item->now, &undone))
        explain_break(&trail, item, undone);
    find_contents(&trail, item, request->force || first->is_incidental);
    if (item->is_left && (first->is_incidental || (!first->before.mode && !item->now.mode &&
                                                   !digest_is_set(&first->before.digest) &&
                                                   !digest_is_set(&item->now.digest))))
        item_leave_quietly(item);
}

static bool is_named(const struct undo_request *request, const char *path)
{
    for (size_t i = 0; path && i < request->paths->count; i++) {
        const char *named = request->paths->items[i];
        /* Git's own data goes back as a whole. */
        size_t repository = classify_is_repository_data(named) ? classify_repository(named) : 0;
        if (path_below(path, named) || in_use_goes_with(path, named) ||
            in_use_goes_with(named, path) ||
            (repository && classify_is_repository_data(path) &&
             strncmp(path, named, repository) == 0))
            return true;
    }
    return false;
}

static bool is_in_new_folder(const struct undo_items *items, const char *path)
{
    const struct undo_item *item = item_find_above(items, path);
    while (item && S_ISDIR(item->wanted.mode))
        item = item_find_above(items, item_path(item));
    return item;
}

/* What is not kept is first heard of when its folder moves, so it seems to have been there all
 * along. It cannot be older than that folder. */
static void drop_new_incidentals(struct undo_items *items)
{
    map_for_each(struct undo_item, item, &items->items) {
        if (item->first->is_incidental && item->wanted.mode &&
            is_in_new_folder(items, item_path(item))) {
            item_leave_quietly(item);
            item->wanted = (struct entry){ 0 };
        }
    }
}

/* A file that was moved to a named path goes back to where it came from, however it got there. */
static void find_origins(const struct timeline *timeline, const struct undo_request *request,
                         struct map *origins)
{
    for (size_t i = timeline->log.changes.count; i-- > 0;) {
        const struct kept_change *move = &timeline->log.changes.items[i];
        if (move->how != KEPT_MOVED || !move->where || move->is_unchanged)
            continue;
        const char *arrival = timeline->log.changes.items[move->where - 1].path;
        if (is_named(request, arrival) || map_find(origins, MAP_TEXT(arrival)))
            map_obtain(origins, MAP_TEXT(move->path), sizeof(bool));
    }
}

void trace_paths(struct undo_items *items, const struct undo_request *request)
{
    map_for_each(struct path_changes, changes, &items->timeline->paths)
        trace_path(items, request, map_key(changes));
    drop_new_incidentals(items);
    remade_leave(items);
    if (!request->paths || !request->paths->count)
        return;
    auto_map struct map origins = { 0 };
    find_origins(items->timeline, request, &origins);
    map_for_each(struct undo_item, item, &items->items) {
        bool was_renamed = !item->now.mode && !item->contents.holder &&
                           map_find(&origins, MAP_TEXT(item_path(item)));
        if (!is_named(request, item_path(item)) && !is_named(request, item->contents.holder) &&
            !was_renamed) {
            free(item->contents.path);
            free(item->reason);
            map_remove(&items->items, item);
        }
    }
}
