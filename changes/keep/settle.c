#include "changes/keep/settle.h"

#include <time.h>

#include "base/clock.h"
#include "base/system/worker.h"
#include "changes/classify.h"
#include "changes/keep/version.h"
#include "changes/keep/writers.h"

enum {
    LOOK_FIRST_MS = 20,
    LOOK_LAST_MS = 200,
    /* The kernel creates or truncates a file a moment before the descriptor shows. */
    EMPTY_FILE_WAIT_US = 200 * 1000,
    /* By then a call that has changed nothing has failed. */
    FAILED_CALL_WAIT_US = 3000 * 1000,
    PRUNINGS_WHILE_FILLING = 16,
};

static bool has_kept_contents(const struct keep *keep, const struct keep_path *entry,
                              const struct entry *now)
{
    const char *path = map_key(entry);
    struct entry kept = entry->before;
    if ((entry->how != KEPT_COPY && entry->how != KEPT_LINK) || kept.mode != now->mode ||
        S_ISDIR(now->mode) || !digest_is_set(&now->digest) ||
        (kept.size != now->size && !classify_is_git_index(path)))
        return false;
    version_digest(keep->store.files_fd, kept_name(entry->where).text, path, &kept);
    return digest_equal(&kept.digest, &now->digest);
}

void settle_change(struct keep *keep, struct keep_path *entry, const struct entry *now)
{
    bool is_unwritten = version_is_unwritten(&entry->before, now);
    /* Times can be put back, and are coarse. */
    bool is_unchanged =
        entry->how == KEPT_COPY && entry_has_contents(now) && digest_is_set(&now->digest)
            ? has_kept_contents(keep, entry, now)
            : is_unwritten || has_kept_contents(keep, entry, now);
    entry->seen = *now;
    entry->is_open = false;
    entry->in_step.changed |= !is_unchanged;
    entry->in_session.changed |= !is_unchanged;
    keep_log_end(keep, entry, is_unchanged);

    /* The file of a failed deletion must not go on having two names, and each `git status` may
     * write an index of many megabytes that says the same. */
    if (entry->how == KEPT_LINK &&
        (is_unwritten || (is_unchanged && classify_is_git_index(map_key(entry))))) {
        keep_drop_copy(keep, entry->where);
        entry->how = KEPT_NOTHING;
        entry->needs_new_change = true;
    }
}

void settle_as_it_is(struct keep *keep, struct keep_path *entry)
{
    struct entry now;
    (void)version_inspect(keep->root_fd, map_key(entry), &now);
    version_digest_small(keep->root_fd, map_key(entry), &now);
    settle_change(keep, entry, &now);
}

static bool call_has_returned(const struct keep_path *entry, const struct entry *now,
                              enum settle_urgency urgency)
{
    int64_t age_us = clock_now_us() - entry->called_us;
    /* Where times are coarse, a file that is written twice in a moment looks unwritten. */
    if (entry->step_has_ended && entry->how != KEPT_LINK && age_us >= EMPTY_FILE_WAIT_US)
        return true;
    if (version_is_unwritten(&entry->seen, now))
        return age_us >= (urgency == SETTLE_AT_ONCE && entry->how != KEPT_LINK
                              ? LOOK_FIRST_MS * 1000
                              : FAILED_CALL_WAIT_US);
    return !S_ISREG(now->mode) || now->size || entry->step_has_ended || urgency == SETTLE_AT_ONCE ||
           age_us >= EMPTY_FILE_WAIT_US;
}

/* A file that may still be open. */
struct candidate {
    struct keep_path *entry;
    int64_t called_us;
    uint64_t inode;
};

struct candidates {
    ARRAY_OF(struct candidate);
};

static void look_at(struct keep *keep, struct keep_path *entry, enum settle_urgency urgency,
                    struct candidates *files)
{
    struct entry now;
    if (urgency == SETTLE_FOR_GOOD) {
        settle_as_it_is(keep, entry);
        return;
    }
    if (entry->has_unseen_name && urgency != SETTLE_AT_ONCE)
        return;
    (void)version_inspect(keep->root_fd, map_key(entry), &now);
    if (!call_has_returned(entry, &now, urgency))
        return;
    if (S_ISREG(now.mode)) {
        array_add(files, (struct candidate){ entry, entry->called_us, now.inode });
        return;
    }
    version_digest_small(keep->root_fd, map_key(entry), &now);
    settle_change(keep, entry, &now);
}

