#include "enforce/jail/layout/arrange.h"

#include <linux/openat2.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "enforce/jail/layout/environment.h"
#include "enforce/jail/layout/guard.h"

#define LINKS_MAX 16
#define COPIES_DIRECTORY "/run/shadow-wrap/settings"

const char *arrange_variable(const struct arrangement *arrangement, const char *name)
{
    const char *value = jail_environment_get(arrangement->needs->environment, name);
    return value && value[0] ? value : NULL;
}

char *arrange_expand(const struct arrangement *arrangement, const char *pattern)
{
    if (text_starts(pattern, "~/"))
        return path_join(arrangement->needs->home, pattern + 2);
    if (pattern[0] != '$')
        return path_join(arrangement->needs->project, pattern);

    size_t length = strcspn(pattern, "/");
    auto_free char *name = xstrndup(pattern + 1, length - 1);
    const char *value = arrange_variable(arrangement, name);
    return value && value[0] == '/' ? path_clean(xasprintf("%s%s", value, pattern + length)) : NULL;
}

void arrange_list(const char *path, struct strv *paths)
{
    auto_dir DIR *dir = opendir(path);

    for (const struct dirent *entry; dir && (entry = readdir(dir));)
        if (!TEXT_IN(entry->d_name, ".", ".."))
            strv_push(paths, path_join(path, entry->d_name));
}

bool arrange_is_absent(const struct arrangement *arrangement, const char *path)
{
    const char *rest = path_below(path, arrangement->needs->home);
    if (!rest || !*rest || !arrangement->home_entries.count)
        return false;
    size_t start = (size_t)(rest - path), length = strcspn(rest, "/");
    array_for_each(entry, &arrangement->home_entries)
        if ((*entry)[start] == rest[0] && (length < 2 || (*entry)[start + 1] == rest[1]) &&
            strncmp(*entry + start, rest, length) == 0 && !(*entry)[start + length])
            return false;
    return true;
}

/* The mount that the path is in. The root always is one. */
const struct jail_step *plan_step_around(const struct jail_plan *plan, const char *path)
{
    const struct jail_step *best = plan->items;

    size_t best_length = 0, path_length = strlen(path);
    for (const struct jail_step *step = best + 1; step < plan->items + plan->count; step++) {
        size_t length =
            step->kind == JAIL_PIN || step->kind == JAIL_DIRECTORY ? 0 : strlen(step->target);
        /* Most differ in their last character, and many share all before their last name. */
        if (length && length >= best_length && length <= path_length &&
            path[length - 1] == step->target[length - 1] && path_below(path, step->target)) {
            best = step;
            best_length = length;
        }
    }
    return best;
}

static const struct jail_step *mount_around(const struct arrangement *arrangement, const char *path)
{
    return plan_step_around(&arrangement->layout->plan, path);
}

static enum exposure exposure_in(const struct jail_step *mount)
{
    bool writable = mount->flags & JAIL_WRITABLE;

    switch (mount->kind) {
    case JAIL_BIND:
        return !writable ? EXPOSURE_READ : mount->source ? EXPOSURE_LAYERED : EXPOSURE_WRITE;
    case JAIL_OVERLAY:
        return EXPOSURE_LAYERED;
    case JAIL_MIRROR:
    case JAIL_PROTECT:
        return EXPOSURE_READ;
    default:
        return EXPOSURE_NONE;
    }
}

enum exposure plan_exposure(const struct jail_plan *plan, const char *path)
{
    return exposure_in(plan_step_around(plan, path));
}

static enum exposure exposure_of(const struct arrangement *arrangement, const char *path)
{
    return exposure_in(mount_around(arrangement, path));
}

bool arrange_is_visible(const struct arrangement *arrangement, const char *path)
{
    return exposure_of(arrangement, path) != EXPOSURE_NONE;
}

/* Returns the path with its first link followed, and that link's own path; NULL if it has none. */
static char *follow_first_link(const char *path, char **link_out)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        auto_free char *link = xstrndup(path, end - path);
        auto_free char *text = link_read(AT_FDCWD, link);
        if (!text)
            continue;

        auto_free char *parent = path_parent(path_clean(link));
        auto_free char *followed = path_join(parent, text);
        *link_out = take_ptr(&link);
        return xasprintf("%s%s", followed, end);
    }
    return NULL;
}

