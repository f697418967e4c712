#include "changes/keep/note.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/access_list.h"
#include "changes/classify.h"
#include "changes/fields.h"
#include "changes/files.h"
#include "changes/git/refs.h"
#include "changes/keep/settle.h"
#include "changes/keep/version.h"

enum {
    /* What one rename of a directory reads to know its files again, each counting 16 KiB more. */
    MOVED_DIGEST_BYTES_MAX = 64 << 20,
    MOVED_FILE_COST = 16 << 10,
    OTHER_NAMES_SEARCH_MAX = 200000,
};

struct noting {
    struct keep *keep;
    const struct keep_call *call;
    bool loses;
    struct error *why;
    enum keep_result result;
    /* The paths that the call names, which must not settle before it has been let through. */
    struct keep_path *named[2];
    size_t named_count;
    int64_t digest_budget;
};

/* One path of a call. */
struct subject {
    const char *path;
    /* How its contents should be kept. */
    enum kept_how how;
    uint64_t moved_to;
    /* It is about to hold the only copy of something. */
    bool receives;
    bool gains_unseen_name;
    /* What was found, and the change that covers it. */
    struct stat st;
    struct entry now;
    uint64_t change;
};

static void fail(struct noting *noting, const char *path, int code)
{
    const char *inside = path_below(path, noting->keep->project);
    noting->result = KEEP_FAILED;
    (void)error_plain(noting->why, code, "%s cannot be kept for undo: %s",
                      inside && *inside ? inside : path,
                      code == -E2BIG    ? "it does not fit in undo.max_size, which you can raise"
                      : code == -ENOSPC ? "the disk of shadow-wrap's state directory is too full"
                                        : strerror(-code));
}

/* Whether the path's latest change already has all that another call of this step needs. */
static bool is_covered(const struct keep_path *entry, uint32_t step, const struct entry *now)
{
    if (!entry->change || entry->step != step || entry->needs_new_change)
        return false;
    /* The deletion or the rename did not happen. */
    if ((entry->how == KEPT_LINK || entry->how == KEPT_MOVED) && now->mode &&
        now->inode == entry->before.inode)
        return false;
    return entry->is_open || version_is_unwritten(&entry->seen, now);
}

static bool links_to(const struct keep_path *entry, const struct entry *now)
{
    return entry->is_open && entry->how == KEPT_LINK && now->mode &&
           now->inode == entry->before.inode;
}

static int keep_contents(struct noting *noting, const struct keep_path *entry,
                         const struct subject *subject, struct kept_change *change)
{
    /* The log has no place for an access list, but an empty copy has. */
    if (S_ISDIR(subject->now.mode) && access_list_exists(subject->path) &&
        keep_copy(noting->keep, subject->path, &subject->st, noting->keep->max_bytes, change) < 0)
        change->how = KEPT_NOTHING;
    if (!entry_has_contents(&subject->now))
        return 0;
    change->how = subject->how;
    change->where = subject->moved_to;
    if (change->how == KEPT_MOVED)
        return 0;
    /* A database is opened for writing by every step that reads it. */
    if (entry->how == KEPT_COPY && entry_is_untouched(&entry->before, &subject->now) &&
        subject->now.size > VERSION_DIGEST_SIZE_MAX) {
        change->how = KEPT_COPY;
        change->where = entry->where;
        return 0;
    }
    bool is_users =
        !entry->is_own || !(entry->is_open || version_is_unwritten(&entry->seen, &subject->now));
    /* The session's own logs and drafts must not use up the room for the user's files. */
    int64_t limit = noting->keep->max_bytes / (is_users ? 1 : 2);
    int result = noting->loses
                     ? -ECANCELED
                     : keep_copy(noting->keep, subject->path, &subject->st, limit, change);
    if (result < 0)
        *change = (struct kept_change){ .how = KEPT_LOST,
                                        .before = change->before,
                                        .moves_with = change->moves_with };
    return result == -ENOENT || (is_users && !noting->loses) ? result : 0;
}

