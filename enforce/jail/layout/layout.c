#include "enforce/jail/layout/layout.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "enforce/jail/layout/account.h"
#include "enforce/jail/layout/caches.h"
#include "enforce/jail/layout/git.h"
#include "enforce/jail/layout/patterns.h"
#include "enforce/jail/layout/project.h"
#include "enforce/jail/layout/sensitive.h"
#include "enforce/jail/layout/sockets.h"
#include "enforce/jail/layout/ssh.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `item`. */
#define FOR_EACH(item, list) for (const char *const *item = (list); item && *item; item++)
#define ITEMS(strv) ((const char *const *)(strv).items)

static void add_runtime_directory(struct arrangement *arrangement, const char *path)
{
    struct jail_plan *plan = &arrangement->layout->plan;
    auto_free char *real = path ? realpath(path, NULL) : NULL;
    if (real && !path_below(arrangement->needs->home, real) &&
        !text_is(plan_step_around(plan, real)->target, real))
        JAIL_ADD(plan, .kind = JAIL_TMPFS, .target = real, .mode = 0700,
                 .flags = JAIL_WRITABLE | JAIL_OPTIONAL);
}

static void add_system(struct arrangement *arrangement)
{
    static const char resolver[] = "nameserver " JAIL_RESOLVER_ADDRESS "\n";
    struct jail_plan *plan = &arrangement->layout->plan;

    JAIL_ADD(plan, .kind = JAIL_BIND, .target = "/");
    JAIL_ADD(plan, .kind = JAIL_DEV, .target = "/dev");
    JAIL_ADD(plan, .kind = JAIL_PROC, .target = "/proc");
    JAIL_ADD(plan, .kind = JAIL_TMPFS, .target = "/tmp", .mode = 01777, .flags = JAIL_WRITABLE);
    JAIL_ADD(plan, .kind = JAIL_TMPFS, .target = "/run", .flags = JAIL_OPTIONAL);
    JAIL_ADD(plan, .kind = JAIL_FILE, .target = JAIL_MARK_PATH, .flags = JAIL_OPTIONAL);
    JAIL_ADD(plan, .kind = JAIL_FILE, .target = "/etc/resolv.conf", .data = resolver,
             .size = strlen(resolver), .flags = JAIL_OPTIONAL);

    auto_free char *runtime = arrange_expand(arrangement, "$XDG_RUNTIME_DIR");
    add_runtime_directory(arrangement, runtime);
    /* gpg uses this one whatever the variable says. */
    auto_free char *usual = xasprintf("/run/user/%u", geteuid());
    if (!text_is(usual, runtime))
        add_runtime_directory(arrangement, usual);
    arrange_account(arrangement);
}

static bool saves_settings_in_home(const struct jail_needs *needs)
{
    FOR_EACH(path, ITEMS(needs->saved)) {
        const char *rest = path_below(*path, needs->home);
        if (rest && !strchr(rest, '/'))
            return true;
    }
    return false;
}

static void add_home(struct arrangement *arrangement)
{
    const struct jail_needs *needs = arrangement->needs;
    struct jail_plan *plan = &arrangement->layout->plan;

    if (text_is(needs->home, "/"))
        return;
    if (needs->empty_home) {
        JAIL_ADD(plan, .kind = JAIL_TMPFS, .target = needs->home, .mode = 0700,
                 .flags = JAIL_WRITABLE);
        return;
    }

    /* Saving by rename makes new names beside the settings; they last as long as the jail. */
    JAIL_ADD(plan, .kind = JAIL_MIRROR, .target = needs->home, .mode = 0700,
             .flags = JAIL_OPTIONAL | (saves_settings_in_home(needs) ? JAIL_WRITABLE : 0));
    arrange_ssh_directory(arrangement);
}

static void show(struct arrangement *arrangement, const char *path, unsigned flags)
{
    free(arrange_show(arrangement, path, flags));
}

static void add_project_part(struct arrangement *arrangement, const char *path)
{
    const struct jail_needs *needs = arrangement->needs;
    struct jail_step step = { JAIL_BIND, needs->cover_count ? 0 : JAIL_WRITABLE, path };

    for (size_t i = 0; i < needs->cover_count; i++) {
        const struct jail_cover *cover = &needs->covers[i];
        if (!text_is(cover->target, path))
            continue;
        if (cover->work)
            step = (struct jail_step){ JAIL_OVERLAY, JAIL_WRITABLE | JAIL_VOLATILE, path,
                                       .upper = cover->source, .work = cover->work };
        else
            step = (struct jail_step){ JAIL_BIND, JAIL_WRITABLE, path, cover->source };
    }
    jail_plan_add(&arrangement->layout->plan, &step);
}

