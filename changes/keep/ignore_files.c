#include "changes/keep/ignore_files.h"

#include <fcntl.h>

#include "base/array.h"
#include "base/file.h"
#include "base/formats/glob.h"
#include "base/path.h"
#include "base/strv.h"
#include "base/text.h"
#include "changes/files.h"

enum {
    FILES_MAX = 10000,
    FILE_SIZE_MAX = 1 << 20,
};

/* What the lines of one file say of a path, from the least ignored to the most. */
enum ruling {
    EXCEPTED,
    UNNAMED,
    COVERED,
};

static bool holds_settings(const char *path)
{
    return text_ends(path, "/.gitconfig") || text_ends(path, "git/config");
}

bool ignore_files_has_name(const char *path)
{
    return text_ends(path, "/.gitignore") || text_ends(path, "/info/exclude") ||
           text_ends(path, "/git/ignore") || holds_settings(path);
}

void ignore_files_note(struct map *old, const char *path)
{
    if (old->count < FILES_MAX && !map_find(old, MAP_TEXT(path)))
        (void)file_read(AT_FDCWD, path, FILE_SIZE_MAX,
                        map_obtain(old, MAP_TEXT(path), sizeof(struct buf)), NULL);
}

/* The last line that fits decides. The lines count from `start`. */
static enum ruling rule_on(const struct buf *text, const char *start, const char *folder)
{
    auto_free char *top = path_clean(xstrdup(start));
    const char *inside = path_below(folder, top);
    if (!inside)
        return UNNAMED;
    /* With a name below it, since `out/` followed by a star covers all that it holds. */
    auto_free char *path = xasprintf("/%s/-", inside);
    auto_strv struct strv lines = { 0 };
    strv_split(&lines, text_after(buf_text(text), "\xef\xbb\xbf") ?: buf_text(text), "\r\n");
    enum ruling ruling = UNNAMED;
    array_for_each(line, &lines) {
        const char *pattern = text_trim(*line);
        if (*pattern != '#' && glob_covers(pattern + (*pattern == '!'), path, NULL, "/"))
            ruling = *pattern == '!' ? EXCEPTED : COVERED;
    }
    return ruling;
}

static enum ruling rule_now(const char *file, const char *start, const char *folder)
{
    auto_buf struct buf text = { 0 };
    (void)file_read(AT_FDCWD, file, FILE_SIZE_MAX, &text, NULL);
    return rule_on(&text, start, folder);
}

/* The rest of the line that sets core.excludesFile, or "". The caller frees it. */
static char *excludes_setting(const struct buf *settings)
{
    const char *line = strcasestr(buf_text(settings), "excludesfile") ?: "";
    return xstrndup(line, strcspn(line, "\r\n"));
}

static bool is_newly_named(const struct map *old)
{
    map_for_each(struct buf, then, old) {
        if (!holds_settings(map_key(then)))
            continue;
        auto_buf struct buf now = { 0 };
        (void)file_read(AT_FDCWD, map_key(then), FILE_SIZE_MAX, &now, NULL);
        auto_free char *before = excludes_setting(then);
        auto_free char *after = excludes_setting(&now);
        if (!text_is(before, after))
            return true;
    }
    return false;
}

/* It can have any name, so its earlier lines are not known. */
static bool has_changed(const char *excludes_file, int64_t began_ns)
{
    struct stat st;
    return stat(excludes_file, &st) == 0 && files_entry_of(&st).changed_ns > began_ns;
}

bool ignore_files_newly_cover(const struct map *old, int64_t began_ns, const char *folder,
                              const struct git_ignoring *ignoring)
{
    map_for_each(struct buf, then, old) {
        const char *file = map_key(then);
        auto_free char *parent = text_ends(file, "/.gitignore") ? path_parent(file) : NULL;
        const char *start = parent ? parent : ignoring->top;
        if (!holds_settings(file) && rule_now(file, start, folder) > rule_on(then, start, folder))
            return true;
    }
    const char *excludes = ignoring->excludes_file;
    return is_newly_named(old) || (excludes && has_changed(excludes, began_ns) &&
                                   rule_now(excludes, ignoring->top, folder) == COVERED);
}

void ignore_files_free(struct map *old)
{
    map_for_each(struct buf, text, old)
        buf_free(text);
    map_free(old);
}
