#include "changes/undo/undo.h"

#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/system/dirs.h"
#include "base/text.h"
#include "changes/classify.h"
#include "changes/git/index.h"
#include "changes/selection.h"
#include "changes/stage/apply.h"
#include "changes/transaction/commit.h"
#include "changes/transaction/rollback.h"
#include "changes/undo/in_use.h"
#include "changes/undo/list.h"
#include "changes/undo/repositories.h"
#include "changes/undo/tree.h"

enum {
    UNDOS_KEPT = 100
};

int undo_plan_make(struct timeline *timeline, const struct undo_request *request,
                   struct undo_plan *out, struct error *err)
{
    auto_free char *home = dirs_home();
    auto_places struct places *places = places_new(home, timeline->project, environ);
    /* What a clone tracks in its caches and output goes with the clone. */
    auto_with(keep_scope_free) struct keep_scope scope = { places, timeline->project,
                                                           PTHREAD_MUTEX_INITIALIZER,
                                                           .overlooks_tracking = true };
    struct undo_items *items = &out->items;
    items->timeline = timeline;
    trace_paths(items, request);
    in_use_adjust(items, request->force);
    tree_reconcile(items, &scope);
    repositories_adjust(items);
    tree_reconcile(items, &scope);
    repositories_check(items);
    tree_reconcile(items, &scope);
    list_build(items, &out->layers, &out->changes);

    changes_for_each(change, &out->changes) {
        if (change->source && classify_is_git_index(change->name))
            change->index_after = git_index_digest_at(change->source_fd, change->source);
    }
    return selection_digest(&out->layers, &out->changes, err);
}

void undo_plan_free(struct undo_plan *plan)
{
    changes_free(&plan->changes);
    layers_close(&plan->layers);
    items_free(&plan->items);
}

static bool is_undo_of(const char *journal, const char *session)
{
    return text_is(text_after(journal_owner(journal), JOURNAL_UNDO), session);
}

int undo_plan_carry_out(const struct undo_plan *plan, struct error *err)
{
    const char *session = plan->items.timeline->session;
    auto_free char *owner = xasprintf(JOURNAL_UNDO "%s", session);
    int result = transaction_commit(owner, &plan->layers, &plan->changes, stage_journal_ended, err);
    if (result < 0)
        return result;
    auto_close int lock_fd = journal_lock(NULL);
    auto_strv struct strv names = { 0 };
    journal_list_finished(NULL, true, &names);
    for (size_t i = 0, kept = 0; lock_fd >= 0 && i < names.count; i++) {
        if (is_undo_of(names.items[i], session) && ++kept > UNDOS_KEPT)
            (void)journal_remove(names.items[i], NULL);
    }
    return 0;
}

static int open_latest(const struct kept_sessions *sessions, struct journal **out,
                       struct error *err)
{
    auto_strv struct strv names = { 0 };
    journal_list_finished(NULL, true, &names);
    for (size_t i = 0; i < names.count; i++) {
        array_for_each(session, sessions) {
            if (!is_undo_of(names.items[i], session->id))
                continue;
            int result = journal_open(names.items[i], out, err);
            return result < 0 ? result : journal_load_changes(*out, err);
        }
    }
    return error_plain(err, -ENOENT, "there is no undo to take back");
}

static void find_databases_in_use(const struct journal *journal, struct strv *out)
{
    changes_for_each(change, &journal->changes) {
        auto_free char *path = path_join(journal->layers.items[change->layer].root, change->path);
        auto_free char *log = in_use_find_later_log(path);
        auto_free char *name = log ? xasprintf("%s%s", change->path, log + strlen(path)) : NULL;
        if (name && !changes_find(&journal->changes, change->layer, name))
            strv_add(out, change->name);
    }
}

static int refuse_open_files(const struct journal *journal, struct error *err)
{
    changes_for_each(change, &journal->changes) {
        auto_free char *path = path_join(journal->layers.items[change->layer].root, change->path);
        if (S_ISREG(change->after.mode) && in_use_has_writer(path))
            return error_plain(err, -EBUSY,
                               "a running program has %s open for writing: stop that first",
                               change->name);
    }
    return 0;
}

int undo_redo(const struct kept_sessions *sessions, bool dry_run, struct changes *undone,
              struct strv *edited, struct error *err)
{
    auto_close int lock_fd = journal_lock(err);
    auto_journal struct journal *journal = NULL;
    int result = lock_fd < 0 ? lock_fd : open_latest(sessions, &journal, err);
    if (result < 0)
        return result;
    changes_for_each(change, &journal->changes) {
        struct change *copy = changes_add_copy(undone, change);
        copy->before = change->after;
        copy->after = change->before;
    }
    if (dry_run)
        return 0;
    if ((result = refuse_open_files(journal, err)) < 0)
        return result;
    find_databases_in_use(journal, edited);
    return transaction_roll_back(journal, stage_journal_ended, edited, err);
}
