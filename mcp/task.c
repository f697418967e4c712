#include "mcp/task.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/formats/glob.h"
#include "base/path.h"
#include "base/shared/places.h"
#include "base/system/dirs.h"
#include "base/text.h"
#include "box/engine/layout.h"
#include "enforce/jail/layout/patterns.h"
#include "risk/agents/profile.h"

enum {
    MAX_TASK_BYTES = 100000,
    MAX_FILE_BYTES = 100 << 20,
    MAX_TOTAL_BYTES = 500 << 20,
};

/* Beside all that is hidden there. */
static const char *const closed_in_home[] = { "~/keys", "~/secrets", "~/certs", "~/snap", NULL };
static const char *const system_places[] = { "/proc", "/sys", "/dev", "/run", "/etc", NULL };

static const char clone_script[] =
    "git -c protocol.allow=never -c protocol.https.allow=always clone -q --depth 1 -- "
    "\"$0\" " BOX_WORK " && cp -a " BOX_WORK " " TASK_ORIGINAL;
static const char fetch_script[] = "exec curl -sS -g -L --proto =http,https --max-redirs 10 "
                                   "--compressed -D headers -o page --url \"$0\"";

static bool overlaps(const char *path, const char *place)
{
    auto_free char *real = realpath(place, NULL);
    return real && (path_below(path, real) || path_below(real, path));
}

/* Wherever variables have moved them to. */
static bool holds_sign_in(const char *path, const char *home)
{
    auto_free char *state = dirs_state(NULL);
    auto_free char *config = dirs_config(NULL);
    auto_free char *all_config = path_parent(config);
    bool found = overlaps(path, state) || overlaps(path, all_config);
    auto_strv struct strv linked = { 0 };
    dirs_list_linked_config(&linked);
    array_for_each(target, &linked)
        found = found || overlaps(path, *target);
    for (size_t i = 0; agent_at(i); i++) {
        for (const char *const *name = agent_at(i)->sign_in_paths; *name; name++) {
            auto_free char *place = agent_path(agent_at(i), *name, home, home, environ);
            found = found || overlaps(path, place);
        }
    }
    /* A link, as into a folder of dotfiles, takes the credentials with it. */
    auto_places struct places *places = places_new(home, home, environ);
    places_follow_links(places);
    const struct place_row *row = places_find(places, path);
    return found ||
           (places_below(places, path) | (row ? PLACE_BIT(row->kind) : 0)) & PLACES_OF_LOGINS;
}

/* Why the real path must not go into a box, or NULL. */
static const char *objection_to(const struct policy *policy, const char *path)
{
    auto_free char *given_home = dirs_home();
    auto_free char *real_home = realpath(given_home, NULL);
    const char *home = real_home ? real_home : given_home, *in_home = path_below(path, home);
    if (path_below(home, path))
        return "it is the home directory, or holds it";
    /* Agents keep their worktrees below their own folders. */
    bool hidden = in_home && in_home[0] == '.' && !strstr(in_home, "/worktrees/");
    for (const char *const *place = closed_in_home; *place; place++)
        hidden = hidden || glob_covers(*place, path, home, NULL);
    if (hidden || holds_sign_in(path, home))
        return "credentials are kept there";
    auto_free char *here = getcwd(NULL, 0);
    auto_strv struct strv secrets = { 0 };
    for (size_t i = 0; i < policy->jail.hide.count; i++)
        if (jail_pattern_expand(policy->jail.hide.items[i], here ?: path, &secrets, NULL) < 0)
            return "the policy's jail.hide matches too much to be checked";
    for (size_t i = 0; i < secrets.count; i++)
        if (overlaps(path, secrets.items[i]))
            return "the policy's jail.hide names it, or something in it";
    auto_strv struct strv names = { 0 };
    box_secret_names(&names);
    if (box_name_is_secret(&names, path) ||
        box_pattern_covers(policy->box.refuse.items, path, here) ||
        box_pattern_covers(policy->box.hide.items, path, here))
        return "it is named like a secret, or the policy refuses it";
    return box_pattern_covers(system_places, path, NULL) ? "it belongs to the system" : NULL;
}

static const char *keep(struct task *task, char *text)
{
    strv_push(&task->texts, text);
    return text;
}

