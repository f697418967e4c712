#include "changes/stage/scan.h"

#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/system/dirs.h"
#include "changes/classify.h"
#include "changes/files.h"
#include "changes/git/index.h"
#include "changes/keep/scope.h"
#include "changes/stage/baseline.h"
#include "changes/stage/overlay.h"
#include "changes/stage/repositories.h"
#include "changes/stage/touched.h"

enum {
    /* Each level holds two descriptors. */
    DEPTH_MAX = 256,
    CHANGES_MAX = 2000000,
    SET_ID_BITS = S_ISUID | S_ISGID,
};

struct scan {
    enum stage_engine engine;
    int64_t began_ns;
    const struct held_index *held;
    const struct layer *layer;
    unsigned layer_number;
    struct changes baseline;
    /* With settled entries for what was touched but is equal. */
    struct changes found;
    /* Copied up, but gone from a real directory that has changed: see judge_missing. */
    struct changes missing;
    /* With this list there is no need to guess. */
    bool knows_touched;
    struct map touched;
    struct buf path;
    struct error *err;
};

/* One directory on both sides. A descriptor is negative where that side has none. */
struct directory {
    int staged_fd;
    int real_fd;
    /* What is not staged here is deleted. */
    bool opaque;
    /* The real directory's entries have changed under the run. */
    bool has_changed;
    /* It, or one above, may have been moved here, with files that look old. */
    bool moved;
    unsigned depth;
};

static int scan_directory(struct scan *scan, const struct directory *directory);

static int fail(struct scan *scan, int code)
{
    return error_set(scan->err, code, "cannot compare %s", buf_text(&scan->path));
}

static bool is_recent(const struct scan *scan, int64_t time_ns)
{
    /* Some filesystems count in steps of up to two seconds. */
    int64_t slack_ns = time_ns % NS_PER_SECOND ? 0 : 2 * (int64_t)NS_PER_SECOND;
    return time_ns >= scan->began_ns - slack_ns;
}

static bool may_be_newly_made(const struct scan *scan, int dir_fd, const char *name)
{
    int64_t born_ns = files_birth_time(dir_fd, name);
    return born_ns < 0 || is_recent(scan, born_ns);
}

/* Adding and removing entries sets both times; a rename or a chmod sets only one. */
static bool may_have_moved(const struct scan *scan, const struct entry *dir)
{
    return is_recent(scan, dir->changed_ns) && dir->changed_ns != dir->modified_ns;
}

static bool user_changed(const struct scan *scan, const struct directory *directory,
                         const char *name, const struct change *change, const struct change *known)
{
    const struct entry *real = &change->before;
    if (known)
        return known->flags & CHANGE_CONFLICT || !entry_is_untouched(&known->before, real);
    if (!real->mode || scan->engine == STAGE_AUTO)
        return false;
    if (scan->engine == STAGE_COPY || directory->moved)
        return true;
    if (!is_recent(scan, real->changed_ns))
        return false;
    /* A directory that goes is not in conflict merely for what happened inside it. */
    return !S_ISDIR(real->mode) || S_ISDIR(change->after.mode) || may_have_moved(scan, real) ||
           may_be_newly_made(scan, directory->real_fd, name);
}

/* 1 if equal, 0 if not, or a negative errno. */
static int same_contents(const struct directory *directory, const char *name,
                         const struct change *change)
{
    const struct entry *real = &change->before, *staged = &change->after;
    if (!entry_has_contents(real))
        return 1;
    if (real->size != staged->size || real->size > STAGE_FILE_SIZE_MAX)
        return 0;
    struct digest a, b;
    int result = files_digest(directory->real_fd, name, real->mode, &a);
    if (result == 0)
        result = files_digest(directory->staged_fd, name, staged->mode, &b);
    return result < 0 ? result : digest_equal(&a, &b);
}

static mode_t without_set_id(const struct change *change)
{
    /* On a directory the bits only choose the group of new files, and are the user's to keep. */
    mode_t kept = change_is_directory_mode(change) ? change->before.mode & SET_ID_BITS : 0;
    return (change->after.mode & ~(mode_t)SET_ID_BITS) | kept;
}