/* What lies in the project is writable with it, and a bind of its own would go round a cover. */
static bool is_in_project(const struct jail_needs *needs, const char *path)
{
    auto_free char *real = realpath(path, NULL);
    for (size_t i = 0; real && i < needs->cover_count; i++)
        if (path_below(real, needs->covers[i].target))
            return true;
    return real && path_below(real, needs->project);
}

static void add_writable(struct arrangement *arrangement)
{
    const struct jail_needs *needs = arrangement->needs;
    struct jail_layout *layout = arrangement->layout;

    FOR_EACH(path, ITEMS(needs->state)) {
        if (!is_in_project(needs, *path))
            show(arrangement, *path, JAIL_WRITABLE);
    }
    FOR_EACH(path, ITEMS(needs->writable)) {
        unsigned flags = JAIL_WRITABLE | (path_below(*path, "/dev") ? JAIL_DEVICES : 0);
        if (!is_in_project(needs, *path))
            show(arrangement, *path, flags);
    }
    FOR_EACH(path, ITEMS(needs->scratch)) {
        auto_free char *real = realpath(*path, NULL);
        if (real)
            JAIL_ADD(&layout->plan, .kind = JAIL_TMPFS, .target = real, .mode = 0700,
                     .flags = JAIL_WRITABLE | JAIL_OPTIONAL);
    }
    FOR_EACH(path, ITEMS(needs->blocked)) {
        JAIL_ADD(&layout->plan, .kind = JAIL_DIRECTORY, .target = *path, .flags = JAIL_OPTIONAL);
        JAIL_ADD(&layout->plan, .kind = JAIL_MASK, .target = *path, .flags = JAIL_OPTIONAL);
    }
}

/* A program of npm's needs the packages beside it. */
static void show_program(struct arrangement *arrangement, const char *program)
{
    static const char packages[] = "/node_modules/";
    auto_free char *real = realpath(program, NULL);
    char *found = real ? strstr(real, packages) : NULL;

    if (found) {
        found[strlen(packages) - 1] = '\0';
        show(arrangement, real, 0);
    }
    show(arrangement, program, 0);
}

static void add_readable(struct arrangement *arrangement)
{
    const struct jail_needs *needs = arrangement->needs;
    auto_strv struct strv search_path = { 0 };

    FOR_EACH(path, ITEMS(needs->readable))
        show(arrangement, *path, 0);

    /* Nix and some version managers keep programs in the directories that the jail has anew. */
    strv_split(&search_path, arrange_variable(arrangement, "PATH") ?: "", ":");
    FOR_EACH(path, ITEMS(search_path)) {
        const char *around = plan_step_around(&arrangement->layout->plan, *path)->target;
        if (**path == '/' && !arrange_is_visible(arrangement, *path) && !text_is(around, *path) &&
            !text_is(around, needs->home))
            show(arrangement, *path, 0);
    }

    if (needs->program)
        show_program(arrangement, needs->program);
    if (!arrange_is_visible(arrangement, needs->directory))
        JAIL_ADD(&arrangement->layout->plan, .kind = JAIL_DIRECTORY, .target = needs->directory);
}

/* Since make 4.4, a make above us shares its job slots through a FIFO in /tmp. */
static void add_job_server(struct arrangement *arrangement)
{
    static const char option[] = "--jobserver-auth=fifo:";
    const char *found = strstr(arrange_variable(arrangement, "MAKEFLAGS") ?: "", option);
    const char *name = found ? found + strlen(option) : "";
    auto_free char *path = xstrndup(name, strcspn(name, " "));
    struct stat st;
    if (path[0] == '/' && lstat(path, &st) == 0 && S_ISFIFO(st.st_mode))
        show(arrangement, path, JAIL_WRITABLE | JAIL_OPTIONAL);
}

static void add_mounts(struct arrangement *arrangement, const char *git)
{
    const struct jail_needs *needs = arrangement->needs;

    add_system(arrangement);
    add_home(arrangement);
    if (!needs->empty_home)
        arrange_caches(arrangement);
    arrange_lent_directories(arrangement);
    add_writable(arrangement);
    add_job_server(arrangement);
    add_project_part(arrangement, needs->project);
    if (git)
        add_project_part(arrangement, git);
    add_readable(arrangement);
    arrange_sockets(arrangement);
}

