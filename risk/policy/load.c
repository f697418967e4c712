/* Gathers the sources of a policy: from files at launch, or from another policy later. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/system/dirs.h"
#include "base/text.h"
#include "risk/policy/building.h"
#include "risk/yaml/directory.h"
#include "risk/yaml/dotenv.h"

enum {
    MAX_EXTRA_FILES = 200,
    MAX_SOURCES = MAX_EXTRA_FILES + 64,
};

static struct source *add_source(struct policy *policy, enum source_kind kind, const char *dir)
{
    struct source *source = source_new(kind, dir);
    policy_adopt(policy, source);
    return source;
}

static void add_warning(struct policy *policy, enum source_kind kind, const char *path,
                        const char *cause)
{
    auto_buf struct buf warning = { 0 };
    escape_line(&warning, path);
    buf_printf(&warning, " is not read: %s", cause);
    struct source *source = add_source(policy, kind, NULL);
    string_list_add(&source->warnings, &source->arena,
                    arena_strdup(&source->arena, buf_text(&warning)));
}

/* A named file may be a pipe, as with <(...). */
static int read_source(const char *path, struct buf *text, struct error *err)
{
    auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    int result = fd < 0 ? negative_errno() : fd_read_all(fd, NODE_MAX_BYTES, text);
    if (result == -EFBIG)
        return error_plain(err, -EINVAL, "%s: a policy may hold at most 1 MiB", path);
    return result < 0 ? error_set(err, result, "cannot read %s", path) : 0;
}

/* Returns 1, or 0 if nobody can have meant a policy to be at this absolute path. */
static int find_optional(const char *path, mode_t type, struct error *err)
{
    struct stat file;
    if (stat(path, &file) == 0)
        return (file.st_mode & S_IFMT) == type || S_ISCHR(file.st_mode) /* a link to /dev/null */
                   ? 1
                   : error_plain(err, -EINVAL, "cannot read %s: it is not a %s", path,
                                 type == S_IFDIR ? "directory" : "regular file");

    int cause = negative_errno();
    auto_free char *last = xstrdup(path); /* the last name on the way that exists */
    while (lstat(last, &file) < 0 && strrchr(last, '/') > last)
        *strrchr(last, '/') = '\0';
    if (cause == -ENOENT && S_ISLNK(file.st_mode) && access(last, F_OK) < 0)
        return error_plain(err, -ENOENT, "cannot read %s: %s is a link that leads nowhere", path,
                           last);
    /* A home directory that is closed to us is somebody else's, and so is any policy in it. */
    bool is_elsewhere =
        cause == -EACCES && !text_is(path_name(last), "shadow-wrap") && !S_ISLNK(file.st_mode);
    if (cause == -ENOENT || cause == -ENOTDIR || is_elsewhere)
        return 0;
    return error_set(err, cause, "cannot read %s", path);
}

static int add_file(struct policy *policy, enum source_kind kind, const char *path, const char *cwd,
                    struct error *err)
{
    auto_buf struct buf text = { 0 };
    int result = read_source(path, &text, err);
    if (result < 0)
        return result;
    auto_free char *whole = path_clean(path_join(cwd, path));
    auto_free char *dir = path_parent(whole);
    return source_add_yaml(add_source(policy, kind, dir), path, buf_text(&text), text.len, err);
}

static int add_optional_file(struct policy *policy, enum source_kind kind, const char *path,
                             const char *cwd, struct error *err)
{
    if (!path)
        return 0;
    /* Someone who wrote that file believes that it is in force. */
    auto_free char *misnamed = xasprintf("%.*s.yml", (int)(strlen(path) - strlen(".yaml")), path);
    if (text_ends(path, ".yaml") && access(misnamed, F_OK) == 0)
        add_warning(policy, kind, misnamed, "its name must end in .yaml");

    auto_free char *whole = path_join(cwd, path);
    int result = find_optional(whole, S_IFREG, err);
    return result > 0 ? add_file(policy, kind, path, cwd, err) : result;
}