/* Git rewrites its index whenever it looks at it, on either side. Only what it lists counts. */
static void judge_index(const struct scan *scan, struct change *change, const struct change *known)
{
    const struct held_index *held = scan->held;
    struct digest real = git_index_digest_at(scan->layer->real_fd, change->path);
    if (known && digest_is_set(&known->index_before))
        change->index_before = known->index_before;
    else if (!(change->flags & CHANGE_CONFLICT))
        change->index_before = real;
    else if (!known && held && held->layer == change->layer && !strcmp(held->path, change->path))
        change->index_before = git_index_digest(held->fd);

    change->index_after = git_index_digest_at(scan->layer->files_fd, change->path);
    if (!digest_is_set(&change->index_before))
        return;
    if (digest_equal(&change->index_before, &real))
        change->flags &= ~(unsigned)CHANGE_CONFLICT;
    if (digest_equal(&change->index_before, &change->index_after))
        change->flags |= CHANGE_SETTLED;
}

static bool link_needs_force(const struct directory *directory, const char *name,
                             const struct change *change)
{
    auto_free char *target = link_read(directory->staged_fd, name);
    if (!target || classify_git_directory(change->name))
        return true;
    /* A virtual environment links to its interpreter, and nothing writes through that. */
    struct stat st;
    if (*target == '/' && strstr(target, "/bin/") && !strstr(target, "..") &&
        stat(target, &st) == 0 && S_ISREG(st.st_mode) && st.st_mode & S_IXOTH)
        return false;
    return classify_link_escapes(change->name, target);
}

/* A branch's log goes with it, whether it is packed or not. */
static bool loses_history(const struct change *change)
{
    return change->before.mode && (classify_is_git_object(change->name) ||
                                   (classify_is_branch_log(change->name) && !change->after.mode));
}

static unsigned classify(const struct directory *directory, const char *name,
                         const struct change *change)
{
    const struct entry *before = &change->before, *after = &change->after;
    if (after->mode && !S_ISDIR(after->mode) &&
        (!entry_has_contents(after) || after->size > STAGE_FILE_SIZE_MAX))
        return CHANGE_REFUSED;
    if (S_ISLNK(after->mode) && link_needs_force(directory, name, change))
        return CHANGE_PROTECTED;

    bool only_directories = !entry_has_contents(before) && !entry_has_contents(after);
    if (classify_git_directory(change->name) && only_directories)
        return CHANGE_REPOSITORY;
    if (classify_is_protected(change->name))
        return CHANGE_PROTECTED;
    if (!classify_is_repository_data(change->name))
        return 0;
    return CHANGE_REPOSITORY | (loses_history(change) ? CHANGE_PROTECTED : 0);
}

static int add_change(struct scan *scan, const struct directory *directory, const char *name,
                      const struct entry *real, const struct entry *staged)
{
    if (scan->found.count >= CHANGES_MAX)
        return error_set(scan->err, -EINVAL, "the stage touches more than %d paths", CHANGES_MAX);
    const struct change *known = changes_find(&scan->baseline, scan->layer_number, scan->path.data);
    struct change *change = changes_add(&scan->found, scan->layer_number, scan->path.data);
    change->before = *real;
    change->after = *staged;

    mode_t mode = without_set_id(change);
    int same = real->mode == staged->mode || real->mode == mode;
    if (same)
        same = same_contents(directory, name, change);
    if (same < 0)
        return fail(scan, same);
    if (same) {
        change->flags = CHANGE_SETTLED;
        return 0;
    }

    change->after.mode = mode;
    change->flags = classify(directory, name, change);
    if (S_ISREG(mode) && mode != staged->mode)
        change->flags |= CHANGE_DROPS_SET_ID;
    if (user_changed(scan, directory, name, change, known))
        change->flags |= CHANGE_CONFLICT;
    if (S_ISREG(mode) && classify_is_git_index(change->name))
        judge_index(scan, change, known);
    else if (scan->knows_touched && !(change->flags & CHANGE_REPOSITORY))
        change->flags |=
            !known && !real->mode && touched_has(&scan->touched, change) ? CHANGE_CONFLICT : 0;
    else if (!known && !real->mode && directory->has_changed && S_ISREG(mode) &&
             !classify_is_git_object(change->name) &&
             overlay_was_copied_up(directory->staged_fd, name))
        changes_add_copy(&scan->missing, change);
    return 0;
}

