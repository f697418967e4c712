#include "changes/undo/repositories.h"

#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/classify.h"
#include "changes/files.h"
#include "changes/git/stashes.h"
#include "changes/git/whole.h"
#include "changes/keep/version.h"
#include "changes/undo/list.h"
#include "changes/undo/trace.h"

enum {
    GIT_FILE_SIZE_MAX = 256 << 20
};

/* The items of one repository. */
struct group {
    struct undo_items *all;
    /* With its slash. */
    const char *top;
    struct item_list items;
};

static const char *part_of(const struct group *group, const struct undo_item *item)
{
    return item_path(item) + strlen(group->top);
}

static struct undo_item *find_part(const struct group *group, const char *prefix, const char *part)
{
    auto_free char *path = xasprintf("%s%s%s", group->top, prefix, part);
    return item_find(group->all, path);
}

static bool is_ref(const struct undo_item *item)
{
    return classify_is_ref(item_path(item)) && !S_ISDIR(item->now.mode) &&
           !S_ISDIR(item->wanted.mode);
}

/* What says which commit is checked out, and what is under way. */
static bool is_checkout_state(const struct group *group, const struct undo_item *item)
{
    const char *part = part_of(group, item);
    return classify_is_repository_data(item_path(item)) && !text_starts(part, "objects") &&
           !text_starts(part, "refs/") && !text_starts(part, "logs/refs/") &&
           !text_starts(part, "lfs/") && !text_starts(part, "hooks/") &&
           !TEXT_IN(part, "packed-refs", "description", "shallow") && !text_ends(part, ".lock");
}

static void hold_back(struct undo_item *item)
{
    if (item_is_pending(item)) {
        item_leave_quietly(item);
        item->is_conflict = true;
    }
}

/* The branch that a HEAD names, or NULL. */
static char *read_branch(int dir_fd, const char *path)
{
    auto_buf struct buf text = { 0 };
    (void)files_read(dir_fd, path, S_IFREG, STAGE_PATH_MAX, &text);
    const char *branch = text_after(buf_text(&text), "ref: ");
    return branch ? xstrndup(branch, strcspn(branch, "\n")) : NULL;
}

static void keep_objects(const struct group *group, bool comes_back)
{
    array_for_each(at, &group->items) {
        struct undo_item *item = *at;
        const char *path = item_path(item);
        if ((classify_is_in_object_store(path) ||
             text_starts(part_of(group, item), "lfs/objects")) &&
            (item->is_left || !item->wanted.mode ||
             (!comes_back && classify_is_object_summary(path))))
            item_leave_quietly(item);
    }
}

/* Packing a ref changes files, but nothing that anybody could want back. */
static bool was_only_packed(const struct undo_item *ref)
{
    return ref->first && trace_same_ref(&ref->first->before, &ref->last->after);
}

static bool has_conflict(const struct undo_item *item)
{
    return item && item->is_conflict && item->reason;
}

static bool checkout_has_moved_on(const struct group *group, const char *branch)
{
    const struct timeline *timeline = group->all->timeline;
    struct undo_item *head = find_part(group, "", "HEAD");
    struct undo_item *ref = branch ? find_part(group, "", branch) : NULL;
    auto_free char *head_path = xasprintf("%sHEAD", group->top);
    struct entry now = { 0 };
    (void)version_inspect(timeline->root_fd, head_path, &now);
    if (item_is_pending(ref) && ref->last && !item_is_pending(head) && !ref->wanted.mode &&
        !digest_is_set(&ref->wanted.digest) && now.changed_ns > ref->last->after.changed_ns)
        item_leave(ref, "it has been checked out since");
    if (item_is_pending(head) && has_conflict(find_part(group, "logs/", "HEAD")))
        item_leave(head, "it has moved since");

    bool moved_on = has_conflict(ref);
    array_for_each(item, &group->items)
        moved_on |= has_conflict(*item) && is_checkout_state(group, *item) &&
                    !strstr(part_of(group, *item), "logs/") &&
                    TEXT_IN(path_name(item_path(*item)), "HEAD", "index", "tables.list");
    return moved_on;
}

static bool is_worth_naming(const struct group *group, const struct undo_item *item)
{
    const char *part = part_of(group, item);
    if (!classify_is_repository_data(item_path(item)))
        return true;
    if (text_is(part, "packed-refs"))
        return item->last && !item->last->after.mode;
    return is_ref(item) || text_is(part, "logs/refs/stash") ||
           (!strstr(part, "logs/") && TEXT_IN(path_name(part), "HEAD", "index", "tables.list"));
}