/* Each stays a link, since version managers switch versions by replacing one. */
static void show_links(struct arrangement *arrangement, const char *path)
{
    auto_free char *current = xstrdup(path);
    for (int links = 0; current && links < LINKS_MAX; links++) {
        auto_free char *previous = current, *link = NULL;
        current = follow_first_link(previous, &link);
        if (!current || arrange_is_visible(arrangement, link) ||
            mount_around(arrangement, link)->kind == JAIL_LINK)
            continue;
        auto_free char *text = link_read(AT_FDCWD, link);
        if (text)
            JAIL_ADD(&arrangement->layout->plan, .kind = JAIL_LINK, .target = link, .source = text,
                     .flags = JAIL_OPTIONAL);
    }
}

char *arrange_show(struct arrangement *arrangement, const char *path, unsigned flags)
{
    char *real = realpath(path, NULL);
    if (real && (flags || !arrange_is_visible(arrangement, real)))
        JAIL_ADD(&arrangement->layout->plan, .kind = JAIL_BIND, .target = real, .flags = flags);
    if (real && !text_is(path, real))
        show_links(arrangement, path);
    return real;
}

static bool is_pinned(const struct jail_plan *plan, const char *path)
{
    array_for_each(step, plan)
        if (step->kind == JAIL_PIN && text_is(step->target, path))
            return true;
    return false;
}

void arrange_pin_parents(struct arrangement *arrangement, const char *path)
{
    struct jail_plan *plan = &arrangement->layout->plan;
    auto_free char *parent = xstrdup(path);

    for (char *slash; (slash = strrchr(parent, '/')) > parent;) {
        *slash = '\0';
        const struct jail_step *mount = mount_around(arrangement, parent);
        if (exposure_in(mount) >= EXPOSURE_LAYERED && !text_is(mount->target, parent) &&
            !is_pinned(plan, parent))
            JAIL_ADD(plan, .kind = JAIL_PIN, .target = parent, .flags = JAIL_OPTIONAL);
    }
}

/* 0 if the path exists and has no link in it, -ELOOP if it has one, else why it is missing. */
static int look_up(const char *path)
{
    auto_close int fd = open_resolved(AT_FDCWD, path, O_PATH, 0, RESOLVE_NO_SYMLINKS);
    return fd < 0 ? fd : 0;
}

static bool is_entry_of_mirror(const struct arrangement *arrangement, const char *path)
{
    const struct jail_step *mount = mount_around(arrangement, path);
    return mount->kind == JAIL_MIRROR && !strchr(path_below(path, mount->target), '/');
}

/* What git then says, "unsupported file type", leads nobody here. */
static void tell_of_link_into_project(struct arrangement *arrangement, const char *link,
                                      const char *real)
{
    const char *inside = path_below(real, arrangement->needs->project);
    if (!inside || arrangement->has_told_of_link || arrangement->lifts_nothing)
        return;
    arrangement->has_told_of_link = true;
    say("the jail hides %s, as %s leads to it. If git stumbles over such a file, lend it with "
        "--allow-read",
        inside, link);
}

bool arrange_hide(struct arrangement *arrangement, const char *path, unsigned flags)
{
    struct jail_layout *layout = arrangement->layout;
    if (arrange_is_absent(arrangement, path) && mount_around(arrangement, path)->kind != JAIL_BIND)
        return false;
    int state = look_up(path);
    auto_free char *real = state == -ELOOP ? realpath(path, NULL) : path_clean(xstrdup(path));
    if (!real)
        return false;
    if (!arrangement->lifts_nothing && strv_contains(&layout->lifted_reads, real)) {
        JAIL_ADD(&layout->lockdown, .kind = JAIL_MASK, .target = real,
                 .flags = flags | JAIL_OPTIONAL);
        return false;
    }

    /* What a mount of its own hides must stay in place too, and be hidden again if replaced. */
    bool visible = arrange_is_visible(arrangement, real);
    if (!visible && !text_is(mount_around(arrangement, real)->target, real))
        return false;

    struct jail_step mask = { JAIL_MASK, flags | JAIL_OPTIONAL, real };
    if (!is_entry_of_mirror(arrangement, real))
        jail_plan_add(&layout->guards, &mask);
    if (state != 0 && state != -ELOOP)
        return false;
    arrange_pin_parents(arrangement, real);
    if (visible)
        jail_plan_add(&layout->plan, &mask);
    if (visible && state == -ELOOP)
        tell_of_link_into_project(arrangement, path, real);
    return true;
}

