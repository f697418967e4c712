#include "base/system/dirs.h"

#include <pwd.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"

enum {
    CONFIG_DEPTH = 2, /* as of policy.d/NAME.yaml */
};

char *dirs_home(void)
{
    const char *home = getenv("HOME");
    if (home && home[0] == '/')
        return xstrdup(home);
    const struct passwd *account = getpwuid(getuid());
    return xstrdup(account && account->pw_dir[0] == '/' ? account->pw_dir : "/");
}

static char *xdg_path(const char *variable, const char *under_home, const char *name)
{
    const char *chosen = getenv(variable);
    auto_free char *home = dirs_home();
    auto_free char *base = path_join(home, chosen && chosen[0] == '/' ? chosen : under_home);
    auto_free char *ours = path_join(base, "shadow-wrap");
    return name ? path_join(ours, name) : take_ptr(&ours);
}

char *dirs_state(const char *name)
{
    return xdg_path("XDG_STATE_HOME", ".local/state", name);
}

char *dirs_config(const char *name)
{
    return xdg_path("XDG_CONFIG_HOME", ".config", name);
}

static void list_links(const char *path, int depth, struct strv *out)
{
    link_list_targets(path, out);
    auto_dir DIR *dir = depth > 0 ? opendir(path) : NULL;
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        auto_free char *below = path_join(path, entry->d_name);
        if (entry->d_name[0] != '.' && entry->d_type != DT_REG)
            list_links(below, depth - 1, out);
    }
}

void dirs_list_linked_config(struct strv *out)
{
    auto_free char *config = dirs_config(NULL);
    list_links(config, CONFIG_DEPTH, out);
}

void dirs_list_own(struct strv *out)
{
    strv_push(out, dirs_state(NULL));
    strv_push(out, dirs_config(NULL));
    dirs_list_linked_config(out);
}

int dirs_open_runtime(struct error *err)
{
    auto_free char *path = dirs_state("run");
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT) {
        int rc = dir_make_all(AT_FDCWD, path, 0700, err);
        if (rc < 0)
            return rc;
        fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    }
    return fd < 0 ? error_set(err, -errno, "cannot open %s", path) : fd;
}