static void want_text(struct undo_items *all, struct undo_item *item, const char *text, size_t size)
{
    auto_free char *name = xasprintf("%p", (void *)item);
    int dir_fd = all->timeline->store.dir_fd;
    free(item->contents.path);
    item->contents = (struct contents){ dir_fd, items_scratch_path(all, name) };
    item->wanted =
        (struct entry){ item->now.mode ? item->now.mode : S_IFREG | 0644, .size = (int64_t)size };
    item->keeps_time = false;
    struct error err;
    if (file_replace(dir_fd, item->contents.path, text, size, 0600, &err) < 0)
        item_leave(item, "%s", err.text);
}

static void pass_over(struct undo_item *item)
{
    item_leave_quietly(item);
    if (item)
        item->is_conflict = false;
}

/* Puts those that the session dropped in among the user's newer ones. False if it did more. */
static bool bring_back_stashes(const struct group *group, struct undo_item *log)
{
    auto_buf struct buf old = { 0 };
    auto_buf struct buf now = { 0 };
    auto_buf struct buf merged = { 0 };
    if (!log->contents.path ||
        files_read(log->contents.dir_fd, log->contents.path, S_IFREG, GIT_FILE_SIZE_MAX, &old) <
            0 ||
        files_read(group->all->timeline->root_fd, item_path(log) + 1, S_IFREG, GIT_FILE_SIZE_MAX,
                   &now) < 0)
        return false;
    int64_t dropped = log->wanted.size - log->last->after.size;
    int64_t missing = stashes_merge(buf_text(&old), buf_text(&now), &merged);
    if (dropped <= 0 || (missing && missing != dropped))
        return false;
    pass_over(log);
    log->is_left = !missing;
    if (missing)
        want_text(group->all, log, merged.data, merged.len);
    return true;
}

static void leave_together(const struct group *group)
{
    array_for_each(item, &group->items) {
        if (is_ref(*item) && (*item)->is_conflict && was_only_packed(*item))
            item_leave_quietly(*item);
    }
    auto_free char *head = xasprintf("%sHEAD", group->top + 1);
    auto_free char *branch = read_branch(group->all->timeline->root_fd, head);
    bool moved_on = checkout_has_moved_on(group, branch);
    struct undo_item *tip = moved_on && branch ? find_part(group, "", branch) : NULL;
    if (tip && !was_only_packed(tip))
        item_leave(tip, "it is checked out, and the index or HEAD has changed since");
    hold_back(tip);
    /* The stashes are the lines of their log. */
    struct undo_item *stashes = find_part(group, "logs/", "refs/stash");
    if (has_conflict(stashes) && bring_back_stashes(group, stashes))
        pass_over(find_part(group, "", "refs/stash"));
    else if (has_conflict(stashes))
        hold_back(find_part(group, "", "refs/stash"));
    array_for_each(item, &group->items) {
        if (moved_on && is_checkout_state(group, *item) && !S_ISDIR((*item)->wanted.mode))
            hold_back(*item);
        if (is_ref(*item) && (*item)->is_conflict)
            hold_back(find_part(group, "logs/", part_of(group, *item)));
    }
    array_for_each(item, &group->items) {
        if ((*item)->is_left && !is_worth_naming(group, *item))
            item_leave_quietly(*item);
    }
}

/* A line that starts with ^ belongs to the ref before it. */
static void unpack(const struct group *group, const struct strv *refs)
{
    auto_free char *path = xasprintf("%spacked-refs", group->top);
    auto_buf struct buf old = { 0 };
    auto_buf struct buf new = { 0 };
    struct undo_item *packed = item_obtain(group->all, path);
    if (files_read(group->all->timeline->root_fd, path + 1, S_IFREG, GIT_FILE_SIZE_MAX, &old) < 0)
        return;
    bool goes = false;
    for (char *rest = old.data, *line; (line = strsep(&rest, "\n")) && *line;) {
        const char *name = strchr(line, ' ');
        goes = *line == '^' ? goes : name && strv_contains(refs, name + 1);
        if (!goes)
            buf_printf(&new, "%s\n", line);
    }
    item_leave_quietly(packed);
    packed->is_left = packed->is_conflict = false;
    want_text(group->all, packed, buf_text(&new), new.len);
}

/* packed-refs goes back as a file only with all of its refs. Otherwise it stays, and each ref that
 * was not loose gets its value some other way. */
static void settle_packed_refs(const struct group *group)
{
    struct undo_item *packed = find_part(group, "", "packed-refs");
    array_for_each(item, &group->items) {
        if (packed && packed->now.mode && is_ref(*item) && (*item)->is_conflict)
            hold_back(packed);
    }
    if (item_is_pending(packed))
        return;

    auto_strv struct strv unwanted = { 0 };
    array_for_each(at, &group->items) {
        struct undo_item *ref = *at;
        if (!ref->is_left && is_ref(ref) && trace_same_ref(&ref->now, &ref->wanted))
            item_leave_quietly(ref);
        if (ref->is_left || !is_ref(ref) || ref->wanted.mode)
            continue;
        char *path = (char *)item_path(ref);
        struct digest id =
            refs_packed_id(group->all->timeline->root_fd, &(struct change){ 0, path, path + 1 });
        if (digest_equal(&id, &ref->wanted.digest))
            continue;
        auto_free char *text = trace_ref_text(&ref->wanted.digest);
        if (digest_is_set(&ref->wanted.digest))
            want_text(group->all, ref, text, strlen(text));
        else
            strv_add(&unwanted, part_of(group, ref));
    }
    if (unwanted.count)
        unpack(group, &unwanted);
}

