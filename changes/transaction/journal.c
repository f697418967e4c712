#include "changes/transaction/journal.h"

#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/system/dirs.h"
#include "base/text.h"
#include "changes/files.h"

enum {
    /* Past this many files, flushing their whole filesystem once is the quicker way. */
    SYNC_ONE_BY_ONE_MAX = 100
};

static const char *const marker_names[] = {
    [JOURNAL_PREPARING] = "preparing", [JOURNAL_MOVING] = "moving",   [JOURNAL_UNDONE] = "undone",
    [JOURNAL_COMMITTED] = "committed", [JOURNAL_APPLIED] = "applied",
};

static char *journal_path(const char *name)
{
    auto_free char *applies = dirs_state("applies");
    return path_join(applies, name);
}

static char *work_name(const struct journal *journal)
{
    return xasprintf(".shadow-wrap-apply-%s", journal->name);
}

int journal_lock(struct error *err)
{
    auto_free char *applies = dirs_state("applies");
    auto_free char *path = journal_path("lock");
    int result = dir_make_all(AT_FDCWD, applies, 0700, err);
    if (result < 0)
        return result;
    auto_close int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_set(err, negative_errno(), "cannot open %s", path);
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return take_fd(&fd);
    say("waiting for another apply to end");
    if (flock(fd, LOCK_EX) < 0)
        return error_set(err, negative_errno(), "cannot lock %s", path);
    return take_fd(&fd);
}