static void settle_closed_files(struct keep *keep, const struct candidates *files)
{
    auto_map struct map written = { 0 };
    if (files->count)
        writers_find(&written);
    array_for_each(file, files) {
        struct keep_path *entry = file->entry;
        if (!keep_path_try_claim(keep, entry))
            continue;
        if (entry->is_open && entry->called_us == file->called_us &&
            !map_find(&written, MAP_KEY(file->inode)))
            settle_as_it_is(keep, entry);
        keep_path_release(keep, entry);
    }
}

void settle_queue(struct keep *keep, enum settle_urgency urgency)
{
    auto_array struct candidates files = { 0 };
    pthread_mutex_lock(&keep->looking);
    pthread_mutex_lock(&keep->mutex);
    auto_array struct keep_queue taken = keep->queue;
    keep->queue = (struct keep_queue){ 0 };
    pthread_mutex_unlock(&keep->mutex);

    array_for_each(entry, &taken) {
        if (!keep_path_try_claim(keep, *entry))
            continue;
        if ((*entry)->is_open)
            look_at(keep, *entry, urgency, &files);
        keep_path_release(keep, *entry);
    }
    settle_closed_files(keep, &files);

    pthread_mutex_lock(&keep->mutex);
    array_for_each(entry, &taken) {
        (*entry)->is_queued = (*entry)->is_claimed || (*entry)->is_open;
        if ((*entry)->is_queued)
            array_add(&keep->queue, *entry);
    }
    keep->queue_floor = keep->queue.count;
    pthread_mutex_unlock(&keep->mutex);
    pthread_mutex_unlock(&keep->looking);
}

/* Under the mutex. A new call cuts a long pause short. */
static void pause_ms(struct keep *keep, int64_t duration_ms)
{
    int64_t end_us = clock_now_us() + duration_ms * 1000;
    const struct timespec end = { end_us / 1000000, end_us % 1000000 * 1000 };
    while (!keep->is_stopping && !(keep->is_idle && keep->has_new_call) &&
           pthread_cond_clockwait(&keep->wakes, &keep->mutex, CLOCK_MONOTONIC, &end) == 0)
        ;
}

static void *settle_in_background(void *context)
{
    struct keep *keep = context;
    pthread_mutex_lock(&keep->mutex);
    for (;;) {
        keep->is_idle = true;
        while (!keep->queue.count && !keep->has_new_call && !keep->is_stopping)
            pthread_cond_wait(&keep->wakes, &keep->mutex);
        pause_ms(keep, LOOK_LAST_MS - LOOK_FIRST_MS);
        keep->is_idle = keep->has_new_call = false;
        pause_ms(keep, LOOK_FIRST_MS);
        if (keep->is_stopping)
            break;
        bool prunes =
            keep->bytes - keep->bytes_at_pruning > keep->max_bytes / PRUNINGS_WHILE_FILLING;
        keep->bytes_at_pruning = prunes ? keep->bytes : keep->bytes_at_pruning;
        int log_fd = keep->store.log_fd;
        pthread_mutex_unlock(&keep->mutex);

        settle_queue(keep, SETTLE_IN_TIME);
        /* Should we be killed, this says until when the open changes were ours. */
        futimens(log_fd, NULL);
        if (prunes)
            kept_sessions_prune(keep->max_bytes, keep->max_age_ms);
        pthread_mutex_lock(&keep->mutex);
    }
    pthread_mutex_unlock(&keep->mutex);
    return NULL;
}

void settle_later(struct keep *keep)
{
    pthread_mutex_lock(&keep->mutex);
    if (!keep->has_thread && !keep->is_stopping)
        keep->has_thread = thread_start(&keep->thread, settle_in_background, keep) == 0;
    if (keep->is_idle && !keep->has_new_call)
        pthread_cond_signal(&keep->wakes);
    keep->has_new_call = true;
    bool is_crowded = keep->queue.count >= keep->queue_floor + KEEP_PATHS_MAX / 2;
    keep->queue_floor = is_crowded ? keep->queue.count : keep->queue_floor;
    pthread_mutex_unlock(&keep->mutex);
    if (is_crowded)
        settle_queue(keep, SETTLE_AT_ONCE);
}

void settle_stop(struct keep *keep)
{
    pthread_mutex_lock(&keep->mutex);
    bool has_thread = keep->has_thread;
    keep->has_thread = false;
    keep->is_stopping = true;
    pthread_cond_signal(&keep->wakes);
    pthread_mutex_unlock(&keep->mutex);
    if (has_thread)
        pthread_join(keep->thread, NULL);
}
