#include "changes/git/folder.h"

#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "changes/change.h"
#include "changes/git/libgit.h"

enum {
    ID_TEXT_SIZE = 65
};

static void name_first_commit(const struct libgit *git, int64_t began_ns,
                              git_repository *repository, char name[ID_TEXT_SIZE])
{
    git_reflog *log = NULL;
    /* To read a log that is not there would make one. */
    bool has_log = git->reference_has_log(repository, "HEAD") == 1 &&
                   git->reflog_read(&log, repository, "HEAD") == 0;
    size_t count = has_log ? git->reflog_entrycount(log) : 0;
    for (size_t i = 0; i < count; i++) {
        const git_reflog_entry *entry = git->reflog_entry_byindex(log, i);
        if (git->reflog_entry_committer(entry)->when.time < began_ns / NS_PER_SECOND)
            break;
        const git_oid *earlier = git->reflog_entry_id_old(entry);
        if (!git->oid_is_zero(earlier))
            git->oid_tostr(name, ID_TEXT_SIZE, earlier);
    }
    git->reflog_free(log);
}

/* `git rm --cached` comes first, and perhaps a commit, and only then is the folder deleted. */
static bool was_tracked(const struct libgit *git, int64_t began_ns, git_repository *repository,
                        const char *inside)
{
    if (!began_ns)
        return false;
    char commit[ID_TEXT_SIZE] = "HEAD";
    name_first_commit(git, began_ns, repository, commit);
    auto_free char *name = xasprintf("%s:%s", commit, inside);
    git_object *tree = NULL;
    bool found = git->revparse_single(&tree, repository, name) == 0;
    git->object_free(tree);
    return found;
}

static void read_index(const struct libgit *git, git_index *index, const char *inside,
                       struct git_folder *out)
{
    auto_free char *prefix = xasprintf("%s/", inside);
    size_t at;
    out->tracks_work = git->index_find(NULL, index, inside) == 0;
    if (git->index_find_prefix(&at, index, prefix) < 0)
        return;
    for (const git_index_entry *entry; !out->tracks_work &&
                                       (entry = git->index_get_byindex(index, at++)) &&
                                       text_starts(entry->path, prefix);) {
        if (TEXT_IN(path_name(entry->path), ".gitkeep", ".keep", ".gitignore"))
            out->tracks_placeholder = true;
        else
            out->tracks_work = true;
    }
}

static void read_rules(const struct libgit *git, git_repository *repository, const char *inside,
                       struct git_folder *out)
{
    auto_free char *prefix = xasprintf("%s/", inside);
    int ignored = 0;
    if (git->ignore_path_is_ignored(&ignored, repository, prefix) < 0 || !ignored)
        return;
    out->is_ignored = true;
    out->top = xstrdup(git->repository_workdir(repository));

    git_config *config = NULL;
    const char *setting;
    git_buf file = { 0 };
    if (git->repository_config_snapshot(&config, repository) == 0 &&
        git->config_get_string(&setting, config, "core.excludesFile") == 0 &&
        git->config_get_path(&file, config, "core.excludesFile") == 0) {
        out->excludes_setting = xstrdup(setting);
        out->excludes_file = path_join(out->top, file.ptr);
    }
    git->buf_dispose(&file);
    git->config_free(config);
}

void git_folder_read(const char *path, int64_t began_ns, struct git_folder *out)
{
    *out = (struct git_folder){ 0 };
    const struct libgit *git = libgit_load(NULL);
    auto_free char *parent = path_parent(path);
    git_repository *repository = NULL;
    if (!git || git->repository_open_ext(&repository, parent, 0, NULL) < 0)
        return;
    const char *top = git->repository_workdir(repository);
    const char *inside = top ? text_after(path, top) : NULL;
    git_index *index = NULL;
    if (inside && git->repository_index(&index, repository) == 0) {
        read_index(git, index, inside, out);
        if (!out->tracks_work && !out->tracks_placeholder)
            out->tracks_work =
                access(path, F_OK) == 0 && was_tracked(git, began_ns, repository, inside);
        if (!out->tracks_work && !out->tracks_placeholder)
            read_rules(git, repository, inside, out);
    }
    git->index_free(index);
    git->repository_free(repository);
}

void git_folder_free(struct git_folder *folder)
{
    free(take_ptr(&folder->top));
    free(take_ptr(&folder->excludes_setting));
    free(take_ptr(&folder->excludes_file));
}
