#include "changes/keep/version.h"

#include "base/text.h"
#include "changes/access_list.h"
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

/* Git's data is compared by what it says. */
static void add_access_list(const char *path, const char *name, struct entry *entry)
{
    auto_buf struct buf text = { 0 };
    if (!classify_repository(name))
        access_list_describe(path, &text);
    if (!text.len)
        return;
    buf_add(&text, entry->digest.bytes, DIGEST_SIZE);
    entry->digest = digest_of(text.data, text.len);
}

int version_inspect(int root_fd, const char *path, struct entry *out)
{
    int result = files_inspect(root_fd, path + 1, out);
    if (!out->mode)
        *out = absent(root_fd, path);
    if (S_ISDIR(out->mode))
        add_access_list(path, path, out);
    return result;
}

int version_inspect_resolved(int root_fd, const char *path, struct entry *out, struct stat *st)
{
    if (lstat(path, st) == 0) {
        *out = files_entry_of(st);
        if (S_ISDIR(out->mode))
            add_access_list(path, path, out);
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
    if (S_ISREG(entry->mode) && digest_is_set(&entry->digest)) {
        auto_free char *whole = xasprintf("/proc/self/fd/%d/%s", dir_fd, path);
        add_access_list(whole, name, entry);
    }
}

static bool is_small(const char *name, const struct entry *entry)
{
    return entry->size <= VERSION_DIGEST_SIZE_MAX ? !classify_is_git_object(name)
                                                  : classify_is_git_index(name);
}

void version_digest_small(int root_fd, const char *path, struct entry *entry)
{
    if (is_small(path, entry))
        version_digest(root_fd, path + 1, path, entry);
}

void version_move(int root_fd, const char *path, const char *to, bool reads, struct entry *entry)
{
    entry->digest = (struct digest){ 0 };
    if (S_ISDIR(entry->mode))
        add_access_list(path, to, entry);
    else if (reads && is_small(to, entry))
        version_digest(root_fd, path + 1, to, entry);
}

bool version_is_same(const struct entry *a, const struct entry *b)
{
    bool are_read = entry_has_contents(a) && digest_is_set(&a->digest) && digest_is_set(&b->digest);
    if (a->mode == b->mode && (are_read || S_ISDIR(a->mode)))
        return digest_equal(&a->digest, &b->digest);
    return entry_looks_alike(a, b);
}

bool version_is_unwritten(const struct entry *then, const struct entry *now)
{
    return entry_looks_alike(then, now) && then->inode == now->inode &&
           ((now->mode && !S_ISDIR(now->mode)) || digest_equal(&then->digest, &now->digest));
}

bool version_is_still(const struct entry *then, bool was_copied, const struct entry *now)
{
    return version_is_unwritten(then, now) && (!was_copied || entry_is_untouched(then, now));
}