static int resolve(struct task *task, const char *given, const char **out, struct stat *file,
                   struct error *err)
{
    auto_free char *home = dirs_home();
    auto_free char *expanded = text_is(given, "~") || text_starts(given, "~/")
                                   ? xasprintf("%s%s", home, given + 1)
                                   : xstrdup(given);
    auto_free char *path = realpath(expanded, NULL);
    if (!path || stat(path, file) < 0)
        return error_set(err, negative_errno(), "cannot hand over %s", given);
    const char *objection = objection_to(task->policy, path);
    if (objection)
        return error_plain(err, -EPERM, "refused to hand over %s: %s", given, objection);
    *out = keep(task, take_ptr(&path));
    return 0;
}

/* The caller is an agent too, so a box must not take it where its own policy would not. */
static int add_host(struct task *task, const char *text, struct error *err)
{
    const struct policy *policy = task->policy;
    static struct port_range web_ports[] = { { 80, 80 }, { 443, 443 } };
    struct host_pattern *pattern = &task->hosts[task->host_count];
    struct destination to;
    if (!text || !destination_parse(text, strlen(text), 443, &to) ||
        !host_pattern_parse(text, pattern))
        return error_set(err, -EINVAL,
                         "%.100s is not a host's name; give each in full, with no port",
                         text ? text : "an item of hosts");
    bool listed = host_list_match(&policy->network.allow, &to, NULL);
    if (host_list_match(&policy->network.deny, &to, NULL) ||
        (!listed &&
         (policy->network.unlisted != DECISION_APPROVE || policy->core.mode == POLICY_MODE_STRICT)))
        return error_plain(err, -EPERM, "the user's policy does not allow %s", text);
    pattern->ports = (struct port_list){ web_ports, ARRAY_SIZE(web_ports) };
    task->host_count++;
    return 0;
}

static int add_host_of(struct task *task, const char *url, struct error *err)
{
    struct destination to;
    if (!destination_parse_url(url, &to) || (to.address.port != 80 && to.address.port != 443))
        return error_set(err, -EINVAL, "%.200s is not a URL on port 80 or 443", url);
    const char *authority = strstr(url, "://");
    if (authority && memchr(authority, '@', 3 + strcspn(authority + 3, "/?#")))
        return error_set(err, -EINVAL,
                         "the URL holds a name or a password, which a box must not get");
    char address[ADDRESS_TEXT_SIZE];
    const char *host = to.host[0] ? to.host : address_text(&to.address, address);
    return add_host(task, keep(task, xstrdup(host)), err);
}

/* What all three tools take: the text of the task, further hosts, and a time. */
static int read_common(struct task *task, const cJSON *arguments, const char *key,
                       int usual_minutes, int most_minutes, struct error *err)
{
    const char *text = json_get_text(arguments, key);
    if (!text[0] || strlen(text) > MAX_TASK_BYTES)
        return error_set(err, -EINVAL, "%s must have 1 to %d bytes", key, MAX_TASK_BYTES);
    buf_printf(&task->prompt, "\nThe %s:\n%s\n", key, text);

    int64_t seconds = json_get_int(arguments, "timeout", (int64_t)usual_minutes * 60);
    if (seconds < 1 || seconds > (int64_t)most_minutes * 60)
        return error_set(err, -EINVAL, "timeout must be from 1 to %d seconds", most_minutes * 60);
    task->timeout_ms = seconds * 1000;

    const cJSON *hosts = json_get(arguments, "hosts"), *host = NULL;
    if (cJSON_GetArraySize(hosts) > TASK_MAX_HOSTS)
        return error_set(err, -EINVAL, "hosts takes at most %d names", TASK_MAX_HOSTS);
    json_for_each(host, hosts) {
        int result = add_host(task, cJSON_GetStringValue(host), err);
        if (result < 0)
            return result;
    }
    return 0;
}

static void fetch_with(struct task *task, const char *script, const char *url)
{
    const char *argv[] = { "bash", "-c", script, url, NULL };
    memcpy(task->fetch, argv, sizeof(argv));
}

