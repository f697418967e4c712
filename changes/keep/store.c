#include "changes/keep/store.h"

#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/system/dirs.h"
#include "base/text.h"
#include "changes/files.h"
#include "changes/transaction/journal.h"

enum {
    LOG_ROOM_STEP = 64 << 10,
};

static char *store_path(const char *name)
{
    auto_free char *top = dirs_state("undo");
    return path_join(top, name);
}

/* Numbers are kept as the targets of links, which are written whole and read in one call. */
static void set_number(int dir_fd, const char *name, int64_t value)
{
    auto_free char *text = xasprintf("%" PRId64, value);
    unlinkat(dir_fd, name, 0);
    if (symlinkat(text, dir_fd, name) < 0)
        return;
}

static int64_t get_number(int dir_fd, const char *name)
{
    auto_free char *text = link_read(dir_fd, name);
    long long value;
    return text && text_to_int(text, 0, INT64_MAX, &value) == 0 ? value : -1;
}

struct kept_name kept_name(uint64_t number)
{
    struct kept_name name;
    text_put_int(name.text, (long long)(number & INT64_MAX));
    return name;
}

static int open_parts(const char *path, int log_flags, struct kept_store *out)
{
    auto_close int dir_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir_fd < 0)
        return negative_errno();
    auto_close int log_fd = openat(dir_fd, "log", log_flags | O_RDWR | O_APPEND | O_CLOEXEC, 0600);
    if (log_fd < 0)
        return negative_errno();
    *out = (struct kept_store){ take_fd(&dir_fd), -1, take_fd(&log_fd) };
    return 0;
}

static int open_files(struct kept_store *store)
{
    store->files_fd = files_open_directory(store->dir_fd, "0/files");
    return store->files_fd < 0 ? store->files_fd : 0;
}

int kept_store_create(const char *session, const char *project, struct kept_store *out,
                      struct error *err)
{
    auto_free char *path = store_path(session);
    auto_buf struct buf heading = { 0 };
    kept_log_add_heading(&heading, project);
    struct kept_store store = { -1, -1, -1 };
    int result = dir_make_all(AT_FDCWD, path, 0700, NULL);
    if (result == 0)
        result = open_parts(path, O_CREAT | O_EXCL, &store);
    if (result == 0 && flock(store.log_fd, LOCK_EX) < 0)
        result = negative_errno();
    if (result == 0)
        result = layers_create(store.dir_fd, 0, project, NULL);
    if (result == 0)
        result = open_files(&store);
    if (result == 0)
        result = kept_store_append(&store, &heading, true);
    if (result < 0) {
        kept_store_close(&store, -1);
        (void)dir_remove_all(AT_FDCWD, path, NULL);
        return error_set(err, result, "cannot make %s", path);
    }
    set_number(store.dir_fd, "supervisor", getpid());
    *out = store;
    return 0;
}

int kept_store_append(struct kept_store *store, const struct buf *records, bool is_new_change)
{
    if (is_new_change && store->log_room - store->log_size < LOG_ROOM_STEP / 2) {
        if (fallocate(store->log_fd, FALLOC_FL_KEEP_SIZE, store->log_size, LOG_ROOM_STEP) < 0 &&
            (errno == ENOSPC || errno == EDQUOT))
            return negative_errno();
        store->log_room = store->log_size + LOG_ROOM_STEP;
    }
    int result = write_all(store->log_fd, records->data, records->len);
    if (result == 0)
        store->log_size += (int64_t)records->len;
    else if (ftruncate(store->log_fd, store->log_size) < 0)
        close_fd(&store->log_fd); /* nothing may follow half a record */
    return result;
}

void kept_store_close(struct kept_store *store, int64_t bytes)
{
    if (bytes >= 0) {
        /* Gives back the room that was set aside. */
        if (ftruncate(store->log_fd, store->log_size) == 0)
            set_number(store->dir_fd, "size", bytes + store->log_size);
        unlinkat(store->dir_fd, "supervisor", 0);
    }
    close_fd(&store->dir_fd);
    close_fd(&store->files_fd);
    close_fd(&store->log_fd);
}

int kept_store_open(const char *session, struct kept_store *out, struct kept_log *log,
                    struct error *err)
{
    auto_free char *path = store_path(session);
    auto_buf struct buf text = { 0 };
    struct kept_store store = { -1, -1, -1 };
    int result = open_parts(path, 0, &store);
    if (result == 0)
        result = open_files(&store);
    if (result == 0)
        result = fd_read_all(store.log_fd, (size_t)1 << 31, &text);
    if (result < 0)
        (void)error_plain(err, result, "%s", strerror(-result));
    else
        result = kept_log_parse(buf_text(&text), text.len, log, err);
    if (result < 0) {
        kept_store_close(&store, -1);
        return error_prefix(err, result, "cannot read what session %.8s kept", session);
    }
    store.log_size = (int64_t)text.len;
    *out = store;
    return 0;
}