static void add_real(struct strv *reals, const char *path)
{
    char *real = jail_pattern_has_wildcard(path) ? NULL : realpath(path, NULL);
    if (real)
        strv_push(reals, real);
}

static int check_lifted(const struct arrangement *arrangement, const struct strv *paths,
                        enum exposure wanted, struct error *err)
{
    const struct jail_plan *plan = &arrangement->layout->plan;
    array_for_each(path, paths) {
        const struct jail_step *step = plan_step_around(plan, *path);
        bool is_fixed = text_is(step->target, *path);
        if (plan_exposure(plan, *path) >= wanted ||
            (step->kind != JAIL_MASK && step->kind != JAIL_PROTECT))
            continue;
        return error_plain(
            err, -EINVAL, "the jail cannot be given %s to %s, as it %s %s%s", *path,
            wanted == EXPOSURE_READ ? "read" : "write",
            step->kind == JAIL_MASK ? "hides" : "protects", is_fixed ? "that" : step->target,
            is_fixed ? " for shadow-wrap, or by jail.hide or jail.protect" : " as a whole");
    }
    return 0;
}

static void add_fixed_restrictions(struct arrangement *arrangement)
{
    struct arrangement unlifted = { arrangement->needs, arrangement->layout, arrangement->places,
                                    .lifts_nothing = true };
    FOR_EACH(path, ITEMS(arrangement->needs->always_hidden))
        arrange_hide(&unlifted, *path, 0);
    FOR_EACH(path, ITEMS(arrangement->needs->always_read_only))
        arrange_protect(&unlifted, *path);
}

static int add_restrictions(struct arrangement *arrangement, const char *git, struct error *err)
{
    const struct jail_needs *needs = arrangement->needs;

    arrange_pin_parents(arrangement, needs->project);
    if (git)
        arrange_pin_parents(arrangement, git);
    FOR_EACH(path, ITEMS(needs->hidden))
        arrange_hide(arrangement, *path, 0);
    int result = arrange_secrets(arrangement, err);
    for (size_t i = 0; result == 0 && i < needs->saved.count; i++)
        result = arrange_copy(arrangement, needs->saved.items[i], err);
    if (result < 0)
        return result;

    add_fixed_restrictions(arrangement);
    FOR_EACH(path, ITEMS(needs->read_only))
        arrange_settings(arrangement, *path);
    arrange_start_up_files(arrangement);
    if (!needs->cover_count)
        arrange_git(arrangement, git);
    arrange_granted_git(arrangement, git);
    arrange_ssh_configuration(arrangement);
    result = check_lifted(arrangement, &arrangement->layout->lifted_writes, EXPOSURE_LAYERED, err);
    return result
               ?: check_lifted(arrangement, &arrangement->layout->lifted_reads, EXPOSURE_READ, err);
}

/* 1 if the directory holds one of the paths, -1 if it is one or lies in one, else 0. */
static int compare_with(const struct strv *paths, const char *directory)
{
    int result = 0;
    FOR_EACH(path, ITEMS(*paths)) {
        if (path_below(directory, *path))
            return -1;
        result |= path_below(*path, directory) != NULL;
    }
    return result;
}

/* A protection reaches the mounts beneath it, so those that hold what must stay writable are
 * changed one by one. */
static void lock_writable(struct jail_layout *layout, const char *path, const struct strv *kept)
{
    if (compare_with(kept, path) <= 0) {
        JAIL_ADD(&layout->lockdown, .kind = JAIL_PROTECT, .target = path);
        return;
    }
    array_for_each(step, &layout->plan) {
        bool writable =
            step->kind == JAIL_PIN || (step->kind == JAIL_BIND && step->flags & JAIL_WRITABLE);
        if (writable && path_below(step->target, path) && compare_with(kept, step->target) >= 0)
            JAIL_ADD(&layout->lockdown, .kind = JAIL_PROTECT, .target = step->target,
                     .flags = JAIL_ALONE | JAIL_OPTIONAL);
    }
}

