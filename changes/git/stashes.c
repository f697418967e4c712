#include "changes/git/stashes.h"

#include <string.h>

#include "base/array.h"
#include "base/strv.h"

#define HEX "0123456789abcdef"

enum {
    SHA1_DIGITS = 40,
    SHA256_DIGITS = 64,
};

/* A line starts with the id of the stash before it, which git rewrites, and then its own. */
static bool split(const char *text, size_t digits, struct strv *stashes)
{
    auto_strv struct strv lines = { 0 };
    strv_split(&lines, text, "\n");
    array_for_each(line, &lines) {
        if (strspn(*line, HEX) != digits || (*line)[digits] != ' ' ||
            strspn(*line + digits + 1, HEX) != digits)
            return false;
        strv_add(stashes, *line + digits + 1);
    }
    return stashes->count;
}

int64_t stashes_merge(const char *old, const char *now, struct buf *out)
{
    size_t digits = strspn(now, HEX);
    auto_strv struct strv earlier = { 0 }, all = { 0 };
    if ((digits != SHA1_DIGITS && digits != SHA256_DIGITS) || !split(old, digits, &earlier) ||
        !split(now, digits, &all))
        return -1;

    int64_t missing = 0;
    size_t place = 0;
    array_for_each(stash, &earlier) {
        if (!strv_contains(&all, *stash)) {
            strv_insert(&all, place < all.count ? place : all.count - 1, *stash);
            missing += (int64_t)(digits + strlen(*stash) + strlen(" \n"));
        }
        place++;
    }
    buf_printf(out, "%0*d %s\n", (int)digits, 0, all.items[0]);
    for (size_t i = 1; i < all.count; i++)
        buf_printf(out, "%.*s %s\n", (int)digits, all.items[i - 1], all.items[i]);
    return missing;
}
