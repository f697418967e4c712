#include "changes/keep/keep.h"

#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "changes/files.h"
#include "changes/keep/note.h"
#include "changes/keep/settle.h"
#include "changes/keep/version.h"

struct keep *keep_new(const struct keep_options *options)
{
    struct keep *keep = xmalloc(sizeof(*keep));
    *keep = (struct keep){
        .session = xstrdup(options->session),
        .project = xstrdup(options->project),
        .is_staged = options->is_staged,
        .max_bytes = options->max_bytes,
        .max_age_ms = options->max_age_ms,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .looking = PTHREAD_MUTEX_INITIALIZER,
        .released = PTHREAD_COND_INITIALIZER,
        .wakes = PTHREAD_COND_INITIALIZER,
        .root_fd = -1,
    };
    keep->scope = (struct keep_scope){ options->places, keep->project, PTHREAD_MUTEX_INITIALIZER,
                                       .began_ns = files_time_now() };
    return keep;
}

static int open_store(struct keep *keep, struct error *err)
{
    int result = 0;
    pthread_mutex_lock(&keep->mutex);
    if (keep->root_fd < 0)
        keep->root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (!keep->has_store)
        result = kept_store_create(keep->session, keep->project, &keep->store, err);
    keep->has_store = result == 0;
    pthread_mutex_unlock(&keep->mutex);
    return result;
}

/* Without a store: the path whose contents the call would destroy, or NULL. */
static const char *find_victim(const struct keep_call *call)
{
    const char *path = call->action == KEEP_RENAME                                 ? call->to
                       : call->action == KEEP_WRITE || call->action == KEEP_REMOVE ? call->path
                                                                                   : NULL;
    struct stat st;
    return path && lstat(path, &st) == 0 && S_ISREG(st.st_mode) && st.st_size ? path : NULL;
}

bool keep_is_tracked(struct keep *keep, const char *path)
{
    return keep_scope_is_tracked(&keep->scope, path);
}

static bool leaves_out(struct keep *keep, const char *path)
{
    return (keep->is_staged && path_below(path, keep->project)) ||
           keep_scope_leaves_out(&keep->scope, path);
}

static enum keep_result note(struct keep *keep, const struct keep_call *call, bool loses,
                             struct error *why)
{
    if (leaves_out(keep, call->path) && (!call->to || leaves_out(keep, call->to)))
        return KEEP_NOT_NEEDED;
    keep_scope_note_change(&keep->scope, call->path);
    keep_scope_note_change(&keep->scope, call->to);
    int result = open_store(keep, why);
    if (result < 0) {
        const char *victim = find_victim(call);
        if (victim)
            (void)error_prefix(why, result, "%s cannot be kept for undo", victim);
        return victim ? KEEP_FAILED : KEEP_NOT_NEEDED;
    }
    enum keep_result outcome = keep_note_call(keep, call, loses, why);
    settle_later(keep);
    return outcome;
}

enum keep_result keep_before(struct keep *keep, const struct keep_call *call, struct error *why)
{
    return note(keep, call, false, why);
}

void keep_unkept(struct keep *keep, const struct keep_call *call)
{
    (void)note(keep, call, true, NULL);
}

static bool hand_over(struct keep_summary *summary, struct keep_summary *out)
{
    *out = *summary;
    *summary = (struct keep_summary){ 0 };
    return out->created || out->modified || out->deleted;
}

/* False if it has changed nothing. */
static bool mark_step_ended(struct keep *keep, uint32_t step)
{
    pthread_mutex_lock(&keep->mutex);
    bool has = map_find(&keep->steps, MAP_KEY(step));
    map_for_each(struct keep_path, entry, &keep->paths) {
        if (has && !entry->is_claimed && entry->step == step)
            entry->step_has_ended = true;
    }
    pthread_mutex_unlock(&keep->mutex);
    return has;
}

bool keep_end_step(struct keep *keep, uint32_t step, struct keep_summary *out)
{
    if (!mark_step_ended(keep, step))
        return false;
    settle_queue(keep, SETTLE_IN_TIME);
    pthread_mutex_lock(&keep->mutex);
    map_for_each(struct keep_path, entry, &keep->paths) {
        if (!entry->is_claimed && entry->step == step && !entry->is_open)
            keep_count_step(keep, entry);
    }
    bool changed = hand_over(map_find(&keep->steps, MAP_KEY(step)), out);
    pthread_mutex_unlock(&keep->mutex);
    return changed;
}

void keep_settle(struct keep *keep)
{
    settle_stop(keep);
    settle_queue(keep, SETTLE_FOR_GOOD);
}

bool keep_end_session(struct keep *keep, struct keep_summary *out)
{
    keep_settle(keep);
    if (keep->has_effect || kept_sessions_expired(keep->max_age_ms))
        kept_sessions_prune(keep->max_bytes, keep->max_age_ms);

    pthread_mutex_lock(&keep->mutex);
    map_for_each(struct keep_path, entry, &keep->paths) {
        if (!entry->is_claimed)
            keep_count_session(keep, entry);
    }
    if (keep->has_store) {
        kept_store_close(&keep->store, keep->bytes);
        if (!keep->has_effect)
            (void)kept_session_remove(keep->session, NULL);
    }
    bool changed = hand_over(&keep->summary, out);
    pthread_mutex_unlock(&keep->mutex);
    return changed;
}

void keep_end_killed_session(pid_t supervisor)
{
    auto_free char *session = kept_store_left_by(supervisor);
    auto_with(kept_log_free) struct kept_log log = { 0 };
    auto_buf struct buf records = { 0 };
    auto_close int root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct kept_store store;
    if (!session || kept_store_open(session, &store, &log, NULL) < 0)
        return;
    array_for_each(change, &log.changes) {
        auto_free char *path = change->is_open ? path_join(log.project, change->path) : NULL;
        struct entry now;
        if (!path || version_inspect(root_fd, path_clean(path), &now) < 0)
            continue;
        version_digest_small(root_fd, path, &now);
        kept_log_add_after(&records, (uint64_t)(change - log.changes.items) + 1, &now,
                           version_is_still(&change->before, change->how == KEPT_COPY, &now));
    }
    (void)kept_store_append(&store, &records, false);
    kept_store_close(&store, -1);
}

void keep_free(struct keep *keep)
{
    if (!keep)
        return;
    settle_stop(keep);
    if (keep->has_store)
        kept_store_close(&keep->store, -1);
    map_for_each(struct keep_summary, summary, &keep->steps)
        strv_free(&summary->paths);
    strv_free(&keep->summary.paths);
    map_free(&keep->steps);
    map_free(&keep->paths);
    array_free(&keep->queue);
    buf_free(&keep->records);
    keep_scope_free(&keep->scope);
    close_fd(&keep->root_fd);
    free(keep->session);
    free(keep->project);
    free(keep);
}
