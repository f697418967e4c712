#include "changes/classify.h"

#include <fnmatch.h>
#include <strings.h>

#include "base/formats/glob.h"
#include "base/mem.h"
#include "base/path.h"
#include "base/shared/places.h"
#include "base/text.h"

/* Patterns match without regard to case, as some filesystems do. */

/* From the top of a git directory. Here `*` matches slashes too. What is not listed is shown as a
 * file, and protected. */
static const char *const repository_data[] = {
    "objects/*",   "refs/*",        "logs/*",         "reftable/*",  "packed-refs", "shallow",
    "index",       "sharedindex.*", "*HEAD",          "*MSG",        "MERGE_*",     "BISECT_*",
    "AUTO_MERGE",  "description",   "gc.*",           "info/refs",   "rr-cache/*",  "rebase-*",
    "sequencer/*", "lfs/*",         "hooks/*.sample", "worktrees/*", "modules/*",   NULL
};

/* Among those, the files that make git run a program, look elsewhere or overlook things. */
static const char *const repository_controls[] = { "*/config",
                                                   "*/config.worktree",
                                                   "*/commondir",
                                                   "*/gitdir",
                                                   "*/hooks",
                                                   "*hooks/*",
                                                   "*info/attributes",
                                                   "*/*alternates",
                                                   "*/git-rebase-todo",
                                                   "*/strategy",
                                                   "*info/exclude",
                                                   "*info/grafts",
                                                   "*info/sparse-checkout",
                                                   NULL };

static bool matches(const char *text, const char *const *patterns, int flags)
{
    for (; *patterns; patterns++) {
        if (fnmatch(*patterns, text, flags | FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

static const char *next_component(const char *name)
{
    const char *slash = strchr(name, '/');
    return slash ? slash + 1 : NULL;
}

size_t classify_git_directory(const char *name)
{
    for (const char *at = name; at; at = next_component(at)) {
        if (strncasecmp(at, ".git", 4) == 0 && (!at[4] || at[4] == '/'))
            return (size_t)(at - name) + 4;
    }
    return 0;
}

/* What follows ".git/", or "". */
static const char *within_git(const char *name)
{
    size_t length = classify_git_directory(name);
    return length && name[length] ? name + length + 1 : "";
}

bool classify_is_repository_data(const char *name)
{
    const char *rest = within_git(name);
    if (!matches(rest, repository_data, 0))
        return false;
    /* A branch may have any name, and git runs no sample. */
    return text_starts(rest, "refs/") || text_starts(rest, "logs/") || text_ends(rest, ".sample") ||
           !matches(rest, repository_controls, 0);
}

/* The names by which the top of a repository is known. */
static bool starts_repository(const char *rest)
{
    static const char *const names[] = { "objects", "refs",        "logs", "worktrees",
                                         "HEAD",    "packed-refs", NULL };
    return matches(rest, names, FNM_PATHNAME | FNM_LEADING_DIR);
}

size_t classify_repository(const char *name)
{
    size_t length = classify_git_directory(name);
    if (length && !name[length])
        return 0;
    if (!length) {
        const char *bare = strstr(name, ".git/");
        return bare && starts_repository(bare + 5) ? (size_t)(bare - name) + 5 : 0;
    }
    const char *rest = name + length + 1;
    if (!text_starts(rest, "modules/"))
        return length + 1;
    /* A submodule's name may have slashes, and submodules of its own. */
    rest = next_component(next_component(rest));
    while (rest && !starts_repository(rest) && !text_is(rest, "index"))
        rest = next_component(rest);
    return rest ? (size_t)(rest - name) : length + 1;
}

static const char *within_repository(const char *name)
{
    size_t length = classify_repository(name);
    return length ? name + length : "";
}

bool classify_is_ref(const char *name)
{
    return text_starts(within_repository(name), "refs/") && !text_ends(name, ".lock");
}

bool classify_is_in_object_store(const char *name)
{
    return path_below(within_repository(name), "objects") && !text_ends(name, "alternates");
}

bool classify_is_object_summary(const char *name)
{
    static const char *const names[] = { "objects/info/*", "objects/pack/multi-pack-index*", NULL };
    return matches(within_repository(name), names, 0);
}

bool classify_is_git_index(const char *name)
{
    static const char *const indexes[] = { "index", "worktrees/*/index", "modules/*/index", NULL };
    return matches(within_git(name), indexes, 0);
}

bool classify_is_git_object(const char *name)
{
    static const char *const objects[] = { "*objects/[0-9a-f][0-9a-f]/*", "*objects/pack/*.pack",
                                           NULL };
    return matches(within_git(name), objects, 0);
}

bool classify_is_stash_log(const char *name)
{
    return text_is(within_git(name), "logs/refs/stash");
}

bool classify_is_branch_log(const char *name)
{
    return text_starts(within_git(name), "logs/refs/heads/");
}

bool classify_is_cache(const char *name)
{
    static const char caches[] = "__pycache__|.pytest_cache|.mypy_cache|.ruff_cache|.eslintcache|"
                                 "*.tsbuildinfo";
    for (size_t length; *name; name += length + (name[length] == '/'))
        if (glob_any_matches(caches, name, length = strcspn(name, "/")))
            return true;
    return false;
}

bool classify_is_protected(const char *name)
{
    if (classify_git_directory(name))
        return !classify_is_repository_data(name);
    /* Packages ship their authors' settings, which nothing reads there. */
    if (text_starts(name, "node_modules/") || strstr(name, "/node_modules/"))
        return false;
    return strcasestr(name, ".shadow-wrap-apply-") ||
           place_kinds_by_name(name) & (PLACE_BIT(PLACE_SECRET) | PLACE_BIT(PLACE_TOOL_SETTINGS));
}

bool classify_is_sensitive(const char *name)
{
    return place_kinds_by_name(name) &
           (PLACE_BIT(PLACE_SECRET) | PLACE_BIT(PLACE_KEY) | PLACE_BIT(PLACE_PRIVATE));
}

bool classify_link_escapes(const char *name, const char *target)
{
    if (*target == '/')
        return true;
    size_t depth = 0;
    for (const char *at = next_component(name); at; at = next_component(at))
        depth++;

    bool descended = false;
    for (const char *at = target; at; at = next_component(at)) {
        size_t length = strcspn(at, "/");
        if (length != 2 || !text_starts(at, "..")) {
            descended |= length > 1 || (length == 1 && *at != '.');
            continue;
        }
        /* After a name, which may be a link, there is no telling where `..` leads. */
        if (descended || depth-- == 0)
            return true;
    }
    return false;
}