/* Keeps the contents and logs the change. False if that cannot be, or need not be after all. */
static bool log_change(struct noting *noting, struct keep_path *entry, struct subject *subject,
                       struct kept_change *change, const struct entry *after)
{
    struct keep *keep = noting->keep;
    change->before = subject->now;
    int64_t result = keep_contents(noting, entry, subject, change);
    /* Only now, since this lets go of a link, and the deletion may just be slow. */
    if (result == 0 && entry->is_open) {
        struct entry left = subject->now;
        version_digest_small(keep->root_fd, subject->path, &left);
        settle_change(keep, entry, &left);
    }
    if (result == 0)
        result = keep_log_change(keep, noting->call, subject->path, *change, after);
    if (result > 0) {
        subject->change = (uint64_t)result;
        if (noting->result != KEEP_FAILED && change->how != KEPT_LOST)
            noting->result = KEEP_KEPT;
        return true;
    }
    if ((change->how == KEPT_COPY || change->how == KEPT_LINK) && change->where != entry->where)
        keep_drop_copy(keep, change->where);
    if (result != -ENOENT && entry_has_contents(&subject->now) && subject->how != KEPT_MOVED &&
        !(entry->is_own && change->how == KEPT_LOST))
        fail(noting, subject->path, (int)result);
    return false;
}

static bool begin_change(struct noting *noting, struct keep_path *entry, struct subject *subject)
{
    struct keep *keep = noting->keep;
    struct kept_change change = { 0 };
    bool is_as_left = entry->is_open || version_is_unwritten(&entry->seen, &subject->now);
    if (!log_change(noting, entry, subject, &change, NULL))
        return false;

    const struct outcome_since fresh = { entry_has_contents(&subject->now) };
    pthread_mutex_lock(&keep->mutex);
    if (entry->step != noting->call->step)
        keep_count_step(keep, entry);
    pthread_mutex_unlock(&keep->mutex);
    entry->in_step = entry->in_step.changed ? entry->in_step : fresh;
    entry->in_session = entry->in_session.changed ? entry->in_session : fresh;
    entry->is_own = !subject->receives && (!subject->now.mode || (entry->is_own && is_as_left));
    entry->change = subject->change;
    entry->step = noting->call->step;
    entry->how = change.how;
    entry->where = change.where;
    entry->before = subject->now;
    /* After a change of mode the file itself is the only copy. */
    entry->needs_new_change = subject->receives || (change.how == KEPT_MOVED && !change.where);
    return true;
}

static bool call_can_change(enum keep_action action, const struct entry *now)
{
    if (action == KEEP_WRITE)
        return !now->mode || S_ISREG(now->mode);
    if (action == KEEP_CREATE)
        return !now->mode;
    return now->mode ||
           (action != KEEP_REMOVE && action != KEEP_MODE && action != KEEP_ACCESS_LIST);
}

static void note_path(struct noting *noting, struct subject *subject)
{
    struct keep *keep = noting->keep;
    struct keep_path *entry = keep_path_claim(keep, subject->path);
    bool is_noted =
        version_inspect_resolved(keep->root_fd, subject->path, &subject->now, &subject->st) == 0 &&
        call_can_change(noting->call->action, &subject->now);
    bool deletes_again = links_to(entry, &subject->now) && subject->how == KEPT_LINK &&
                         entry->step == noting->call->step && !subject->receives;
    subject->st.st_nlink -= links_to(entry, &subject->now) && subject->how != KEPT_LINK;
    if (is_noted && (deletes_again || (!subject->receives &&
                                       is_covered(entry, noting->call->step, &subject->now)))) {
        subject->change = entry->change;
        if (!entry->is_open)
            keep_log_reopening(keep, entry);
        if (noting->result != KEEP_FAILED)
            noting->result = KEEP_KEPT;
    } else if (is_noted) {
        is_noted = begin_change(noting, entry, subject);
    }

    if (is_noted) {
        entry->seen = subject->now;
        entry->is_open = true;
        entry->step_has_ended = false;
        entry->has_unseen_name |= subject->gains_unseen_name;
        entry->called_us = clock_now_us();
    }
    if (is_noted && noting->call->to && noting->named_count < ARRAY_SIZE(noting->named)) {
        pthread_mutex_lock(&keep->mutex);
        entry->calls_under_way++;
        pthread_mutex_unlock(&keep->mutex);
        noting->named[noting->named_count++] = entry;
    }
    keep_path_release(keep, entry);
}

