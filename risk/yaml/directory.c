#include "risk/yaml/directory.h"

#include "base/fd.h"
#include "base/formats/glob.h"
#include "base/path.h"
#include "base/text.h"

int yaml_directory_list(const char *directory, struct strv *out, struct strv *others,
                        struct error *err)
{
    auto_dir DIR *dir = opendir(directory);
    if (!dir)
        return errno == ENOENT || errno == ENOTDIR
                   ? 0
                   : error_set(err, negative_errno(), "cannot read %s", directory);
    for (const struct dirent *entry; (entry = readdir(dir));) {
        const char *name = entry->d_name;
        bool is_yaml = text_ends(name, ".yaml") || text_ends(name, ".yml");
        if (!glob_any_matches(".*|#*|*~|*.bak|*.orig", name, strlen(name)) && (is_yaml || others))
            strv_push(is_yaml ? out : others, path_join(directory, name));
    }
    strv_sort(out);
    return 0;
}
