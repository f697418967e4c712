#include "changes/stage/engine.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/id.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/classify.h"
#include "changes/files.h"
#include "changes/git/index.h"
#include "changes/owner.h"
#include "changes/stage/baseline.h"
#include "changes/stage/overlay.h"
#include "changes/stage/repositories.h"
#include "changes/stage/touched.h"

/* A file of no name, or else one that has had a name for a moment. */
static int make_unseen_file(int dir_fd)
{
    int fd = openat(dir_fd, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (fd >= 0)
        return fd;
    char name[] = ".shadow-wrap-clock-01234567";
    id_random_hex(strrchr(name, '-') + 1, 8);
    fd = openat(dir_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    unlinkat(dir_fd, name, 0);
    return fd;
}

static int64_t stamp_file(int fd)
{
    struct stat st;
    if (fd < 0 || futimens(fd, NULL) < 0 || fstat(fd, &st) < 0)
        return clock_wall_ms() * (NS_PER_SECOND / 1000);
    return st.st_ctim.tv_sec * NS_PER_SECOND + st.st_ctim.tv_nsec;
}

/* Asks the filesystem's own clock, which need not be ours, and which moves in ticks. Every stamp
 * so far is before the result, and no later one is. scan.c allows for ticks of whole seconds. */
static int64_t wait_for_next_stamp(int dir_fd)
{
    auto_close int fd = make_unseen_file(dir_fd);
    int64_t first = stamp_file(fd), next = stamp_file(fd);
    for (int i = 0; i < 100 && next == first && first % NS_PER_SECOND; i++) {
        nanosleep(&(struct timespec){ .tv_nsec = 200000 }, NULL);
        next = stamp_file(fd);
    }
    return next;
}

/* A volatile overlay marks its work directory, and refuses one that is marked. */
static int renew_work(const struct stage *stage, unsigned layer, struct error *err)
{
    auto_free char *work = stage_layer_path(stage, layer, "work");
    int result = dir_remove_all(AT_FDCWD, work, err);
    return result < 0 ? result : dir_make_all(AT_FDCWD, work, 0700, err);
}

static int try_overlay(const struct stage *stage, unsigned layer, struct error *err)
{
    const char *root = stage->layers.items[layer].root;
    auto_free char *upper = stage_layer_path(stage, layer, "files");
    auto_free char *work = stage_layer_path(stage, layer, "work");
    /* Without attributes the mount succeeds, and then cannot remember a replaced directory. */
    if (setxattr(work, "user.shadow-wrap", "", 0, 0) < 0)
        return error_set(err, negative_errno(), "the state directory takes no extended attributes");

    auto_close int lower_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    auto_close int upper_fd = open(upper, O_PATH | O_DIRECTORY | O_CLOEXEC);
    auto_close int work_fd = open(work, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct stat st;
    if (fstat(lower_fd, &st) < 0 || st.st_uid != geteuid() || st.st_gid != getegid())
        return error_set(err, -EINVAL, "%s belongs to another user or group", root);

    auto_free char *options = xasprintf("lowerdir=/proc/self/fd/%d,upperdir=/proc/self/fd/%d,"
                                        "workdir=/proc/self/fd/%d,userxattr,volatile",
                                        lower_fd, upper_fd, work_fd);
    if (mount("overlay", root, "overlay", 0, options) < 0)
        return error_set(err, -EINVAL,
                         "overlayfs refuses %s, its filesystem or a mount inside it (%s)", root,
                         strerror(errno));
    /* The kernel falls back to read-only when it cannot use the work directory. */
    int result = access(root, W_OK) < 0 && errno == EROFS
                     ? error_set(err, -EINVAL, "overlayfs cannot write to the state directory")
                     : 0;
    umount2(root, MNT_DETACH);
    return result;
}

static int try_overlays(const struct stage *stage, struct error *err)
{
    /* Root too gets a user namespace in the jail, and there mounts inside the project matter. */
    if ((geteuid() == 0 && owner_enter_namespace() < 0) || unshare(CLONE_NEWNS) < 0)
        return error_set(err, negative_errno(), "cannot make a mount namespace");
    int result = 0;
    for (unsigned layer = 0; result == 0 && layer < stage->layers.count; layer++) {
        result = renew_work(stage, layer, err);
        if (result == 0)
            result = try_overlay(stage, layer, err);
    }
    return result;
}

static int copy_path(const struct layer *layer, unsigned number, const char *path, int to_fd,
                     struct changes *baseline)
{
    struct entry real;
    int result = files_inspect(layer->real_fd, path, &real);
    if (result < 0 || !real.mode)
        return result;
    result = files_copy(layer->real_fd, path, &real, to_fd, path_name(path));
    /* What we cannot read or make, the command could not use. It is left out, not deleted. */
    if (result == -EACCES || result == -EPERM || result == -ENOENT)
        return 0;
    if (result < 0)
        return result;

    struct change *record = changes_add(baseline, number, path);
    record->flags = CHANGE_SETTLED;
    record->before = real;
    if (S_ISREG(real.mode) && classify_is_git_index(record->name))
        record->index_before = git_index_digest_at(layer->files_fd, path);
    return files_inspect(to_fd, path_name(path), &record->after);
}

static int copy_directory(const struct layer *layer, unsigned number, const char *path,
                          struct changes *baseline, struct error *err)
{
    auto_strv struct strv names = { 0 };
    auto_close int to_fd = files_open_directory(layer->files_fd, path);
    int result = to_fd < 0 ? to_fd : files_list(layer->real_fd, path, &names);
    if (result < 0)
        return error_set(err, result, "cannot copy %s/%s", layer->root, path);
    for (size_t i = 0; i < names.count; i++) {
        auto_free char *child = xasprintf("%s%s%s", path, *path ? "/" : "", names.items[i]);
        result = copy_path(layer, number, child, to_fd, baseline);
        if (result < 0)
            return error_set(err, result, "cannot copy %s/%s", layer->root, child);
    }
    return 0;
}

/* The baseline doubles as the queue of directories to visit. */
static int copy_layers(const struct stage *stage, struct error *err)
{
    auto_changes struct changes baseline = { 0 };
    int result = 0;
    for (unsigned number = 0; result == 0 && number < stage->layers.count; number++) {
        const struct layer *layer = &stage->layers.items[number];
        size_t next = baseline.count;
        auto_strv struct strv stale = { 0 };
        result = files_list(layer->files_fd, ".", &stale);
        for (size_t i = 0; result == 0 && i < stale.count; i++)
            result = dir_remove_all(layer->files_fd, stale.items[i], err);
        if (result == 0)
            result = copy_directory(layer, number, "", &baseline, err);
        for (; result == 0 && next < baseline.count; next++) {
            if (S_ISDIR(baseline.items[next].before.mode))
                result = copy_directory(layer, number, baseline.items[next].path, &baseline, err);
        }
    }
    changes_sort(&baseline);
    return result < 0 ? result : baseline_save(stage, &baseline, err);
}

static int begin_first(struct stage *stage, enum stage_engine wanted, struct error *why_copy,
                       struct error *err)
{
    /* The command sees the top of the stage in place of the top of the project. */
    for (unsigned i = 0; i < stage->layers.count; i++) {
        auto_free char *files = stage_layer_path(stage, i, "files");
        const struct layer *layer = &stage->layers.items[i];
        struct stat st;
        int result = files_copy_directory_lists(layer->real_fd, "", layer->files_fd, "");
        if (result < 0 || fstat(layer->real_fd, &st) < 0 ||
            chmod(files, (st.st_mode & ACCESSPERMS) | S_IRWXU) < 0)
            return error_set(err, result < 0 ? result : negative_errno(), "cannot prepare stage %s",
                             stage->id);
    }
    if (wanted == STAGE_OVERLAY) {
        stage->engine = STAGE_OVERLAY;
        return try_overlays(stage, err);
    }
    stage->engine =
        wanted == STAGE_AUTO && try_overlays(stage, why_copy) == 0 ? STAGE_OVERLAY : STAGE_COPY;
    return stage->engine == STAGE_COPY ? copy_layers(stage, err) : 0;
}

/* A staged file that was no change would only hide what the user has done to it since. */
static int uncover_settled(const struct stage *stage, struct error *err)
{
    auto_changes struct changes baseline = { 0 };
    auto_changes struct changes kept = { 0 };
    int result = baseline_load(stage, &baseline, err);
    if (result < 0)
        return result;
    changes_for_each(record, &baseline) {
        int upper_fd = stage->layers.items[record->layer].files_fd;
        if ((record->flags & (CHANGE_SETTLED | CHANGE_APPLIED)) == CHANGE_SETTLED &&
            !S_ISDIR(record->after.mode) && overlay_shows_through(upper_fd, record->path)) {
            auto_close int dir_fd = files_open_parent(upper_fd, record->path);
            if (dir_fd >= 0 && unlinkat(dir_fd, path_name(record->path), 0) == 0)
                continue;
        }
        changes_add_copy(&kept, record);
    }
    return kept.count == baseline.count ? 0 : baseline_save(stage, &kept, err);
}

static int begin_again(struct stage *stage, enum stage_engine wanted, struct error *err)
{
    if (stage->applied)
        return error_set(err, -EINVAL, "stage %s has just been applied", stage->id);
    if (wanted != STAGE_AUTO && wanted != stage->engine)
        return error_set(err, -EINVAL, "stage %s keeps the engine that it began with: %s",
                         stage->id, stage_engine_names[stage->engine]);
    /* What the user did since the last run is judged now, before the new beginning hides it. */
    auto_changes struct changes changes = { 0 };
    int result = stage_settle(stage, NULL, &changes, err);
    return result == 0 && stage->engine == STAGE_OVERLAY ? uncover_settled(stage, err) : result;
}

int engine_begin(struct stage *stage, enum stage_engine wanted, struct error *why_copy,
                 struct error *err)
{
    auto_changes struct changes baseline = { 0 };
    int result = layers_check(&stage->layers, &baseline, err);
    if (result == 0 && stage->runs)
        result = baseline_load(stage, &baseline, err);
    if (result < 0)
        return result;
    int64_t began_ns = INT64_MAX;
    for (unsigned i = 0; i < stage->layers.count; i++) {
        int64_t stamp_ns = wait_for_next_stamp(stage->layers.items[i].real_fd);
        began_ns = stamp_ns < began_ns ? stamp_ns : began_ns;
    }
    result = repositories_note_refs(stage, &baseline, err);
    if (result == 0)
        result = stage->engine == STAGE_AUTO ? begin_first(stage, wanted, why_copy, err)
                                             : begin_again(stage, wanted, err);
    for (unsigned i = 0; result == 0 && stage->engine == STAGE_OVERLAY && i < stage->layers.count;
         i++)
        result = renew_work(stage, i, err);
    if (result < 0)
        return result;

    /* Staged files are known by their stamps too, so none that exists may get the same again. */
    if (stage->engine == STAGE_COPY || stage->runs)
        (void)wait_for_next_stamp(stage->dir_fd);
    touched_forget(stage);
    stage->began_ns = began_ns;
    stage->runs++;
    stage->ending = STAGE_NOT_ENDED;
    stage->pending = STAGE_UNCOUNTED;
    return stage_save(stage, false, err);
}

int engine_end(struct stage *stage, const struct held_index *held, struct changes *out,
               struct error *err)
{
    int result = stage_settle(stage, held, out, err);
    stage->pending = result < 0 ? STAGE_UNCOUNTED : (int64_t)out->count;
    int saved = stage_save(stage, stage->pending != 0, result < 0 ? NULL : err);
    return result < 0 ? result : saved;
}

void held_index_open(const struct stage *stage, struct held_index *out)
{
    *out = (struct held_index){ .layer = stage->layers.count - 1 };
    const struct layer *layer = &stage->layers.items[out->layer];
    auto_buf struct buf pointer = { 0 };
    const char *worktree = NULL;
    if (out->layer &&
        files_read(stage->layers.items[0].real_fd, ".git", S_IFREG, STAGE_PATH_MAX, &pointer) ==
            0 &&
        pointer.len)
        worktree = strstr(text_trim(pointer.data), "/worktrees/");

    out->path = worktree ? xasprintf("worktrees/%s/index", path_name(worktree))
                         : xstrdup(out->layer ? "index" : ".git/index");
    out->fd = files_open(layer->real_fd, out->path);
}

void held_index_close(struct held_index *held)
{
    if (held->path)
        close_fd(&held->fd);
    free(take_ptr(&held->path));
}