struct name_search {
    const struct subject *subject;
    nlink_t missing;
    size_t entries_left;
};

/* A write through one name changes the file under all of them. */
static void note_other_names(struct noting *noting, struct name_search *search,
                             const char *directory)
{
    const struct subject *subject = search->subject;
    auto_strv struct strv below = { 0 };
    DIR *listing = opendir(directory);
    for (const struct dirent *item;
         listing && search->missing && search->entries_left && (item = readdir(listing));
         search->entries_left--) {
        bool may_be_directory = item->d_type == DT_DIR && !TEXT_IN(item->d_name, ".", "..", ".git");
        if (!may_be_directory && item->d_ino != subject->st.st_ino)
            continue;
        auto_free char *path = path_join(directory, item->d_name);
        struct stat st;
        if (text_is(path, subject->path) || keep_scope_leaves_out(&noting->keep->scope, path))
            continue;
        if (may_be_directory) {
            strv_push(&below, take_ptr(&path));
        } else if (lstat(path, &st) == 0 && st.st_dev == subject->st.st_dev) {
            note_path(noting, &(struct subject){ path, subject->how });
            search->missing--;
        }
    }
    if (listing)
        closedir(listing);
    for (size_t i = 0; i < below.count && search->missing && search->entries_left; i++)
        note_other_names(noting, search, below.items[i]);
}

static void note_in_place(struct noting *noting, enum kept_how how)
{
    struct subject subject = { noting->call->path, how };
    note_path(noting, &subject);
    if (!subject.change || !S_ISREG(subject.st.st_mode) || subject.st.st_nlink < 2)
        return;
    struct name_search search = { &subject, subject.st.st_nlink - 1, OTHER_NAMES_SEARCH_MAX };
    note_other_names(noting, &search, noting->keep->project);
}

/* Git deletes a packed ref by replacing packed-refs, and undo goes ref by ref. */
static void note_unpacked_refs(struct noting *noting)
{
    const struct keep_call *call = noting->call;
    size_t top = text_ends(call->to, "/packed-refs") ? classify_repository(call->to) : 0;
    auto_strv struct strv dropped = { 0 };
    if (top)
        refs_list_dropped(noting->keep->root_fd, call->to + 1, call->path + 1, &dropped);
    for (size_t i = 0; i < dropped.count; i++) {
        auto_free char *path = xasprintf("%.*s%s", (int)top, call->to, dropped.items[i]);
        if (fields_path_is_plain(path + 1) && access(path, F_OK) < 0)
            note_path(noting, &(struct subject){ path, KEPT_COPY });
    }
}

/* A directory that moves, with all that is in it. */
struct move {
    uint64_t change;
    /* Which ends are logged. */
    bool leaves, arrives;
};

/* These paths are too many to remember, so their ends are logged in advance. */
static uint64_t log_moving_path(struct noting *noting, const struct move *move,
                                struct subject *subject, const struct entry *after)
{
    struct keep_path *entry = keep_path_claim(noting->keep, subject->path);
    struct kept_change change = {
        .moves_with = move->change,
        .is_incidental = keep_scope_leaves_out(&noting->keep->scope, subject->path),
    };
    if (entry->is_open && !subject->now.mode)
        settle_as_it_is(noting->keep, entry);
    if (log_change(noting, entry, subject, &change, after))
        entry->change = 0;
    keep_path_release(noting->keep, entry);
    return subject->change;
}