static int take_folder(struct task *task, const char *given, struct error *err)
{
    struct stat file;
    const char *path = NULL;
    int result = resolve(task, given, &path, &file, err);
    if (result < 0)
        return result;
    if (!S_ISDIR(file.st_mode))
        return error_set(err, -EINVAL, "%s is not a folder; sandbox_open takes files", given);
    task->mounts[task->mount_count++] = (struct box_mount){ path, BOX_WORK, BOX_COPY_ON_WRITE };
    task->mounts[task->mount_count++] = (struct box_mount){ path, TASK_ORIGINAL, BOX_READ_ONLY };
    return 0;
}

int task_read_run(struct task *task, const cJSON *arguments, struct error *err)
{
    const char *path = json_get_text(arguments, "path"), *repo = json_get_text(arguments, "repo");
    if (!path == !repo)
        return error_set(err, -EINVAL, "give either path or repo");
    if (repo && !text_starts(repo, "https://"))
        return error_set(err, -EINVAL, "repo must be an https:// URL");
    int result = path ? take_folder(task, path, err) : add_host_of(task, repo, err);
    if (repo)
        fetch_with(task, clone_script, repo);
    task->first_host_is_for_fetching = repo != NULL;
    task->gives_patch = true;
    buf_add_text(&task->prompt,
                 "A copy of the project is in " BOX_WORK ". What you change there is "
                 "returned as a patch, so remove any build output that you make.\n");
    return result < 0 ? result : read_common(task, arguments, "task", 10, 30, err);
}

static int take_file(struct task *task, const char *given, int64_t *total, struct error *err)
{
    struct stat file;
    const char *path = NULL;
    int result = given ? resolve(task, given, &path, &file, err)
                       : error_set(err, -EINVAL, "paths must be strings");
    if (result < 0)
        return result;
    if (!S_ISREG(file.st_mode))
        return error_set(err, -EINVAL, "%s is not a regular file; sandbox_run takes a folder",
                         given);
    if (box_file_is_key(path))
        return error_plain(err, -EPERM, "refused to hand over %s: it is a private key", given);
    if (file.st_size > MAX_FILE_BYTES || (*total += file.st_size) > MAX_TOTAL_BYTES)
        return error_set(err, -EINVAL, "%s is too large: a file may have 100 MB, and all 500 MB",
                         given);

    /* A stranger chose the name too, and it goes into the child's instructions. */
    char *target = xasprintf(BOX_WORK "/%zu-%.100s", task->mount_count + 1, path_name(path));
    for (char *c = target + strlen(BOX_WORK "/"); *c; c++)
        if (!strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-", *c))
            *c = '_';
    task->mounts[task->mount_count++] =
        (struct box_mount){ path, keep(task, target), BOX_READ_ONLY };
    buf_printf(&task->prompt, "%s\n", target);
    return 0;
}

int task_read_open(struct task *task, const cJSON *arguments, struct error *err)
{
    const cJSON *paths = json_get(arguments, "paths"), *path = NULL;
    if (cJSON_GetArraySize(paths) < 1 || cJSON_GetArraySize(paths) > TASK_MAX_FILES)
        return error_set(err, -EINVAL, "paths takes 1 to %d files", TASK_MAX_FILES);
    buf_add_text(&task->prompt, "These files are in the box, read-only:\n");
    int64_t total = 0;
    json_for_each(path, paths) {
        int result = take_file(task, cJSON_GetStringValue(path), &total, err);
        if (result < 0)
            return result;
    }
    return read_common(task, arguments, "question", 5, 10, err);
}

int task_read_browse(struct task *task, const cJSON *arguments, struct error *err)
{
    const char *url = json_get_text(arguments, "url");
    if (!text_starts(url, "https://") && !text_starts(url, "http://"))
        return error_set(err, -EINVAL, "url must start with https:// or http://");
    int result = add_host_of(task, url, err);
    fetch_with(task, fetch_script, url);
    task->refusal_kind = "browse_denied";
    buf_printf(&task->prompt,
               "%.2000s has been fetched, without running its scripts, into " BOX_WORK
               "/page; its response headers are in " BOX_WORK "/headers. Use curl for more.\n",
               url);
    return result < 0 ? result : read_common(task, arguments, "question", 5, 10, err);
}

void task_clear(struct task *task)
{
    buf_free(&task->prompt);
    strv_free(&task->texts);
}