static int add_user_directory(struct policy *policy, const char *path, const char *cwd,
                              struct error *err)
{
    auto_strv struct strv files = { 0 }, others = { 0 };
    int result = path ? find_optional(path, S_IFDIR, err) : 0;
    if (result > 0)
        result = yaml_directory_list(path, &files, &others, err);
    if (others.count)
        add_warning(policy, FROM_USER, others.items[0], "its name must end in .yaml");
    if (files.count > MAX_EXTRA_FILES)
        return error_plain(err, -EINVAL, "%s may hold at most %d policies", path, MAX_EXTRA_FILES);
    for (size_t i = 0; result == 0 && i < files.count; i++)
        if ((result = find_optional(files.items[i], S_IFREG, err)) > 0)
            result = add_file(policy, FROM_USER, files.items[i], cwd, err);
    return result;
}

/* Someone who wrote it at the usual place believes that it is in force. */
static void warn_if_hidden(struct policy *policy, const char *path, const char *home)
{
    auto_free char *usual =
        path && home ? xasprintf("%s/.config/shadow-wrap/%s", home, path_name(path)) : NULL;
    if (usual && !text_is(usual, path) && access(usual, F_OK) == 0 && access(path, F_OK) < 0)
        add_warning(policy, FROM_USER, usual, "XDG_CONFIG_HOME names another directory");
}

static int add_user_files(struct policy *policy, const struct policy_sources *sources,
                          const char *cwd, struct error *err)
{
    warn_if_hidden(policy, sources->user_file, sources->home);
    warn_if_hidden(policy, sources->user_directory, sources->home);
    int result = add_optional_file(policy, FROM_USER, sources->user_file, cwd, err);
    return result < 0 ? result : add_user_directory(policy, sources->user_directory, cwd, err);
}

static int add_fleet(struct policy *policy, const char *const *fleet, struct error *err)
{
    int result = 0;
    for (size_t i = 0; result == 0 && fleet && fleet[i]; i++) {
        auto_free char *name =
            fleet[1] ? xasprintf(POLICY_FLEET_SOURCE " %zu", i + 1) : xstrdup(POLICY_FLEET_SOURCE);
        struct source *source = add_source(policy, FROM_FLEET, NULL);
        result = source_add_yaml(source, name, fleet[i], strlen(fleet[i]), err);
    }
    return result;
}

static int add_variables_and_flags(struct policy *policy, const struct policy_sources *sources,
                                   const char *cwd, struct error *err)
{
    struct source *source = add_source(policy, FROM_USER, cwd);
    struct node *file = NULL;
    if (sources->env_file) {
        auto_buf struct buf text = { 0 };
        int result = read_source(sources->env_file, &text, err);
        if (result == 0)
            result = dotenv_parse(&source->arena, sources->env_file, buf_text(&text), text.len,
                                  &file, err);
        if (result < 0)
            return result;
    }
    source_add_variables(source, file, sources->environment);
    return source_add_flags(source, sources->flags, sources->flag_count, err);
}

/* Anyone may have put a file in a directory such as /tmp. */
static bool is_shared(const char *dir)
{
    struct stat facts;
    return stat(dir, &facts) == 0 && (facts.st_mode & S_IWOTH) && (facts.st_mode & S_ISVTX);
}

/* These files can only tighten, so those of the directories above count too, up to the home. */
static int add_project_files(struct policy *policy, const char *dir, const char *home,
                             const char *already_read, struct error *err)
{
    auto_free char *parent = path_parent(dir);
    bool is_top = text_is(dir, home) || text_is(parent, "/") || is_shared(parent);
    int result = is_top ? 0 : add_project_files(policy, parent, home, already_read, err);
    auto_free char *path = path_clean(path_join(dir, POLICY_PROJECT_FILE));
    if (result < 0 || text_is(path, already_read))
        return result;
    return add_optional_file(policy, FROM_PROJECT, path, "/", err);
}

static char *real_or_clean(const char *cwd, const char *path)
{
    auto_free char *whole = path ? path_clean(path_join(cwd, path)) : NULL;
    char *real = whole ? realpath(whole, NULL) : NULL;
    return real ? real : take_ptr(&whole);
}