static void note_moving_tree(struct noting *noting, const struct move *move, const char *from,
                             const char *to)
{
    struct keep *keep = noting->keep;
    auto_strv struct strv names = { 0 };
    (void)files_list(keep->root_fd, from + 1, &names);
    for (size_t i = 0; i < names.count && noting->result != KEEP_FAILED; i++) {
        auto_free char *old_path = path_join(from, names.items[i]);
        auto_free char *new_path = path_join(to, names.items[i]);
        struct subject old = { old_path, KEPT_MOVED };
        bool is_incidental = keep_scope_leaves_out(&keep->scope, old_path);
        if ((is_incidental && !move->arrives) || strlen(new_path) >= PATH_MAX ||
            version_inspect_resolved(keep->root_fd, old_path, &old.now, &old.st) < 0 ||
            !old.now.mode)
            continue;
        if (move->arrives) {
            struct entry after = old.now;
            bool reads = !is_incidental && after.size <= VERSION_DIGEST_SIZE_MAX &&
                         (noting->digest_budget -= after.size + MOVED_FILE_COST) > 0;
            version_move(keep->root_fd, old_path, new_path, reads, &after);
            old.moved_to = log_moving_path(noting, move, &(struct subject){ new_path }, &after);
        }
        /* Where it goes, nothing would keep it. */
        if (!is_incidental && (!old.moved_to || keep_scope_leaves_out(&keep->scope, new_path)))
            old.how = KEPT_COPY;
        if (move->leaves)
            log_moving_path(noting, move, &old, &(struct entry){ 0 });
        if (S_ISDIR(old.now.mode))
            note_moving_tree(noting, move, old_path, new_path);
    }
}

static bool crosses_filesystems(const char *from, const char *to)
{
    auto_free char *from_parent = path_parent(from);
    auto_free char *to_parent = path_parent(to);
    struct stat a, b;
    return stat(from_parent, &a) == 0 && stat(to_parent, &b) == 0 && a.st_dev != b.st_dev;
}

static bool is_kept_already(struct noting *noting, const char *path, const struct entry *now)
{
    struct keep_path *entry = keep_path_claim(noting->keep, path);
    bool is_kept = is_covered(entry, noting->call->step, now);
    keep_path_release(noting->keep, entry);
    return is_kept;
}

/* A move is taken to have happened if its target changes, which a later call could bring about. */
static bool is_in_the_way(const struct keep *keep, const char *to, const struct entry *moving)
{
    struct stat st;
    if (lstat(to, &st) < 0)
        return false;
    auto_strv struct strv names = { 0 };
    return S_ISDIR(st.st_mode) != S_ISDIR(moving->mode) ||
           (S_ISDIR(st.st_mode) && files_list(keep->root_fd, to + 1, &names) == 0 && names.count);
}

static void note_rename(struct noting *noting)
{
    const struct keep_call *call = noting->call;
    struct keep *keep = noting->keep;
    struct move move = { .leaves = !keep_scope_leaves_out(&keep->scope, call->path),
                         .arrives = !keep_scope_leaves_out(&keep->scope, call->to) };
    /* Undo must not just remove a file of the user's that was fetched from a cache or /tmp. */
    move.leaves = move.leaves ||
                  (move.arrives && files_birth_time(AT_FDCWD, call->path) < keep->scope.began_ns);
    struct entry moving;
    struct stat st;
    /* The kernel refuses all of these. */
    if (version_inspect_resolved(keep->root_fd, call->path, &moving, &st) < 0 || !moving.mode ||
        path_below(call->to, call->path) || is_in_the_way(keep, call->to, &moving) ||
        ((S_ISDIR(moving.mode) || !move.arrives) && crosses_filesystems(call->path, call->to)))
        return;

    struct subject new = { call->to, KEPT_LINK }, old = { call->path, KEPT_COPY };
    new.receives =
        S_ISDIR(moving.mode) || (move.leaves && !is_kept_already(noting, call->path, &moving));
    if (move.arrives)
        note_path(noting, &new);
    if (new.receives &&new.change) {
        old.how = KEPT_MOVED;
        old.moved_to = new.change;
    }
    old.receives = S_ISDIR(moving.mode) && !new.change;
    if (move.leaves && noting->result != KEEP_FAILED)
        note_path(noting, &old);
    move.change = new.change ? new.change : old.change;
    if (S_ISDIR(moving.mode))
        note_moving_tree(noting, &move, call->path, call->to);
}

