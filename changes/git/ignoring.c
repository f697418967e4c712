#include "changes/git/ignoring.h"

#include "base/path.h"
#include "base/text.h"
#include "changes/git/libgit.h"

static char *find_excludes_file(const struct libgit *git, git_repository *repository,
                                const char *top)
{
    git_config *config = NULL;
    git_buf file = { 0 };
    bool is_set = git->repository_config_snapshot(&config, repository) == 0 &&
                  git->config_get_path(&file, config, "core.excludesFile") == 0;
    char *path = is_set ? path_join(top, file.ptr) : NULL;
    git->buf_dispose(&file);
    git->config_free(config);
    return path;
}

bool git_ignores(const char *folder, struct git_ignoring *out)
{
    const struct libgit *git = libgit_load(NULL);
    auto_free char *parent = path_parent(folder);
    git_repository *repository = NULL;
    if (!git || git->repository_open_ext(&repository, parent, 0, NULL) < 0)
        return false;
    const char *top = git->repository_workdir(repository);
    const char *inside = top ? text_after(folder, top) : NULL;
    /* Only where the folder itself is ignored can no rule make an exception inside it. */
    auto_free char *path = inside ? xasprintf("%s/", inside) : NULL;
    int ignored = 0;
    if (path && git->ignore_path_is_ignored(&ignored, repository, path) == 0 && ignored)
        *out = (struct git_ignoring){ xstrdup(top), find_excludes_file(git, repository, top) };
    git->repository_free(repository);
    return out->top;
}

void git_ignoring_free(struct git_ignoring *ignoring)
{
    free(take_ptr(&ignoring->top));
    free(take_ptr(&ignoring->excludes_file));
}
