#include "base/shared/place_links.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"

static bool leads_to_users_file(const char *link, const char *home, const char *project)
{
    struct stat st;
    auto_free char *real = realpath(link, NULL);
    if (!real)
        return errno == ENOENT;
    if (stat(real, &st) < 0 || !(S_ISREG(st.st_mode) || S_ISDIR(st.st_mode)))
        return false;
    bool is_public = path_below(real, "/usr") || st.st_mode & S_ISVTX ||
                     (st.st_uid != geteuid() && st.st_mode & S_IROTH);
    return !is_public && !path_below(home, real) && !(project && path_below(project, real));
}

/* NOLINTNEXTLINE(misc-no-recursion): `levels` bounds it. */
void place_links_list(const char *directory, int levels, const char *home, const char *project,
                      struct strv *out)
{
    auto_dir DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (entry->d_type == DT_REG || TEXT_IN(entry->d_name, ".", "..", ".git", "node_modules"))
            continue;
        auto_free char *path = path_join(directory, entry->d_name);
        struct stat st = { .st_mode = DTTOIF(entry->d_type) };
        if (entry->d_type == DT_UNKNOWN && lstat(path, &st) < 0)
            continue;
        if (S_ISDIR(st.st_mode) && levels > 1)
            place_links_list(path, levels - 1, home, project, out);
        else if (S_ISLNK(st.st_mode) && leads_to_users_file(path, home, project))
            strv_push(out, take_ptr(&path));
    }
}