/* Both sides are copied: each leaves, and then each arrives. */
static void note_exchange(struct noting *noting)
{
    const char *paths[] = { noting->call->path, noting->call->to };
    bool is_kept[2];
    uint64_t change = 0;
    for (size_t i = 0; i < 2; i++) {
        struct subject subject = { paths[i], KEPT_COPY, .receives = true };
        if ((is_kept[i] = !keep_scope_leaves_out(&noting->keep->scope, paths[i])))
            note_path(noting, &subject);
        change = subject.change ? subject.change : change;
    }
    for (size_t i = 0; i < 2; i++) {
        if (is_kept[i])
            note_moving_tree(noting, &(struct move){ change, .leaves = true }, paths[i], paths[!i]);
    }
    for (size_t i = 0; i < 2; i++) {
        if (is_kept[!i])
            note_moving_tree(noting, &(struct move){ change, .arrives = true }, paths[i],
                             paths[!i]);
    }
}

static void note_link(struct noting *noting)
{
    struct keep *keep = noting->keep;
    const struct keep_call *call = noting->call;
    bool is_followed = !keep_scope_leaves_out(&keep->scope, call->to);
    if (access(call->to, F_OK) == 0)
        return;
    if (is_followed)
        note_path(noting, &(struct subject){ call->to, KEPT_COPY });
    /* A write through the new name would not lead us to the old one. Nobody writes to an object. */
    if ((!is_followed || !path_below(call->path, keep->project)) &&
        !keep_scope_leaves_out(&keep->scope, call->path) &&
        !classify_is_in_object_store(call->path))
        note_path(noting, &(struct subject){ call->path, KEPT_COPY, .gains_unseen_name = true });
}

/* What the kernel will refuse needs no question. */
static bool call_must_fail(const struct keep_call *call)
{
    auto_free char *parent = path_parent(call->path);
    return access(call->action == KEEP_WRITE ? call->path : parent, W_OK) < 0 &&
           call->action != KEEP_LINK;
}

enum keep_result keep_note_call(struct keep *keep, const struct keep_call *call, bool loses,
                                struct error *why)
{
    struct noting noting = { keep, call, loses, why, .digest_budget = MOVED_DIGEST_BYTES_MAX };
    switch (call->action) {
    case KEEP_WRITE:
    case KEEP_ACCESS_LIST:
        note_in_place(&noting, KEPT_COPY);
        break;
    case KEEP_MODE:
        note_in_place(&noting, KEPT_MOVED);
        break;
    case KEEP_CREATE:
    case KEEP_REMOVE:
        note_path(&noting, &(struct subject){ call->path, KEPT_LINK });
        break;
    case KEEP_LINK:
        note_link(&noting);
        break;
    case KEEP_RENAME:
        note_rename(&noting);
        note_unpacked_refs(&noting);
        break;
    case KEEP_EXCHANGE:
        note_exchange(&noting);
        break;
    }

    for (size_t i = 0; i < noting.named_count; i++) {
        struct keep_path *entry = keep_path_claim(keep, map_key(noting.named[i]));
        entry->called_us = clock_now_us();
        pthread_mutex_lock(&keep->mutex);
        entry->calls_under_way--;
        pthread_mutex_unlock(&keep->mutex);
        keep_path_release(keep, entry);
    }
    return noting.result == KEEP_FAILED && call_must_fail(call) ? KEEP_NOT_NEEDED : noting.result;
}