void journal_list(struct strv *names)
{
    auto_free char *applies = dirs_state("applies");
    auto_close int fd = open(applies, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        (void)files_list(fd, ".", names);
    for (size_t i = names->count; i-- > 0;) {
        if (!strchr(names->items[i], '-'))
            strv_remove(names, i);
    }
}

enum journal_state journal_state_of(const char *name)
{
    auto_free char *dir = journal_path(name);
    for (size_t state = ARRAY_SIZE(marker_names); state-- > 0;) {
        auto_free char *marker = path_join(dir, marker_names[state]);
        /* Only a marker that is surely missing counts as missing, or a journal could be lost. */
        if (access(marker, F_OK) == 0 || errno != ENOENT)
            return (enum journal_state)state;
    }
    return JOURNAL_ABSENT;
}

static int open_folder(const char *name, struct journal **out, struct error *err)
{
    auto_free char *path = journal_path(name);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_set(err, negative_errno(), "cannot open %s", path);
    struct journal *journal = xmalloc(sizeof(*journal));
    *journal = (struct journal){ .name = xstrdup(name), .dir_fd = fd };
    for (unsigned i = 0; i < LAYERS_MAX; i++)
        journal->work_fds[i] = -1;
    *out = journal;
    return 0;
}

/* Everything that recovery needs is on the disk before the marker is. */
static int create_contents(struct journal *journal, const struct layers *layers, struct error *err)
{
    int result = 0;
    for (unsigned i = 0; result == 0 && i < layers->count; i++) {
        auto_free char *folder = xasprintf("%u", i);
        result = layers_create(journal->dir_fd, i, layers->items[i].root, err);
        if (result == 0 && (result = files_sync(journal->dir_fd, folder)) < 0)
            return error_set(err, result, "cannot save the journal");
    }
    auto_free char *version = xasprintf("%d\n", STAGE_FORMAT_VERSION);
    if (result == 0)
        result = layers_open(journal->dir_fd, &journal->layers, err);
    if (result == 0)
        result = layers_check(&journal->layers, &journal->changes, err);
    if (result == 0)
        result = file_replace(journal->dir_fd, marker_names[JOURNAL_PREPARING], version,
                              strlen(version), 0600, err);
    if (result < 0)
        return result;
    auto_close int above_fd = openat(journal->dir_fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    result = above_fd < 0 ? negative_errno() : files_sync(above_fd, ".");
    return result < 0 ? error_set(err, result, "cannot save the journal") : 0;
}

/* Later than every other, even if the clock was set back: rollbacks go by this order. */
static unsigned long long next_number(void)
{
    auto_strv struct strv names = { 0 };
    journal_list(&names);
    unsigned long long last = names.count ? strtoull(names.items[names.count - 1], NULL, 10) : 0;
    unsigned long long now = (unsigned long long)time(NULL);
    return now > last ? now : last + 1;
}

int journal_create(const char *owner, const struct layers *layers, struct journal **out,
                   struct error *err)
{
    auto_free char *name = xasprintf("%012llu-%s", next_number(), owner);
    auto_free char *path = journal_path(name);
    if (mkdir(path, 0700) < 0)
        return error_set(err, negative_errno(), "cannot make %s", path);

    auto_journal struct journal *journal = NULL;
    int result = open_folder(name, &journal, err);
    if (result == 0)
        result = create_contents(journal, layers, err);
    if (result < 0) {
        (void)journal_remove(name, NULL);
        return result;
    }
    *out = take_ptr(&journal);
    return 0;
}

static int check_version(const struct journal *journal, struct error *err)
{
    if (journal->state == JOURNAL_ABSENT)
        return error_plain(err, -ENOENT, "it has no state");
    auto_buf struct buf text = { 0 };
    int result = file_read(journal->dir_fd, marker_names[journal->state], 32, &text, err);
    if (result == 0 && strtol(buf_text(&text), NULL, 10) != STAGE_FORMAT_VERSION)
        return error_set(err, -EINVAL, "it is from another version of shadow-wrap");
    return result;
}

int journal_open(const char *name, struct journal **out, struct error *err)
{
    auto_journal struct journal *journal = NULL;
    int result = open_folder(name, &journal, err);
    if (result < 0)
        return result;
    journal->state = journal_state_of(name);
    result = check_version(journal, err);
    if (result == 0)
        result = layers_open(journal->dir_fd, &journal->layers, err);
    if (result < 0)
        return error_prefix(err, result, "cannot read the journal %s", name);

    auto_free char *work = work_name(journal);
    for (unsigned i = 0; i < journal->layers.count; i++)
        journal->work_fds[i] = files_open_directory(journal->layers.items[i].real_fd, work);
    *out = take_ptr(&journal);
    return 0;
}

int journal_load_changes(struct journal *journal, struct error *err)
{
    int result = files_load_changes(journal->dir_fd, "changes", &journal->changes, err);
    if (result < 0)
        return error_prefix(err, result, "cannot read the journal %s", journal->name);
    result = layers_check(&journal->layers, &journal->changes, err);
    changes_for_each(change, &journal->changes) {
        if (result == 0 && change->layer && text_starts(journal_owner(journal->name), JOURNAL_UNDO))
            change_name_below(change, journal->layers.items[change->layer].root);
    }
    return result;
}

int journal_save_changes(const struct journal *journal, struct error *err)
{
    return files_save_changes(journal->dir_fd, "changes", &journal->changes, err);
}

const char *journal_owner(const char *name)
{
    return strchr(name, '-') + 1;
}

void journal_list_finished(const char *project, bool undos, struct strv *out)
{
    auto_strv struct strv names = { 0 };
    journal_list(&names);
    for (size_t i = names.count; i-- > 0;) {
        const char *name = names.items[i];
        auto_free char *folder = journal_path(name);
        auto_free char *link = path_join(folder, "0/root");
        auto_free char *root = link_read(AT_FDCWD, link);
        if (text_starts(journal_owner(name), JOURNAL_UNDO) == undos &&
            (!project || text_is(project, root)) && journal_state_of(name) == JOURNAL_APPLIED)
            strv_add(out, name);
    }
}

int journal_mark(struct journal *journal, enum journal_state state, struct error *err)
{
    int fd = journal->dir_fd;
    if (renameat(fd, marker_names[journal->state], fd, marker_names[state]) < 0)
        return error_set(err, negative_errno(), "cannot update the journal");
    journal->state = state;
    int result = files_sync(fd, ".");
    return result < 0 ? error_set(err, result, "cannot update the journal") : 0;
}

int journal_remove(const char *name, struct error *err)
{
    auto_free char *path = journal_path(name);
    enum journal_state state = journal_state_of(name);
    if (state != JOURNAL_ABSENT) {
        auto_free char *marker = path_join(path, marker_names[state]);
        if (unlink(marker) < 0)
            return error_set(err, negative_errno(), "cannot remove %s", marker);
    }
    return dir_remove_all(AT_FDCWD, path, err);
}

void journal_free(struct journal *journal)
{
    if (!journal)
        return;
    for (unsigned i = 0; i < LAYERS_MAX; i++)
        close_fd(&journal->work_fds[i]);
    close_fd(&journal->dir_fd);
    layers_close(&journal->layers);
    changes_free(&journal->changes);
    free(journal->name);
    free(journal);
}

static int make_work(int real_fd, const char *name)
{
    if (mkdirat(real_fd, name, 0700) < 0)
        return negative_errno();
    auto_close int fd = files_open_directory(real_fd, name);
    if (fd < 0)
        return fd;
    /* Keeps the folder out of `git status` and `git add`, should it outlive us. */
    auto_close int ignore_fd = openat(fd, ".gitignore", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    int result = ignore_fd < 0 ? negative_errno() : write_all(ignore_fd, "*\n", 2);
    if (result == 0)
        result = files_sync(real_fd, ".");
    return result < 0 ? result : take_fd(&fd);
}

int journal_make_work(struct journal *journal, struct error *err)
{
    auto_free char *name = work_name(journal);
    changes_for_each(change, &journal->changes) {
        const struct layer *layer = &journal->layers.items[change->layer];
        int *fd = &journal->work_fds[change->layer];
        if (*fd < 0 && (*fd = make_work(layer->real_fd, name)) < 0)
            return error_set(err, *fd, "cannot write in %s", layer->root);
    }
    return 0;
}

int journal_remove_work(struct journal *journal, struct error *err)
{
    auto_free char *name = work_name(journal);
    for (unsigned i = 0; i < journal->layers.count; i++) {
        int real_fd = journal->layers.items[i].real_fd;
        close_fd(&journal->work_fds[i]);
        struct entry work = { 0 };
        if (real_fd < 0 || (files_inspect(real_fd, name, &work) == 0 && !work.mode))
            continue;
        int result = dir_remove_all(real_fd, name, err);
        if (result < 0)
            return result;
        (void)files_sync(real_fd, ".");
    }
    return 0;
}

static struct slot make_slot(const struct journal *journal, const struct change *change, int dir_fd,
                             const char *suffix)
{
    struct slot slot = { .dir_fd = dir_fd };
    snprintf(slot.name, sizeof(slot.name), "%td.%s", change - journal->changes.items, suffix);
    return slot;
}

struct slot journal_new_slot(const struct journal *journal, const struct change *change)
{
    return make_slot(journal, change, journal->work_fds[change->layer], "new");
}

struct slot journal_old_slot(const struct journal *journal, const struct change *change)
{
    return make_slot(journal, change, journal->work_fds[change->layer], "old");
}

struct slot journal_saved_slot(const struct journal *journal, const struct change *change)
{
    return make_slot(journal, change, journal->layers.items[change->layer].files_fd, "old");
}

static int duplicate(struct slot from, struct slot to)
{
    struct entry entry;
    int result = files_inspect(from.dir_fd, from.name, &entry);
    if (result < 0 || !entry.mode)
        return result < 0 ? result : -ENOENT;
    /* A link costs nothing, and a rollback then brings back the very same file. But a file with
     * another name can still be written to. */
    struct stat st;
    if (!S_ISDIR(entry.mode) && fstatat(from.dir_fd, from.name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
        st.st_nlink == 1 && linkat(from.dir_fd, from.name, to.dir_fd, to.name, 0) == 0)
        return 0;
    return files_copy(from.dir_fd, from.name, &entry, to.dir_fd, to.name);
}

int journal_duplicate(const struct journal *journal, journal_slot_fn *from, journal_slot_fn *to,
                      struct error *err)
{
    changes_for_each(change, &journal->changes) {
        if (!change->before.mode)
            continue;
        int result = duplicate(from(journal, change), to(journal, change));
        /* A directory that stays has a slot only if its access lists change. */
        if (result < 0 && !(result == -ENOENT && change_is_directory_mode(change)))
            return error_set(err, result, "cannot copy the earlier %s", change->name);
    }
    return journal_sync_slots(journal, to, err);
}

static int sync_folder(int dir_fd, bool whole_filesystem)
{
    if (!whole_filesystem)
        return files_sync(dir_fd, ".");
    auto_close int fd = files_open_directory(dir_fd, ".");
    return fd < 0 ? fd : syncfs(fd) < 0 ? negative_errno() : 0;
}

static bool is_last_of_layer(const struct changes *list, const struct change *change)
{
    return change + 1 == list->items + list->count || change[1].layer != change->layer;
}

int journal_sync_slots(const struct journal *journal, journal_slot_fn *kind, struct error *err)
{
    bool many = journal->changes.count > SYNC_ONE_BY_ONE_MAX;
    changes_for_each(change, &journal->changes) {
        struct slot slot = kind(journal, change);
        int result = many ? 0 : files_sync(slot.dir_fd, slot.name);
        if (result == 0 && is_last_of_layer(&journal->changes, change))
            result = sync_folder(slot.dir_fd, many);
        if (result < 0)
            return error_set(err, result, "cannot write %s to the disk", change->name);
    }
    return 0;
}

int journal_sync_project(const struct journal *journal, struct error *err)
{
    bool many = journal->changes.count > SYNC_ONE_BY_ONE_MAX;
    changes_for_each(change, &journal->changes) {
        auto_free char *dir =
            change_is_directory_mode(change) ? xstrdup(change->path) : path_parent(change->path);
        int result = many ? 0 : files_sync(journal->layers.items[change->layer].real_fd, dir);
        if (result == 0 && is_last_of_layer(&journal->changes, change))
            result = sync_folder(journal->work_fds[change->layer], many);
        if (result < 0)
            return error_set(err, result, "cannot write %s to the disk", change->name);
    }
    return 0;
}
