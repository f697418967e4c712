#include "changes/stage/repositories.h"

#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "changes/classify.h"
#include "changes/files.h"
#include "changes/git/whole.h"
#include "changes/stage/overlay.h"

static const char notes_name[] = "refs", notes_heading[] = "# shadow-wrap refs 1";
/* The notes list the loose refs once more, after a mark that sorts first. */
static const char own_name[] = ".git/", loose_mark[] = "loose:";

int repositories_note_refs(const struct stage *stage, const struct changes *baseline,
                           struct error *err)
{
    /* A staged file hides what the user does to a ref, and a copy hides all of it. */
    bool sees_project = !stage->runs || stage->engine == STAGE_OVERLAY;
    changes_for_each(record, baseline)
        sees_project &= !classify_is_ref(record->name) && !text_ends(record->name, "/packed-refs");
    if (!sees_project)
        return 0;

    unsigned number = stage->layers.count - 1;
    struct changes none = { 0 };
    const struct repository repository = { &stage->layers.items[number], number,
                                           .prefix = number ? "" : own_name, .list = &none };
    auto_strv struct strv refs = { 0 };
    auto_buf struct buf text = { 0 };
    refs_read_loose(&repository, BEFORE, &refs);
    for (size_t i = 0; i < refs.count; i++)
        buf_printf(&text, "%s%s\n", loose_mark, refs.items[i]);
    strv_free(&refs);
    refs_read(&repository, BEFORE, &refs);
    for (size_t i = 0; i < refs.count; i++)
        buf_printf(&text, "%s\n", refs.items[i]);
    /* Last, so that notes which a power cut has left short count as missing. */
    buf_printf(&text, "%s\n", notes_heading);
    auto_close int fd =
        openat(stage->dir_fd, notes_name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    int result = fd < 0 ? negative_errno() : write_all(fd, text.data, text.len);
    return result < 0 ? error_set(err, result, "cannot save stage %s", stage->id) : 0;
}

static bool load_notes(const struct stage *stage, struct strv *out)
{
    auto_buf struct buf text = { 0 };
    (void)files_read(stage->dir_fd, notes_name, S_IFREG, SIZE_MAX / 2, &text);
    strv_split(out, buf_text(&text), "\n");
    if (!out->count || !text_is(out->items[out->count - 1], notes_heading))
        return false;
    strv_remove(out, out->count - 1);
    return true;
}

struct comparison {
    const struct repository *repository;
    struct strv noted, now, after;
    bool has_notes;
    /* Without notes, this is all that can be said of a ref that is not loose. */
    bool packed_is_old;
};

static bool same_value(const struct strv *a, const struct strv *b, const char *name)
{
    const char *left = refs_value(a, name), *right = refs_value(b, name);
    return left == right || text_is(left, right);
}

/* `line` starts with a ref's name. */
static void judge_ref(const struct comparison *refs, const char *line)
{
    if (same_value(&refs->now, &refs->after, line))
        return;
    auto_free char *name = xstrndup(line, strcspn(line, " "));
    struct change *loose = repository_change(refs->repository, name);
    /* The baseline speaks for a file that is there. */
    if (loose && loose->before.mode)
        return;
    bool untouched =
        refs->has_notes ? same_value(&refs->now, &refs->noted, name) : refs->packed_is_old;
    if (!untouched)
        whole_refuse_ref(refs->repository, name);
    else if (loose && refs->has_notes)
        loose->flags &= ~(unsigned)CHANGE_CONFLICT;
}

/* A branch that was only renamed takes its log along, and nothing is lost. */
static void judge_renamed(const struct comparison *refs, const char *line)
{
    int length = (int)strcspn(line, " ");
    auto_free char *name = xasprintf("logs/%.*s", length, line);
    struct change *log = repository_change(refs->repository, name);
    if (!log || log->after.mode || !classify_is_branch_log(log->name))
        return;
    for (size_t i = 0; i < refs->after.count; i++) {
        const char *other = refs->after.items[i];
        if (text_starts(other, "refs/heads/") && text_ends(other, line + length) &&
            !refs_value(&refs->now, other))
            log->flags &= ~(unsigned)CHANGE_PROTECTED;
    }
}

static bool only_grows(const struct repository *repository, const char *name)
{
    auto_buf struct buf old = { 0 };
    auto_buf struct buf new = { 0 };
    repository_read(repository, BEFORE, name, &old);
    repository_read(repository, AFTER, name, &new);
    return text_starts(buf_text(&new), buf_text(&old));
}

/* `git gc` rewrites every log, and removes empty folders, without anybody having lost a thing. */
static void judge_file(const struct repository *repository, struct change *change, const char *part)
{
    bool is_log = text_starts(part, "logs/") && S_ISREG(change->before.mode);
    bool grows = is_log && S_ISREG(change->after.mode) && only_grows(repository, part);
    if (grows || (!change->before.mode && S_ISDIR(change->after.mode)))
        change->flags &= ~(unsigned)CHANGE_CONFLICT;
    /* Notes of where git has been. If both sides wrote one, the user's stays. */
    const char *tree = text_after(part, "worktrees/"), *own = tree ? strchr(tree, '/') : NULL;
    own = own ? own + 1 : part;
    bool is_note = (text_starts(own, "logs/") && S_ISREG(change->before.mode) &&
                    !classify_is_stash_log(change->name)) ||
                   TEXT_IN(own, "ORIG_HEAD", "FETCH_HEAD", "COMMIT_EDITMSG", "AUTO_MERGE");
    if (is_note && change->flags & CHANGE_CONFLICT && S_ISREG(change->after.mode))
        change->flags |= CHANGE_SETTLED;
    /* The stashes are the lines of their log. */
    if (is_log && !grows && classify_is_stash_log(change->name))
        change->flags |= CHANGE_PROTECTED;
}

static void judge_repository(const struct stage *stage, const struct repository *repository)
{
    struct comparison refs = { repository };
    auto_free char *path = xasprintf("%spacked-refs", repository->prefix);
    struct entry packed;
    refs.has_notes = text_is(repository->name, own_name) && load_notes(stage, &refs.noted);
    /* After a rollback only the baseline knows that. */
    const struct change *known = repository_change(repository, "packed-refs");
    refs.packed_is_old = (known && known->before.mode && !(known->flags & CHANGE_CONFLICT)) ||
                         (files_inspect(repository->layer->real_fd, path, &packed) == 0 &&
                          packed.changed_ns < stage->began_ns);
    refs_read(repository, BEFORE, &refs.now);
    refs_read(repository, AFTER, &refs.after);
    for (size_t i = 0; i < refs.now.count; i++) {
        judge_ref(&refs, refs.now.items[i]);
        judge_renamed(&refs, refs.now.items[i]);
    }
    for (size_t i = 0; i < refs.after.count; i++)
        judge_ref(&refs, refs.after.items[i]);
    strv_free(&refs.noted);
    strv_free(&refs.now);
    strv_free(&refs.after);

    changes_for_each(change, repository->list) {
        const char *part = repository_part(repository, change);
        if (part)
            judge_file(repository, change, part);
    }
    whole_keep_objects(repository);
    whole_check(repository);
}

static bool stage_lacks(const struct stage *stage, const struct change *ref)
{
    int files_fd = stage->layers.items[ref->layer].files_fd;
    struct entry staged;
    bool deleted = stage->engine == STAGE_OVERLAY
                       ? overlay_deletes(files_fd, ref->path)
                       : files_inspect(files_fd, ref->path, &staged) == 0 && !staged.mode;
    struct digest packed = deleted ? refs_packed_id(files_fd, ref) : (struct digest){ 0 };
    return deleted && !digest_is_set(&packed);
}

/* The run deleted a loose ref, and the user has packed it since: the file is gone, the ref not. */
static void find_outlived_deletions(const struct stage *stage, struct changes *found)
{
    unsigned number = stage->layers.count - 1;
    int real_fd = stage->layers.items[number].real_fd;
    auto_strv struct strv notes = { 0 };
    auto_changes struct changes loose = { 0 };
    if (!load_notes(stage, &notes))
        return;
    for (size_t i = 0; i < notes.count && text_starts(notes.items[i], loose_mark); i++) {
        const char *name = notes.items[i] + strlen(loose_mark);
        auto_free char *path =
            xasprintf("%s%.*s", number ? "" : own_name, (int)strcspn(name, " "), name);
        changes_add(&loose, number, path);
    }
    changes_for_each(ref, &loose) {
        if (files_inspect(real_fd, ref->path, &ref->before) < 0 || ref->before.mode ||
            !stage_lacks(stage, ref))
            continue;
        struct digest packed = refs_packed_id(real_fd, ref);
        if (!digest_is_set(&packed))
            continue;
        struct change *change = changes_find(found, number, ref->path);
        change = change ? change : changes_add_copy(found, ref);
        change->before.mode = S_IFREG;
        change->flags = CHANGE_REPOSITORY | CHANGE_CONFLICT;
        changes_sort(found);
    }
}

void repositories_judge(const struct stage *stage, struct changes *found)
{
    if (stage->applied)
        return;
    find_outlived_deletions(stage, found);
    struct repository repository = { .list = found };
    auto_strv struct strv done = { 0 };
    while (repository_next(&repository, &stage->layers, &done))
        judge_repository(stage, &repository);
}
