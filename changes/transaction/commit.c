#include "changes/transaction/commit.h"

#include <time.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/access_list.h"
#include "changes/classify.h"
#include "changes/files.h"
#include "changes/git/refs.h"

static int changed_meanwhile(const struct change *change, struct error *err)
{
    return error_plain(err, -ESTALE, "%s has just changed in the project", change->name);
}

static int check_untouched(const struct journal *journal, struct error *err)
{
    changes_for_each(change, &journal->changes) {
        struct entry now;
        int result =
            files_inspect(journal->layers.items[change->layer].real_fd, change->path, &now);
        if (result < 0)
            return error_set(err, result, "cannot inspect %s", change->name);
        if (!entry_is_untouched(&change->before, &now))
            return changed_meanwhile(change, err);
    }
    return 0;
}

static bool needs_new_slot(const struct change *change)
{
    return change->after.mode && !change_is_directory_mode(change);
}

static int write_content(struct slot slot, const struct layer *layer, const struct change *change)
{
    auto_close int fd =
        openat(slot.dir_fd, slot.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return negative_errno();
    int result = write_all(fd, buf_text(&change->content), change->content.len);
    auto_close int real_fd = files_open(layer->real_fd, change->path);
    if (result >= 0 && real_fd >= 0)
        result = access_list_copy(real_fd, fd);
    return result < 0 ? result : files_set_mode(slot.dir_fd, slot.name, change->after.mode);
}

/* In a stage no list can be written that names another user, so `sed -i` and its like drop a file's
 * and leave its mask as the mode of the whole group. */
static int put_back_list(struct slot slot, const struct layer *layer, const struct change *change)
{
    if (change->source || !S_ISREG(change->before.mode) || !S_ISREG(change->after.mode) ||
        (change->before.mode ^ change->after.mode) & S_IRWXG)
        return 0;
    auto_close int real_fd = files_open(layer->real_fd, change->path);
    auto_close int fd = access_list_is_on(real_fd) ? files_open(slot.dir_fd, slot.name) : -1;
    if (fd < 0 || access_list_is_on(fd))
        return 0;
    int result = access_list_copy(real_fd, fd);
    return result < 0 ? result : files_set_mode(slot.dir_fd, slot.name, change->after.mode);
}

/* Root, applying to another user's project, leaves it theirs. */
static void keep_owner(struct slot slot, int real_fd)
{
    struct stat st;
    if (geteuid() == 0 && fstat(real_fd, &st) == 0 &&
        fchownat(slot.dir_fd, slot.name, st.st_uid, st.st_gid, AT_SYMLINK_NOFOLLOW) < 0)
        say("cannot give a file to the project's owner: %s", strerror(errno));
}

static int fill_slot(struct slot slot, const struct layer *layer, struct change *change,
                     int64_t stamp_ns, struct error *err)
{
    struct entry wanted = change->after, made = { 0 };
    struct stat work;
    /* In a shared project, new directories go on handing down its group. */
    if (S_ISDIR(wanted.mode) && fstat(slot.dir_fd, &work) == 0)
        wanted.mode |= work.st_mode & S_ISGID;
    const char *source;
    int source_fd = layer_source(layer, change, &source);
    int result = change->flags & CHANGE_PARTIAL
                     ? write_content(slot, layer, change)
                     : files_copy(source_fd, source, &wanted, slot.dir_fd, slot.name);
    if (result >= 0)
        result = put_back_list(slot, layer, change);
    if (result >= 0 && !(change->flags & CHANGE_KEEPS_TIME))
        result = files_set_time(slot.dir_fd, slot.name, stamp_ns);
    if (result >= 0)
        result = files_inspect(slot.dir_fd, slot.name, &made);
    if (result >= 0 && entry_has_contents(&wanted))
        result = files_digest(slot.dir_fd, slot.name, wanted.mode, &wanted.digest);
    if (result < 0)
        return error_set(err, result, "cannot write %s", change->name);
    if (!digest_equal(&wanted.digest, &change->after.digest))
        return error_plain(err, -ESTALE, "the new %s has changed since it was read", change->name);

    keep_owner(slot, layer->real_fd);
    /* From here on `after` describes the new file, but for the staged one's identity. */
    change->after.mode = made.mode;
    change->after.size = made.size;
    change->after.modified_ns = made.modified_ns;
    return 0;
}

static int compare_staged_times(const void *left, const void *right)
{
    int64_t a = (*(struct change *const *)left)->after.modified_ns;
    int64_t b = (*(struct change *const *)right)->after.modified_ns;
    return (a > b) - (a < b);
}

/* Build tools must see the files as new, and in the order in which the run wrote them. */
static int fill_slots(struct journal *journal, const struct layers *layers, struct error *err)
{
    auto_free struct change **order = xcalloc(journal->changes.count + 1, sizeof(struct change *));
    size_t count = 0;
    changes_for_each(change, &journal->changes) {
        if (needs_new_slot(change))
            order[count++] = change;
    }
    qsort(order, count, sizeof(struct change *), compare_staged_times);

    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t stamp_ns = (int64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
    for (size_t i = 0; i < count; i++) {
        bool later = i + 1 < count && compare_staged_times(&order[i], &order[i + 1]) < 0;
        int result = fill_slot(journal_new_slot(journal, order[i]), &layers->items[order[i]->layer],
                               order[i], stamp_ns, err);
        if (result < 0)
            return result;
        stamp_ns += later;
    }
    return journal_sync_slots(journal, journal_new_slot, err);
}

/* A run cannot give a directory a list, so a staged one that differs is older than the user's, or
 * was inherited by a directory that the run made anew. Only then could its mask open the group. */
static bool gets_other_lists(const struct layer *layer, const struct change *change)
{
    const char *source;
    int source_fd = layer_source(layer, change, &source);
    auto_close int wanted_fd = files_open_directory(source_fd, source);
    auto_close int real_fd = files_open_directory(layer->real_fd, change->path);
    bool is_staged = layer->files_fd >= 0;
    if (is_staged)
        return change->after.mode & ~change->before.mode & S_IRWXG && !access_list_is_on(real_fd) &&
               access_list_is_on(wanted_fd);
    return access_lists_differ(real_fd, wanted_fd);
}

/* A directory that gets other access lists stays in place. Its slots are empty ones, which hold the
 * old lists and the new. */
static int fill_directory_slots(const struct journal *journal, const struct layers *layers,
                                struct error *err)
{
    changes_for_each(change, &journal->changes) {
        const struct layer *layer = &layers->items[change->layer];
        if (!change_is_directory_mode(change) || !gets_other_lists(layer, change))
            continue;
        struct slot old = journal_old_slot(journal, change),
                    new = journal_new_slot(journal, change);
        const char *source;
        int source_fd = layer_source(layer, change, &source);
        int result =
            files_copy_contents(layer->real_fd, change->path, S_IFDIR, old.dir_fd, old.name);
        if (result == 0)
            result = files_copy_contents(source_fd, source, S_IFDIR, new.dir_fd, new.name);
        if (result == 0)
            result = files_sync(old.dir_fd, old.name);
        if (result < 0)
            return error_set(err, result, "cannot copy the access list of %s", change->name);
    }
    return 0;
}

/* Looking after the rename leaves no moment in which the user's edit could slip past. */
static int check_taken_out(struct slot old, const struct change *change)
{
    struct entry taken;
    auto_strv struct strv inside = { 0 };
    int result = files_inspect(old.dir_fd, old.name, &taken);
    if (result >= 0 && S_ISDIR(taken.mode))
        result = files_list(old.dir_fd, old.name, &inside);
    if (result < 0)
        return result;
    return entry_looks_alike(&change->before, &taken) && !inside.count ? 0 : -ESTALE;
}

static int take_out(const struct journal *journal, const struct change *change, int parent_fd)
{
    struct slot old = journal_old_slot(journal, change);
    int result = files_move(parent_fd, path_name(change->path), old.dir_fd, old.name);
    return result < 0 ? result : check_taken_out(old, change);
}

static bool is_exchange(const struct change *change)
{
    return entry_has_contents(&change->before) && entry_has_contents(&change->after);
}

static int set_directory_mode(struct slot new, const struct change *change, int parent_fd,
                              const char *name)
{
    int result = files_copy_directory_lists(new.dir_fd, new.name, parent_fd, name);
    return result < 0 ? result : files_set_mode(parent_fd, name, change->after.mode);
}

static int put_in(const struct journal *journal, const struct change *change, int parent_fd)
{
    const char *name = path_name(change->path);
    if (change_is_directory_mode(change))
        return set_directory_mode(journal_new_slot(journal, change), change, parent_fd, name);

    struct slot new = journal_new_slot(journal, change), old = journal_old_slot(journal, change);
    int result = 0;
    /* An exchange means that the path is never missing. Not every filesystem has it. */
    if (is_exchange(change) &&
        renameat2(new.dir_fd, new.name, parent_fd, name, RENAME_EXCHANGE) == 0) {
        result = files_move(new.dir_fd, new.name, old.dir_fd, old.name);
        return result < 0 ? result : check_taken_out(old, change);
    }
    if (is_exchange(change))
        result = errno == EINVAL ? take_out(journal, change, parent_fd) : negative_errno();
    return result < 0 ? result : files_move(new.dir_fd, new.name, parent_fd, name);
}

static int step(const struct journal *journal, const struct change *change,
                int (*move)(const struct journal *, const struct change *, int), struct error *err)
{
    auto_close int parent_fd =
        files_open_parent(journal->layers.items[change->layer].real_fd, change->path);
    int result = parent_fd < 0 ? parent_fd : move(journal, change, parent_fd);
    if (result == -ESTALE || result == -EEXIST || result == -ELOOP || result == -ENOENT)
        return changed_meanwhile(change, err);
    if (result == -EXDEV || result == -EBUSY)
        return error_plain(err, result, "%s lies on another filesystem than the project",
                           change->name);
    return result < 0 ? error_set(err, result, "cannot change %s", change->name) : 0;
}

static int move_all(const struct journal *journal, struct error *err)
{
    const struct changes *list = &journal->changes;
    int result = 0;
    /* Removals go deepest first, and additions parents first. */
    for (size_t i = list->count; result == 0 && i-- > 0;) {
        const struct change *change = &list->items[i];
        if (change->before.mode && !is_exchange(change) && !change_is_directory_mode(change))
            result = step(journal, change, take_out, err);
    }
    for (size_t i = 0; result == 0 && i < list->count; i++) {
        if (list->items[i].after.mode)
            result = step(journal, &list->items[i], put_in, err);
    }
    return result < 0 ? result : journal_sync_project(journal, err);
}

static int transact(struct journal *journal, const struct layers *layers, struct error *err)
{
    int result = check_untouched(journal, err);
    if (result >= 0)
        result = journal_make_work(journal, err);
    if (result >= 0)
        result = fill_directory_slots(journal, layers, err);
    if (result >= 0)
        result = fill_slots(journal, layers, err);
    if (result >= 0)
        result = journal_save_changes(journal, err);
    if (result >= 0)
        result = journal_mark(journal, JOURNAL_MOVING, err);
    if (result >= 0)
        result = move_all(journal, err);
    if (result >= 0)
        result = journal_duplicate(journal, journal_old_slot, journal_saved_slot, err);
    return result < 0 ? result : journal_mark(journal, JOURNAL_COMMITTED, err);
}

int transaction_commit(const char *owner, const struct layers *layers,
                       const struct changes *changes, journal_ended_fn *ended, struct error *err)
{
    auto_close int lock_fd = journal_lock(err);
    if (lock_fd < 0)
        return lock_fd;
    auto_journal struct journal *journal = NULL;
    const char *untouched =
        text_starts(owner, JOURNAL_UNDO) ? "nothing was undone" : "nothing was applied";
    int result = recover_locked(layers->items[0].root, ended, err);
    if (result >= 0)
        result = journal_create(owner, layers, &journal, err);
    if (result < 0)
        return error_prefix(err, result, "%s", untouched);

    changes_for_each(change, changes) {
        if (!(change->flags & CHANGE_SELECTED))
            continue;
        struct change *copy = changes_add_copy(&journal->changes, change);
        if (change->flags & CHANGE_PARTIAL)
            buf_add(&copy->content, change->content.data, change->content.len);
        if ((!change->before.mode || !change->after.mode) && classify_is_ref(change->name)) {
            copy->before.digest = refs_packed_id(layers->items[change->layer].real_fd, change);
            copy->flags |= CHANGE_KNOWS_PACKED;
        }
    }
    result = transact(journal, layers, err);
    bool committed = journal->state == JOURNAL_COMMITTED;

    struct error unfinished;
    if (recover_journal(journal, ended, &unfinished) < 0) {
        say("%s; the next `shadow-wrap status` tries again", unfinished.text);
        if (!committed)
            return error_prefix(err, result, "it failed half way, and is not yet taken back");
    }
    return committed ? 0 : error_prefix(err, result, "%s", untouched);
}