static int descend(struct scan *scan, const struct directory *above, const char *name,
                   const struct entry *real, const struct entry *staged, bool known)
{
    if (above->depth >= DEPTH_MAX)
        return error_set(scan->err, -EINVAL, "directories nest more than %d deep at %.200s",
                         DEPTH_MAX, scan->path.data);
    auto_close int real_fd = S_ISDIR(real->mode) ? files_open_directory(above->real_fd, name) : -1;
    if (S_ISDIR(real->mode) && real_fd < 0)
        return fail(scan, real_fd);
    auto_close int staged_fd =
        S_ISDIR(staged->mode) ? files_open_directory(above->staged_fd, name) : -1;
    if (S_ISDIR(staged->mode) && staged_fd < 0)
        return fail(scan, staged_fd);

    struct directory directory = {
        .staged_fd = staged_fd,
        .real_fd = real_fd,
        .opaque = above->opaque || staged_fd < 0 ||
                  (scan->engine != STAGE_COPY && overlay_is_opaque(staged_fd)),
        .has_changed = real_fd < 0 ? above->has_changed : is_recent(scan, real->changed_ns),
        .moved = above->moved || (real_fd >= 0 && !known && may_have_moved(scan, real)),
        .depth = above->depth + 1,
    };
    return scan_directory(scan, &directory);
}

static bool is_settled(const struct change *known, const struct entry *staged)
{
    if (!known || !(known->flags & CHANGE_SETTLED))
        return false;
    const struct entry *then = &known->after;
    if (!staged->mode || S_ISDIR(staged->mode))
        return !((then->mode ^ staged->mode) & ~(mode_t)SET_ID_BITS);
    return then->inode == staged->inode && then->changed_ns == staged->changed_ns;
}

static int scan_path(struct scan *scan, const struct directory *directory, const char *name)
{
    struct entry real = { 0 }, staged = { 0 };
    int result = directory->staged_fd < 0 ? 0 : files_inspect(directory->staged_fd, name, &staged);
    if (result < 0)
        return fail(scan, result);
    const struct change *known = changes_find(&scan->baseline, scan->layer_number, scan->path.data);
    /* What a copy never held was added by the user, not deleted by the run. */
    if (!staged.mode && !directory->opaque && !(known && known->before.mode))
        return 0;
    if (overlay_is_whiteout(&staged))
        staged = (struct entry){ 0 };

    /* Inside a directory that goes, nothing can be passed over. */
    bool settled = directory->staged_fd >= 0 && is_settled(known, &staged);
    if (settled && !S_ISDIR(staged.mode))
        return 0;
    result = directory->real_fd < 0 ? 0 : files_inspect(directory->real_fd, name, &real);
    if (result < 0)
        return fail(scan, result);

    size_t count = scan->found.count;
    if (S_ISDIR(real.mode) && settled)
        return descend(scan, directory, name, &real, &staged, true);
    if (settled)
        result = descend(scan, directory, name, &(struct entry){ 0 }, &staged, true);
    else if (S_ISDIR(real.mode) || S_ISDIR(staged.mode))
        result = descend(scan, directory, name, &real, &staged, known);
    /* A directory that the user removed comes back only if something in it is to be applied. */
    if (result < 0 || (settled && scan->found.count == count))
        return result;
    return add_change(scan, directory, name, &real, &staged);
}

static int scan_directory(struct scan *scan, const struct directory *directory)
{
    auto_strv struct strv names = { 0 };
    int result = directory->staged_fd < 0 ? 0 : files_list(directory->staged_fd, ".", &names);
    if (result == 0 && directory->real_fd >= 0 && (directory->opaque || scan->engine == STAGE_COPY))
        result = files_list(directory->real_fd, ".", &names);
    if (result < 0)
        return fail(scan, result);

    size_t length = scan->path.len;
    for (size_t i = 0; i < names.count && result == 0; i++) {
        if (i && strcmp(names.items[i], names.items[i - 1]) == 0)
            continue;
        buf_printf(&scan->path, "%s%s", length ? "/" : "", names.items[i]);
        if (scan->path.len > STAGE_PATH_MAX)
            return error_set(scan->err, -EINVAL, "a path is longer than %d bytes: %.200s",
                             STAGE_PATH_MAX, scan->path.data);
        result = scan_path(scan, directory, names.items[i]);
        buf_truncate(&scan->path, length);
    }
    return result;
}

/*
 * A file that the overlay copied up, with no real file at its path, was either deleted by the user
 * or renamed by the run. A rename leaves a deletion behind, so without one it was the user.
 */
static void judge_missing(struct scan *scan)
{
    changes_for_each(change, &scan->found) {
        bool remains = S_ISREG(change->after.mode);
        if (S_ISREG(change->before.mode) && !remains && !(change->flags & CHANGE_REPOSITORY))
            return;
    }
    changes_for_each(missing, &scan->missing) {
        struct change *change = changes_find(&scan->found, missing->layer, missing->path);
        if (change)
            change->flags |= CHANGE_CONFLICT;
    }
}