static struct undo_item *find_top(const struct group *group)
{
    auto_free char *path = xstrndup(group->top, strlen(group->top) - 1);
    return item_find(group->all, path);
}

static void adjust(const struct group *group)
{
    struct undo_item *top = find_top(group);
    if (top && item_removes_directory(top) && !top->is_left)
        return;
    /* The session made it, and it has been used since. Half of it is no use to anybody. */
    if (top && item_removes_directory(top) && top->is_conflict) {
        array_for_each(item, &group->items)
            item_leave_quietly(*item);
        item_leave_quietly(top);
        top->is_left = false;
        item_leave(top, "this repository has been used since");
        return;
    }
    keep_objects(group, top && !top->now.mode);
    leave_together(group);
    settle_packed_refs(group);
}

static void for_each_group(struct undo_items *items, void (*visit)(const struct group *group))
{
    auto_map struct map groups = { 0 };
    map_for_each(struct undo_item, item, &items->items) {
        size_t length = classify_repository(item_path(item));
        if (!length)
            continue;
        struct group *group = map_obtain(&groups, item_path(item), length, sizeof(*group));
        group->all = items;
        group->top = map_key(group);
        array_add(&group->items, item);
    }
    map_for_each(struct group, group, &groups) {
        visit(group);
        array_free(&group->items);
    }
}

void repositories_adjust(struct undo_items *items)
{
    for_each_group(items, adjust);
}

/* libgit2 reads objects only where git would keep them, so those that come back get links there. */
static void lay_out_objects(struct undo_items *items, struct layers *layers,
                            const struct changes *list)
{
    int dir_fd = items->timeline->store.dir_fd;
    changes_for_each(change, list) {
        if (!change->source || !classify_is_in_object_store(change->name))
            continue;
        auto_free char *number = xasprintf("%u", change->layer);
        auto_free char *top = items_scratch_path(items, number);
        auto_free char *link = path_join(top, change->path);
        auto_free char *parent = path_parent(link);
        auto_free char *target =
            xasprintf("/proc/self/fd/%d/%s", change->source_fd, change->source);
        struct layer *layer = &layers->items[change->layer];
        if (dir_make_all(dir_fd, parent, 0700, NULL) == 0 && symlinkat(target, dir_fd, link) == 0 &&
            layer->files_fd < 0)
            layer->files_fd = files_open_directory(dir_fd, top);
    }
}

/* Refs depend on each other in too many ways to take back only some once one is broken. */
static void leave_all_refs(const struct undo_items *items, const struct layers *layers,
                           const struct repository *repository)
{
    changes_for_each(change, repository->list) {
        if (repository_part(repository, change) && change->flags & CHANGE_REPOSITORY &&
            !classify_is_in_object_store(change->name) && !S_ISDIR(change->after.mode))
            hold_back(list_item(items, layers, change));
    }
}

static void check(struct undo_items *items, const struct layers *layers,
                  const struct repository *repository)
{
    bool is_broken = false;
    whole_check(repository);
    changes_for_each(change, repository->list) {
        const char *part = repository_part(repository, change);
        if (!part || !(change->flags & CHANGE_CONFLICT))
            continue;
        if (strstr(part, "logs/") && !classify_is_stash_log(change->name)) {
            hold_back(list_item(items, layers, change));
            continue;
        }
        item_leave(list_item(items, layers, change),
                   "git has since pruned what it needs, or has a ref in its way");
        is_broken = true;
    }
    if (is_broken)
        leave_all_refs(items, layers, repository);
}

void repositories_check(struct undo_items *items)
{
    auto_with(layers_close) struct layers layers = { 0 };
    auto_changes struct changes list = { 0 };
    auto_strv struct strv done = { 0 };
    list_build(items, &layers, &list);
    struct repository repository = { .list = &list };
    for (bool is_laid_out = false; repository_next(&repository, &layers, &done);) {
        /* One that comes back whole brings its objects. */
        const struct change *objects = repository_change(&repository, "objects");
        bool is_whole = objects && !objects->before.mode;
        map_for_each(struct undo_item, item, &items->items)
            is_whole = is_whole && !(item->reason && classify_repository(item_path(item)));
        if (is_whole)
            continue;
        if (!is_laid_out)
            lay_out_objects(items, &layers, &list);
        is_laid_out = true;
        check(items, &layers, &repository);
    }
}
