#include "changes/transaction/revert.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/system/dirs.h"
#include "base/text.h"
#include "changes/classify.h"
#include "changes/files.h"
#include "changes/git/index.h"
#include "changes/git/refs.h"
#include "changes/keep/scope.h"

enum {
    RESCUE_NAMES_MAX = 100
};

static int real_fd_of(const struct journal *journal, const struct change *change)
{
    return journal->layers.items[change->layer].real_fd;
}

/* 1 if `path` holds what the apply wrote, 0 if not, or a negative errno. By contents, since times
 * and inodes do not survive a copy, or a later apply and its rollback. */
static int holds_applied(int dir_fd, const char *path, const struct change *change,
                         struct entry *now)
{
    int result = files_inspect(dir_fd, path, now);
    if (result < 0 || !now->mode)
        return result;
    if (now->mode != change->after.mode)
        return 0;
    if (!entry_has_contents(now))
        return 1;
    result = files_digest(dir_fd, path, now->mode, &now->digest);
    if (result < 0 || digest_equal(&now->digest, &change->after.digest))
        return result < 0 ? result : 1;
    if (!digest_is_set(&change->index_after))
        return 0;
    struct digest listed = git_index_digest_at(dir_fd, path);
    return digest_equal(&listed, &change->index_after);
}

/* 1 if the directory holds something that the apply did not put there. */
static int holds_other_files(const struct journal *journal, const struct change *change)
{
    auto_strv struct strv names = { 0 };
    int result = files_list(real_fd_of(journal, change), change->path, &names);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        auto_free char *path = path_join(change->path, names.items[i]);
        const struct change *child = changes_find(&journal->changes, change->layer, path);
        struct entry now;
        result = files_inspect(real_fd_of(journal, change), path, &now);
        if (result == 0)
            result = !child || (S_ISDIR(now.mode) && S_ISDIR(child->after.mode)
                                    ? holds_other_files(journal, child)
                                    : 0);
    }
    return result;
}

/* The change that made the repository of this one, or NULL if it was there before. */
static const struct change *making_of_repository(const struct journal *journal,
                                                 const struct change *change)
{
    size_t length = classify_repository(change->path);
    auto_free char *top = xstrndup(change->path, length ? length - 1 : 0);
    const struct change *made = changes_find(&journal->changes, change->layer, top);
    return made && !S_ISDIR(made->before.mode) ? made : NULL;
}

bool revert_leaves(const struct journal *journal, const struct change *change)
{
    return change->after.mode && classify_is_in_object_store(change->name) &&
           !making_of_repository(journal, change);
}

static bool is_new_repository(const struct journal *journal, const struct change *change)
{
    auto_free char *head = path_join(change->path, "HEAD");
    const struct change *inside = changes_find(&journal->changes, change->layer, head);
    return inside && making_of_repository(journal, inside) == change;
}

/* For a ref that has no loose file now. One that was packed since is the same ref. */
static int packed_ref_was_edited(const struct journal *journal, const struct change *change)
{
    int real_fd = real_fd_of(journal, change);
    if (refs_is_packed_as_written(real_fd, change))
        return !change->before.mode && !(change->flags & CHANGE_KNOWS_PACKED);
    if (change->before.mode && change->after.mode)
        return 1;
    auto_free char *path = refs_packed_path(change);
    if (changes_find(&journal->changes, change->layer, path))
        return 0;
    struct digest packed = refs_packed_id(real_fd, change);
    return digest_is_set(&packed) && (change->before.mode || change->flags & CHANGE_KNOWS_PACKED) &&
           !digest_equal(&packed, &change->before.digest);
}

static int was_edited(const struct journal *journal, const struct change *change)
{
    struct entry now;
    int applied = holds_applied(real_fd_of(journal, change), change->path, change, &now);
    if (applied < 0)
        return applied;
    /* A new directory can simply stay for the sake of what the user put in it. Half a repository
     * cannot. */
    if (applied && S_ISDIR(now.mode) &&
        (entry_has_contents(&change->before) || is_new_repository(journal, change)))
        return holds_other_files(journal, change);
    if (classify_is_in_object_store(change->name))
        return 0;
    if (!now.mode && classify_is_ref(change->name) &&
        (S_ISREG(change->before.mode) || S_ISREG(change->after.mode)))
        return packed_ref_was_edited(journal, change);
    if (now.mode || !change->before.mode)
        return now.mode && !applied;
    if (change->after.mode)
        return 1;

    /* A deletion stands. Undoing it needs the directory, unless that comes back too. */
    const struct change *parent = changes_find_parent(&journal->changes, change);
    auto_close int parent_fd = files_open_parent(real_fd_of(journal, change), change->path);
    return parent_fd < 0 && !parent;
}

/* People build and test what they have applied, and only then want it gone. What that has written
 * stays, as revert_moves leaves any later edit. */
static bool is_made_by_tools(const struct journal *journal, struct keep_scope *scope,
                             const struct change *change)
{
    auto_free char *path = path_join(scope->project, change->name);
    return !text_starts(journal_owner(journal->name), JOURNAL_UNDO) &&
           !classify_git_directory(change->name) && !classify_repository(change->name) &&
           keep_scope_leaves_out(scope, path);
}