static int scan_layer(struct scan *scan, const struct layer *layer, unsigned number, bool opaque)
{
    scan->layer = layer;
    scan->layer_number = number;
    struct entry top;
    int result = files_inspect(layer->real_fd, ".", &top);
    if (result < 0)
        return error_set(scan->err, result, "cannot inspect %s", layer->root);
    struct directory directory = {
        .staged_fd = layer->files_fd,
        .real_fd = layer->real_fd,
        .opaque = opaque,
        .has_changed = is_recent(scan, top.changed_ns),
    };
    result = scan_directory(scan, &directory);
    changes_sort(&scan->found);
    return result;
}

static int scan_stage(struct scan *scan, const struct stage *stage)
{
    scan->engine = stage->engine;
    scan->began_ns = stage->began_ns;
    if (stage->applied || stage->engine == STAGE_AUTO)
        return 0;
    scan->knows_touched = touched_load(stage, &scan->touched);
    int result = baseline_load(stage, &scan->baseline, scan->err);
    if (result == 0)
        result = layers_check(&stage->layers, &scan->baseline, scan->err);
    for (unsigned i = 0; result == 0 && i < stage->layers.count; i++)
        result = scan_layer(scan, &stage->layers.items[i], i, false);
    judge_missing(scan);
    return result;
}

/* The run's version of a cache is as good as the user's, unless git tracks it. */
static void excuse_caches(const struct stage *stage, struct changes *found)
{
    if (!changes_count_with(found, CHANGE_CONFLICT))
        return;
    const char *project = stage->layers.items[0].root;
    auto_free char *home = dirs_home();
    auto_places struct places *places = places_new(home, project, NULL);
    auto_with(keep_scope_free) struct keep_scope scope = { places, project,
                                                           PTHREAD_MUTEX_INITIALIZER };
    changes_for_each(change, found) {
        if (!(change->flags & CHANGE_CONFLICT) || !classify_is_cache(change->name))
            continue;
        auto_free char *path = path_join(project, change->name);
        if (!keep_scope_is_tracked(&scope, path))
            change->flags &= ~(unsigned)CHANGE_CONFLICT;
    }
}

/* `stage` may be NULL. */
static int hand_over(struct scan *scan, const struct stage *stage, int result, struct changes *out)
{
    if (result == 0 && stage) {
        repositories_judge(stage, &scan->found);
        excuse_caches(stage, &scan->found);
    }
    changes_for_each(change, &scan->found) {
        if (result == 0 && !(change->flags & CHANGE_SETTLED))
            changes_add_copy(out, change);
    }
    changes_free(&scan->baseline);
    changes_free(&scan->found);
    changes_free(&scan->missing);
    map_free(&scan->touched);
    buf_free(&scan->path);
    return result;
}

int stage_scan(const struct stage *stage, struct changes *out, struct error *err)
{
    struct scan scan = { .err = err };
    return hand_over(&scan, stage, scan_stage(&scan, stage), out);
}

int scan_directories(const struct layer *layer, bool is_upper, struct changes *out,
                     struct error *err)
{
    struct scan scan = { .engine = STAGE_AUTO, .began_ns = INT64_MAX, .err = err };
    return hand_over(&scan, NULL, scan_layer(&scan, layer, 0, !is_upper), out);
}

static int save_findings(struct scan *scan, const struct stage *stage)
{
    if (!scan->found.count && !scan->baseline.count)
        return 0;
    auto_changes struct changes fresh = { 0 };
    changes_for_each(change, &scan->found) {
        struct change *record = changes_add_copy(&fresh, change);
        const struct change *known = changes_find(&scan->baseline, change->layer, change->path);
        record->flags |= known ? known->flags & CHANGE_APPLIED : 0;
        /* Keeping what the run saw lets a conflict end when the user's change is taken back. */
        if (known && change->flags & CHANGE_CONFLICT) {
            record->before = known->before;
            record->flags &= known->flags | ~(unsigned)CHANGE_CONFLICT;
        }
    }
    /* An unsettled path that was not found again is one that a later run took back. */
    changes_keep(&scan->baseline, CHANGE_SETTLED);
    return baseline_update(stage, &scan->baseline, &fresh, scan->err);
}

int stage_settle(const struct stage *stage, const struct held_index *held, struct changes *out,
                 struct error *err)
{
    struct scan scan = { .held = held, .err = err };
    int result = scan_stage(&scan, stage);
    if (result == 0)
        result = save_findings(&scan, stage);
    return hand_over(&scan, stage, result, out);
}