/* The path has no link in it, but may be one. */
static void hold(struct arrangement *arrangement, const char *path, bool exists)
{
    struct jail_layout *layout = arrangement->layout;
    if (exposure_of(arrangement, path) != EXPOSURE_WRITE)
        return;
    if (!arrangement->lifts_nothing && strv_contains(&layout->lifted_writes, path)) {
        JAIL_ADD(&layout->lockdown, .kind = JAIL_PROTECT, .target = path, .flags = JAIL_OPTIONAL);
        return;
    }

    jail_guard_add(&layout->guards, path, exists);
    if (exists) {
        arrange_pin_parents(arrangement, path);
        JAIL_ADD(&layout->plan, .kind = JAIL_PROTECT, .target = path);
    }
}

bool arrange_protect(struct arrangement *arrangement, const char *path)
{
    auto_free char *current = xstrdup(path);

    for (int links = 0; current && links < LINKS_MAX; links++) {
        int state = arrange_is_absent(arrangement, current) ? -ENOENT : look_up(current);
        if (state != -ELOOP) {
            hold(arrangement, path_clean(current), state == 0);
            return state == 0;
        }
        auto_free char *previous = current, *link = NULL;
        current = follow_first_link(previous, &link);
        if (link)
            hold(arrangement, link, true);
    }
    return false;
}

/* In a directory that stays the host's, a file can be replaced only by a mount, and nothing can be
 * renamed over a mount. So it becomes a link to the copy, which agents follow when they save. */
static char *link_to_copy(struct arrangement *arrangement, const char *path)
{
    struct jail_layout *layout = arrangement->layout;
    char *copy = xasprintf(COPIES_DIRECTORY "/%zu/%s", layout->saved.count, path_name(path));

    if (!text_is(mount_around(arrangement, copy)->target, COPIES_DIRECTORY))
        JAIL_ADD(&layout->plan, .kind = JAIL_TMPFS, .target = COPIES_DIRECTORY, .mode = 0700,
                 .flags = JAIL_WRITABLE);
    if (exposure_of(arrangement, path) == EXPOSURE_WRITE)
        jail_guard_add(&layout->guards, path, true);
    arrange_pin_parents(arrangement, path);
    JAIL_ADD(&layout->plan, .kind = JAIL_LINK, .target = path, .source = copy);
    return copy;
}

int arrange_copy(struct arrangement *arrangement, const char *path, struct error *err)
{
    struct jail_layout *layout = arrangement->layout;
    auto_free char *parent = path_parent(path);
    auto_free char *real_parent = realpath(parent, NULL);
    if (!real_parent)
        return 0;

    auto_free char *name = path_join(real_parent, path_name(path));
    bool in_home = text_is(real_parent, arrangement->needs->home);
    if (!in_home && (access(name, F_OK) < 0 || !arrange_is_visible(arrangement, name) ||
                     exposure_of(arrangement, name) == EXPOSURE_LAYERED))
        return 0;

    auto_free char *real = realpath(name, NULL);
    if (real && mount_around(arrangement, real)->kind == JAIL_MASK)
        return 0;
    if (real && !text_is(real, name))
        arrange_protect(arrangement, real);
    auto_free char *copy = in_home ? xstrdup(name) : link_to_copy(arrangement, name);
    auto_buf struct buf text = { 0 };
    int result = jail_saved_add(&layout->saved, real ? real : name, copy, &text, err);
    if (result == 0 && real)
        JAIL_ADD(&layout->plan, .kind = JAIL_FILE, .target = copy, .data = text.data,
                 .size = text.len, .mode = 0600);
    return result;
}

void arrange_finish(struct arrangement *arrangement)
{
    struct jail_step *steps = arrangement->layout->plan.items;

    /* Stable, as steps on one path must keep their order. */
    for (size_t i = 1; i < arrangement->layout->plan.count; i++) {
        struct jail_step step = steps[i];
        size_t length = strlen(step.target), at = i;
        for (; at > 0 && strlen(steps[at - 1].target) > length; at--)
            steps[at] = steps[at - 1];
        steps[at] = step;
    }
}
