#include "changes/keep/version.h"

#include "changes/classify.h"
#include "changes/files.h"
#include "changes/git/index.h"
#include "changes/git/refs.h"

static struct entry absent(int root_fd, const char *path)
{
    struct entry nothing = { 0 };
    if (classify_is_ref(path))
        nothing.digest = refs_packed_id(root_fd, &(struct change){ 0, (char *)path, path + 1 });
    return nothing;
}

int version_inspect(int root_fd, const char *path, struct entry *out)
{
    int result = files_inspect(root_fd, path + 1, out);
    if (!out->mode)
        *out = absent(root_fd, path);
    return result;
}

int version_inspect_resolved(int root_fd, const char *path, struct entry *out, struct stat *st)
{
    if (lstat(path, st) == 0) {
        *out = files_entry_of(st);
        return 0;
    }
    int result = errno == ENOENT || errno == ENOTDIR ? 0 : negative_errno();
    *out = absent(root_fd, path);
    *st = (struct stat){ 0 };
    return result;
}

void version_digest(int dir_fd, const char *path, const char *name, struct entry *entry)
{
    if (!entry_has_contents(entry))
        return;
    entry->digest =
        classify_is_git_index(name) ? git_index_digest_at(dir_fd, path) : (struct digest){ 0 };
    if (!digest_is_set(&entry->digest) &&
        files_digest(dir_fd, path, entry->mode, &entry->digest) < 0)
        entry->digest = (struct digest){ 0 };
}

void version_digest_small(int root_fd, const char *path, struct entry *entry)
{
    if (entry->size <= VERSION_DIGEST_SIZE_MAX ? !classify_is_git_object(path)
                                               : classify_is_git_index(path))
        version_digest(root_fd, path + 1, path, entry);
}

bool version_is_same(const struct entry *a, const struct entry *b)
{
    if (a->mode == b->mode && entry_has_contents(a) && digest_is_set(&a->digest) &&
        digest_is_set(&b->digest))
        return digest_equal(&a->digest, &b->digest);
    return entry_looks_alike(a, b);
}

bool version_is_unwritten(const struct entry *then, const struct entry *now)
{
    return entry_looks_alike(then, now) && then->inode == now->inode &&
           (now->mode || digest_equal(&then->digest, &now->digest));
}