static int compare_sessions(const void *left, const void *right)
{
    const struct kept_session *a = left, *b = right;
    return (a->active_ns > b->active_ns) - (a->active_ns < b->active_ns);
}

void kept_sessions_list(struct kept_sessions *out)
{
    auto_free char *top = dirs_state("undo");
    auto_close int top_fd = open(top, O_PATH | O_DIRECTORY | O_CLOEXEC);
    auto_strv struct strv names = { 0 };
    (void)files_list(top_fd, ".", &names);
    for (size_t i = 0; i < names.count; i++) {
        auto_free char *log = path_join(names.items[i], "log");
        auto_free char *root = path_join(names.items[i], "0/root");
        auto_close int fd = openat(top_fd, log, O_RDONLY | O_CLOEXEC);
        struct stat st;
        if (fd < 0 || fstat(fd, &st) < 0)
            continue;
        char *project = link_read(top_fd, root);
        array_add(out, (struct kept_session){
                           .id = xstrdup(names.items[i]),
                           .project = project ? project : xstrdup("/nonexistent"),
                           .active_ns = files_entry_of(&st).modified_ns,
                           .is_running = flock(fd, LOCK_SH | LOCK_NB) < 0 ||
                                         (!st.st_size && st.st_mtime > clock_wall_ms() / 1000 - 60),
                       });
    }
    array_sort(out, compare_sessions);
}

void kept_sessions_free(struct kept_sessions *list)
{
    array_for_each(session, list) {
        free(session->id);
        free(session->project);
    }
    array_free(list);
}

char *kept_store_left_by(pid_t supervisor)
{
    auto_kept_sessions struct kept_sessions sessions = { 0 };
    kept_sessions_list(&sessions);
    for (size_t i = sessions.count; i-- > 0;) {
        auto_free char *folder = store_path(sessions.items[i].id);
        auto_free char *link = path_join(folder, "supervisor");
        if (!sessions.items[i].is_running && get_number(AT_FDCWD, link) == supervisor)
            return take_ptr(&sessions.items[i].id);
    }
    return NULL;
}

int kept_session_remove(const char *session, struct error *err)
{
    auto_strv struct strv journals = { 0 };
    journal_list_finished(NULL, true, &journals);
    for (size_t i = 0; i < journals.count; i++) {
        if (text_is(text_after(journal_owner(journals.items[i]), JOURNAL_UNDO), session))
            (void)journal_remove(journals.items[i], NULL);
    }
    /* The log goes last, so that a removal that was cut short is taken up again. */
    auto_free char *path = store_path(session);
    auto_free char *layer = path_join(path, "0");
    int result = dir_remove_all(AT_FDCWD, layer, err);
    return result < 0 ? result : dir_remove_all(AT_FDCWD, path, err);
}

static int64_t session_size(const struct kept_session *session)
{
    auto_free char *path = store_path(session->id);
    auto_close int dir_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int64_t size = get_number(dir_fd, "size");
    if (size >= 0)
        return size;
    auto_close int files_fd = files_open_directory(dir_fd, "0/files");
    auto_dir DIR *files = files_fd < 0 ? NULL : fdopendir(take_fd(&files_fd));
    struct stat st;
    size = fstatat(dir_fd, "log", &st, 0) == 0 ? st.st_size : 0;
    for (const struct dirent *item; files && (item = readdir(files));) {
        if (*item->d_name != '.' &&
            fstatat(dirfd(files), item->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0)
            size += st.st_size < st.st_blocks * 512 ? st.st_size : st.st_blocks * 512;
    }
    if (!session->is_running)
        set_number(dir_fd, "size", size);
    return size;
}

void kept_sessions_prune(int64_t max_bytes, int64_t max_age_ms)
{
    auto_kept_sessions struct kept_sessions sessions = { 0 };
    kept_sessions_list(&sessions);
    int64_t total = 0, oldest_ms = clock_wall_ms(), limit_ms = oldest_ms - max_age_ms;
    array_for_each(session, &sessions)
        total += session->is_running ? session_size(session) : 0;
    for (size_t i = sessions.count; i-- > 0;) {
        const struct kept_session *session = &sessions.items[i];
        int64_t active_ms = session->active_ns / NS_PER_MS;
        if (session->is_running)
            continue;
        if (active_ms < limit_ms || (total += session_size(session)) > max_bytes)
            (void)kept_session_remove(session->id, NULL);
        else
            oldest_ms = active_ms;
    }
    auto_free char *note = store_path("oldest");
    set_number(AT_FDCWD, note, oldest_ms);
}

bool kept_sessions_expired(int64_t max_age_ms)
{
    auto_free char *note = store_path("oldest");
    int64_t oldest_ms = get_number(AT_FDCWD, note);
    return oldest_ms >= 0 && oldest_ms < clock_wall_ms() - max_age_ms;
}