int revert_find_edits(const struct journal *journal, struct strv *names, struct error *err)
{
    const char *project = journal->layers.items[0].root;
    auto_free char *home = dirs_home();
    auto_places struct places *places = places_new(home, project, NULL);
    auto_with(keep_scope_free) struct keep_scope scope = { places, project,
                                                           PTHREAD_MUTEX_INITIALIZER };
    changes_for_each(change, &journal->changes) {
        int edited = was_edited(journal, change);
        if (edited < 0)
            return error_set(err, edited, "cannot inspect %s", change->name);
        if (edited && !is_made_by_tools(journal, &scope, change))
            strv_add(names, change->name);
    }
    return 0;
}

/* 1 if the change's new version is still waiting in its slot. */
static int is_waiting(const struct journal *journal, const struct change *change)
{
    struct slot new = journal_new_slot(journal, change), old = journal_old_slot(journal, change);
    struct entry now;
    int waiting = holds_applied(new.dir_fd, new.name, change, &now);
    if (waiting || !now.mode)
        return waiting;
    /* Something else there has come out of the project: an exchange was cut short. */
    return files_move(new.dir_fd, new.name, old.dir_fd, old.name);
}

static int withdraw(const struct journal *journal, const struct change *change)
{
    int waiting = change_is_directory_mode(change) ? 0 : is_waiting(journal, change);
    if (waiting)
        return waiting < 0 ? waiting : 0;
    struct entry now, taken;
    int applied = holds_applied(real_fd_of(journal, change), change->path, change, &now);
    if (applied <= 0)
        return applied;

    const char *name = path_name(change->path);
    auto_close int parent_fd = files_open_parent(real_fd_of(journal, change), change->path);
    if (parent_fd < 0)
        return parent_fd;
    if (change_is_directory_mode(change)) {
        struct slot old = journal_old_slot(journal, change);
        int copied = files_copy_directory_lists(old.dir_fd, old.name, parent_fd, name);
        return copied < 0 ? copied : files_set_mode(parent_fd, name, change->before.mode);
    }

    auto_strv struct strv inside = { 0 };
    int result = S_ISDIR(now.mode) ? files_list(parent_fd, name, &inside) : 0;
    if (result < 0 || inside.count)
        return result;
    struct slot new = journal_new_slot(journal, change);
    result = files_move(parent_fd, name, new.dir_fd, new.name);
    if (result == 0)
        result = files_inspect(new.dir_fd, new.name, &taken);
    if (result == 0 && S_ISDIR(taken.mode))
        result = files_list(new.dir_fd, new.name, &inside);
    /* Written to at the last moment. */
    if (result == 0 && (inside.count || !entry_looks_alike(&now, &taken)))
        result = files_move(new.dir_fd, new.name, parent_fd, name);
    return result;
}

static int rescue(struct slot old, int dir_fd, const struct change *change)
{
    int result = -EEXIST;
    for (int i = 0; result == -EEXIST && i < RESCUE_NAMES_MAX; i++) {
        /* A precision of 0 prints nothing for 0. */
        auto_free char *name = xasprintf("%.200s.before-apply%.0d", path_name(change->path), i);
        result = files_move(old.dir_fd, old.name, dir_fd, name);
        if (result == 0)
            say("%s has changed since, and is left alone: its earlier version is %s", change->name,
                name);
    }
    return result;
}

static int restore(const struct journal *journal, const struct change *change)
{
    struct slot old = journal_old_slot(journal, change);
    struct entry kept, now;
    int result = files_inspect(old.dir_fd, old.name, &kept);
    if (result < 0 || !kept.mode)
        return result;

    int real_fd = real_fd_of(journal, change);
    /* Git removes its folders whenever they are empty. */
    auto_free char *parent = path_parent(change->path);
    if (classify_repository(change->name))
        (void)dir_make_all(real_fd, parent, ACCESSPERMS, NULL);
    auto_close int parent_fd = files_open_parent(real_fd, change->path);
    if (parent_fd == -ENOENT || parent_fd == -ENOTDIR || parent_fd == -ELOOP)
        return rescue(old, real_fd, change);
    if (parent_fd < 0)
        return parent_fd;
    result = files_move(old.dir_fd, old.name, parent_fd, path_name(change->path));
    if (result != -EEXIST || classify_is_in_object_store(change->name))
        return result == -EEXIST ? 0 : result;

    /* The user has made the directory again, and an empty one is no loss. */
    auto_strv struct strv inside = { 0 };
    if (S_ISDIR(kept.mode) && files_inspect(real_fd, change->path, &now) == 0 &&
        S_ISDIR(now.mode) && files_list(old.dir_fd, old.name, &inside) == 0 && !inside.count)
        return 0;
    return rescue(old, parent_fd, change);
}

int revert_moves(const struct journal *journal, struct error *err)
{
    const struct changes *list = &journal->changes;
    for (size_t i = list->count; i-- > 0;) {
        const struct change *change = &list->items[i];
        int result =
            change->after.mode && !revert_leaves(journal, change) ? withdraw(journal, change) : 0;
        if (result < 0)
            return error_set(err, result, "cannot take back %s", change->name);
    }
    changes_for_each(change, list) {
        int result = restore(journal, change);
        if (result < 0)
            return error_set(err, result, "cannot restore %s", change->name);
    }
    return journal_sync_project(journal, err);
}
