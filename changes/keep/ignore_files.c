#include "changes/keep/ignore_files.h"

#include <fcntl.h>

#include "base/array.h"
#include "base/file.h"
#include "base/formats/glob.h"
#include "base/path.h"
#include "base/strv.h"
#include "base/text.h"

enum {
    FILES_MAX = 10000,
    FILE_SIZE_MAX = 1 << 20,
};

bool ignore_files_has_name(const char *path)
{
    return text_ends(path, "/.gitignore") || text_ends(path, "/info/exclude") ||
           text_ends(path, "/git/ignore");
}

void ignore_files_note(struct map *old, const char *path)
{
    if (old->count < FILES_MAX && !map_find(old, MAP_TEXT(path)))
        (void)file_read(AT_FDCWD, path, FILE_SIZE_MAX,
                        map_obtain(old, MAP_TEXT(path), sizeof(struct buf)), NULL);
}

/* The last line that fits decides. */
static bool covers(const struct buf *text, const char *path)
{
    auto_strv struct strv lines = { 0 };
    strv_split(&lines, text_after(buf_text(text), "\xef\xbb\xbf") ?: buf_text(text), "\r\n");
    bool is_covered = false;
    array_for_each(line, &lines) {
        const char *pattern = text_trim(*line);
        if (*pattern != '#' && glob_covers(pattern + (*pattern == '!'), path, NULL, "/"))
            is_covered = *pattern != '!';
    }
    return is_covered;
}

bool ignore_files_newly_cover(const struct map *old, const char *top, const char *folder)
{
    map_for_each(struct buf, then, old) {
        const char *file = map_key(then);
        auto_free char *start = text_ends(file, "/.gitignore") ? path_parent(file) : xstrdup(top);
        const char *inside = path_below(folder, path_clean(start));
        if (!inside)
            continue;
        /* With a name below it, since `out/` followed by a star covers all that it holds. */
        auto_free char *path = xasprintf("/%s/-", inside);
        auto_buf struct buf now = { 0 };
        (void)file_read(AT_FDCWD, file, FILE_SIZE_MAX, &now, NULL);
        if (covers(&now, path) && !covers(then, path))
            return true;
    }
    return false;
}

void ignore_files_free(struct map *old)
{
    map_for_each(struct buf, text, old)
        buf_free(text);
    map_free(old);
}