static void add_lockdown(const struct arrangement *arrangement, const char *git)
{
    const struct jail_needs *needs = arrangement->needs;
    auto_strv struct strv kept = { 0 };

    strv_add(&kept, needs->project);
    if (git)
        strv_add(&kept, git);
    for (size_t i = 0; i < needs->state.count && needs->writable.count; i++) {
        char *real = realpath(needs->state.items[i], NULL);
        if (real)
            strv_push(&kept, real);
    }
    FOR_EACH(path, ITEMS(needs->writable)) {
        auto_free char *real = is_in_project(needs, *path) ? NULL : realpath(*path, NULL);
        if (real)
            lock_writable(arrangement->layout, real, &kept);
    }
}

/* A name with an extension is hardly meant as a directory. */
bool jail_would_make(const char *path)
{
    const char *name = path_name(path);
    return !(*name && strchr(name + 1, '.')) && !path_below(path, "/dev");
}

/* A mount needs something to stand on. */
static void make_missing(const struct jail_needs *needs, const char *path)
{
    struct stat st;
    if (lstat(path, &st) == 0 || jail_pattern_has_wildcard(path) ||
        path_below(path, needs->project))
        return;
    if (jail_would_make(path) && dir_make_all(AT_FDCWD, path, 0777, NULL) == 0)
        say("made the directory %s, which the jail is to write in", path);
    else
        say("the jail cannot be given %s to write, as it does not exist: make it first", path);
}

static int expand_patterns(struct jail_needs *needs, struct error *err)
{
    struct strv *lists[] = { &needs->writable,        &needs->readable,  &needs->sockets,
                             &needs->hidden,          &needs->read_only, &needs->always_hidden,
                             &needs->always_read_only };
    struct stat st;
    FOR_EACH(path, ITEMS(needs->sockets))
        if (stat(*path, &st) == 0 && S_ISREG(st.st_mode))
            return error_plain(err, -ENOTSOCK,
                               "jail.sockets names %s, which is a file: jail.read lends files",
                               *path);

    int result = 0;
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        auto_strv struct strv patterns = *lists[i];
        *lists[i] = (struct strv){ 0 };
        for (size_t n = 0; result == 0 && n < patterns.count; n++)
            result = jail_pattern_expand(patterns.items[n], needs->project, lists[i], err);
    }
    FOR_EACH(path, ITEMS(needs->writable))
        make_missing(needs, *path);
    return result;
}

int jail_layout_build(struct jail_needs *needs, struct jail_layout *layout, struct error *err)
{
    *layout = (struct jail_layout){ .cache_lock_fd = -1 };
    if (text_is(needs->project, needs->home) || text_is(needs->project, "/"))
        return error_plain(err, -EINVAL,
                           "a jail whose project is %s would protect nothing: start in a "
                           "project's directory, or name one with --project",
                           needs->project);

    layout->places = places_new(needs->home, needs->project, needs->environment);
    struct arrangement arrangement = { needs, layout, layout->places };
    FOR_EACH(path, ITEMS(needs->writable))
        add_real(&layout->lifted_writes, *path);
    FOR_EACH(path, ITEMS(needs->readable))
        add_real(&layout->lifted_reads, *path);
    strv_add_all(&layout->lifted_reads, layout->lifted_writes.items);

    auto_free char *git = jail_project_git_directory(needs->project);
    int result = expand_patterns(needs, err);
    if (result == 0) {
        if (!text_is(needs->home, "/"))
            arrange_list(needs->home, &arrangement.home_entries);
        add_mounts(&arrangement, git);
        result = add_restrictions(&arrangement, git, err);
    }
    if (result == 0) {
        arrange_finish(&arrangement);
        add_lockdown(&arrangement, git);
    }
    strv_free(&arrangement.home_entries);
    return result;
}

void jail_layout_clear(struct jail_layout *layout)
{
    jail_plan_clear(&layout->plan);
    jail_plan_clear(&layout->lockdown);
    jail_plan_clear(&layout->guards);
    strv_free(&layout->sockets);
    strv_free(&layout->git_configs);
    strv_free(&layout->lifted_reads);
    strv_free(&layout->lifted_writes);
    places_free(take_ptr(&layout->places));
    jail_saved_clear(&layout->saved);
    close_fd(&layout->cache_lock_fd);
}

void jail_needs_clear(struct jail_needs *needs)
{
    struct strv *lists[] = {
        &needs->state,   &needs->scratch,       &needs->writable,         &needs->readable,
        &needs->sockets, &needs->hidden,        &needs->read_only,        &needs->saved,
        &needs->blocked, &needs->always_hidden, &needs->always_read_only,
    };
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        strv_free(lists[i]);
}
