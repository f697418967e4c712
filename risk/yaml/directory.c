#include "risk/yaml/directory.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"

int yaml_directory_list(const char *directory, struct strv *out, struct error *err)
{
    auto_dir DIR *dir = opendir(directory);
    if (!dir)
        return errno == ENOENT || errno == ENOTDIR
                   ? 0
                   : error_set(err, negative_errno(), "cannot read %s", directory);
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (entry->d_name[0] != '.' &&
            (text_ends(entry->d_name, ".yaml") || text_ends(entry->d_name, ".yml")))
            strv_push(out, path_join(directory, entry->d_name));
    strv_sort(out);
    return 0;
}