static int add_project(struct policy *policy, const struct policy_sources *sources, const char *cwd,
                       struct error *err)
{
    if (!sources->project_dir)
        return add_optional_file(policy, FROM_PROJECT, sources->project_file, cwd, err);
    auto_free char *dir = real_or_clean(cwd, sources->project_dir);
    auto_free char *home = real_or_clean(cwd, sources->home);
    /* Named with --policy, the file is trusted and has been read already. */
    auto_free char *named = real_or_clean(cwd, sources->policy_file);
    return add_project_files(policy, dir, home, named, err);
}

static int finish(struct policy **policy, int result, struct policy **out, struct error *err)
{
    if (result == 0)
        result = policy_build(*policy, err);
    if (result == 0)
        *out = take_ptr(policy);
    return result;
}

int policy_load(const struct policy_sources *sources, struct policy **out, struct error *err)
{
    auto_policy struct policy *policy = policy_new(sources->home);
    auto_free char *found = getcwd(NULL, 0);
    const char *cwd = found ? found : "/";

    int result = add_optional_file(policy, FROM_SYSTEM, sources->system_file, cwd, err);
    if (result == 0)
        result = add_fleet(policy, sources->fleet, err);
    if (result == 0)
        result = add_user_files(policy, sources, cwd, err);
    if (result == 0 && sources->policy_file)
        result = add_file(policy, FROM_USER, sources->policy_file, cwd, err);
    if (result == 0 && sources->policy_text)
        result = source_add_yaml(add_source(policy, FROM_USER, cwd), "policy", sources->policy_text,
                                 strlen(sources->policy_text), err);
    if (result == 0)
        result = add_variables_and_flags(policy, sources, cwd, err);
    /* Last, so that it tightens whatever the person chose. */
    if (result == 0)
        result = add_project(policy, sources, cwd, err);
    return finish(&policy, result, out, err);
}

int policy_load_usual(const struct policy_sources *sources, struct policy **out, struct error *err)
{
    auto_free char *home = dirs_home();
    auto_free char *user_file = dirs_config("policy.yaml");
    auto_free char *user_directory = dirs_config("policy.d");
    struct policy_sources all = *sources;
    all.system_file = all.system_file ? all.system_file : POLICY_SYSTEM_FILE;
    all.user_file = all.user_file ? all.user_file : user_file;
    all.user_directory = all.user_directory ? all.user_directory : user_directory;
    all.environment = all.environment ? all.environment : environ;
    all.project_dir = all.project_dir ? all.project_dir : ".";
    all.home = all.home ? all.home : home;
    return policy_load(&all, out, err);
}

static void share_sources(struct policy *to, const struct policy *from, enum source_kind first,
                          enum source_kind last)
{
    for (size_t i = 0; i < from->state->source_count; i++) {
        struct source *source = from->state->sources[i];
        if (source->kind >= first && source->kind <= last) {
            source->references++;
            policy_adopt(to, source);
        }
    }
}

int policy_with_fleet(const struct policy *policy, const char *const *fleet, struct policy **out,
                      struct error *err)
{
    auto_policy struct policy *next = policy_new(policy->state->home);
    share_sources(next, policy, FROM_SYSTEM, FROM_SYSTEM);
    int result = add_fleet(next, fleet, err);
    share_sources(next, policy, FROM_USER, FROM_NESTED);
    return finish(&next, result, out, err);
}

int policy_tighten(const struct policy *policy, const char *text, struct policy **out,
                   struct error *err)
{
    if (policy->state->source_count >= MAX_SOURCES)
        return error_plain(err, -EINVAL, "a policy has at most %d layers", MAX_SOURCES);
    auto_policy struct policy *next = policy_new(policy->state->home);
    share_sources(next, policy, FROM_SYSTEM, FROM_NESTED);
    struct source *source = add_source(next, FROM_NESTED, NULL);
    return finish(&next, source_add_yaml(source, "nested policy", text, strlen(text), err), out,
                  err);
}

int policy_validate(const char *name, const char *text, size_t size, struct error *err)
{
    auto_policy struct policy *policy = policy_new("/home/user");
    int result = source_add_yaml(add_source(policy, FROM_FLEET, NULL), name, text, size, err);
    return result < 0 ? result : policy_build(policy, err);
}
