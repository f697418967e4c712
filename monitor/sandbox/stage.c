#include "monitor/sandbox/stage.h"

#include <limits.h>
#include <linux/fs.h>
#include <unistd.h>

#include "audit/redact.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/shared/places.h"
#include "base/system/dirs.h"
#include "base/system/worker.h"
#include "base/text.h"
#include "changes/classify.h"
#include "changes/files.h"
#include "changes/owner.h"
#include "changes/stage/apply.h"
#include "changes/stage/directory_rename.h"
#include "changes/stage/engine.h"
#include "changes/stage/protection.h"
#include "changes/stage/touched.h"
#include "changes/summary.h"
#include "enforce/jail/git_config.h"
#include "enforce/jail/layout/project.h"
#include "risk/agents/profile.h"

enum {
    GIT_CONFIG_SIZE_MAX = 1 << 20,
    COMMAND_SIZE_MAX = 2000,
    SUMMARY_LINES_MAX = 20,
};

struct staging {
    const struct session_info *info;
    struct calls *calls;
    struct stage *stage;
    enum stage_engine engine_wanted;
    struct held_index index;
    int touched_fd;
    struct strv paths;
    struct jail_cover covers[STAGE_LAYERS_MAX];
    /* One thread, since two could be moving the same files. */
    struct workers *renamer;
};

struct rename_job {
    struct staging *staging;
    struct process *process; /* held */
    struct gate_call *call;
    pid_t tid;
    char stage_id[STAGE_ID_SIZE];
    /* The source, and the target of an exchange. NULL for what is no directory. */
    char *directories[2];
};

void staging_free(struct staging *staging)
{
    if (!staging)
        return;
    held_index_close(&staging->index);
    close_fd(&staging->touched_fd);
    stage_free(staging->stage);
    strv_free(&staging->paths);
    free(staging);
}
DEFINE_CLEANUP(struct staging *, staging_free)

static void prepare_renames(void *context)
{
    const struct rename_job *job = context;
    for (size_t i = 0; i < ARRAY_SIZE(job->directories); i++) {
        /* If it fails, so does the caller's rename, as it would have anyway. */
        if (job->directories[i])
            (void)directory_rename_prepare(job->stage_id, job->tid, job->directories[i]);
    }
}

static call_handler_fn on_rename;

static void end_rename(void *context)
{
    struct rename_job *job = context;
    calls_pass_on(job->staging->calls, on_rename, job->process, job->call);
    process_release(job->process);
    for (size_t i = 0; i < ARRAY_SIZE(job->directories); i++)
        free(job->directories[i]);
    free(job);
}

static char *find_directory(const struct gate_call *call, size_t argument)
{
    auto_buf struct buf path = { 0 };
    if (gate_call_read_string(call, call->args[argument + 1], PATH_MAX, &path) < 0 || !path.len)
        return NULL;
    return directory_rename_find(call->tid, (int)call->args[argument], path.data);
}

static void on_rename(void *context, struct process *process, struct gate_call *call)
{
    struct staging *staging = context;
    struct rename_job *job = xmalloc(sizeof(*job));
    *job = (struct rename_job){ staging, process_hold(process), call, call->tid };
    memcpy(job->stage_id, staging->stage->id, STAGE_ID_SIZE);
    job->directories[0] = find_directory(call, 0);
    if (call->args[4] & RENAME_EXCHANGE)
        job->directories[1] = find_directory(call, 2);

    if ((job->directories[0] || job->directories[1]) && gate_call_is_live(call)) {
        if (!staging->renamer)
            staging->renamer = workers_new(staging->info->loop, 1);
        if (workers_run(staging->renamer, prepare_renames, end_rename, job) == 0)
            return;
    }
    end_rename(job);
}

static int open_earlier(const char *name, const char *project, const char *git_directory,
                        struct stage **out, struct error *err)
{
    char id[STAGE_ID_SIZE];
    layers_follow_move(project);
    int result = stage_resolve(name, project, id, err);
    if (result == 0)
        result = stage_open(id, out, err);
    if (result < 0)
        return result;

    const struct layers *layers = &(*out)->layers;
    if (!text_is(stage_project(*out), project))
        return error_set(err, -EINVAL, "stage %s belongs to %s: run there", id,
                         stage_project(*out));
    if (!text_is(git_directory ? git_directory : "",
                 layers->count > 1 ? layers->items[1].root : ""))
        return error_set(err, -EINVAL, "stage %s began with another git directory", id);
    if ((*out)->applied)
        return error_set(err, -EINVAL, "stage %s has been applied: start a new one", id);
    return 0;
}

static int open_stage(const struct session_info *info, const struct session_request *request,
                      struct launch_plan *plan, struct stage **out, struct error *err)
{
    auto_free char *home = realpath(info->home, NULL);
    auto_free char *project = request->project
                                  ? xstrdup(info->project)
                                  : jail_project_find(info->project, home ? home : info->home);
    auto_free char *git_directory = jail_project_git_directory(project);
    if (!request->stage)
        return stage_create(project, git_directory, out, err);

    int result = open_earlier(request->stage, project, git_directory, out, err);
    plan->user_mistake = result < 0;
    return result < 0 ? result : stage_lock(*out, err);
}

static void protect_linked_policy(struct stage *stage)
{
    auto_strv struct strv targets = { 0 };
    dirs_list_linked_config(&targets);
    array_for_each(target, &targets)
        if (path_below(*target, stage_project(stage)))
            protection_add_path(stage, *target);
}

void stage_protect(struct stage *stage, const struct policy *policy)
{
    for (size_t i = 0; i < policy->stage.protected_paths.count; i++)
        protection_add_pattern(stage, policy->stage.protected_paths.items[i]);
    for (size_t i = 0; i < policy->jail.protect.count; i++)
        protection_add_path(stage, policy->jail.protect.items[i]);
    protect_linked_policy(stage);
}

/* The run may have put hooks in any repository that it names by a path. */
static bool no_path_is_safe(void *context, const char *path)
{
    return false;
}

static bool has_only_comments(const struct buf *text)
{
    auto_strv struct strv lines = { 0 };
    strv_split(&lines, buf_text(text), "\n");
    array_for_each(line, &lines)
        if (**line != '#')
            return false;
    return strlen(buf_text(text)) == text->len;
}

/* What `git init` writes, and a configuration that gains only harmless settings. */
static bool is_harmless_git_file(const struct stage *stage, const struct change *change)
{
    static const char first_config[] =
        "[core]\n\trepositoryformatversion = 0\n\tbare = false\n\tlogallrefupdates = true\n";
    const struct layer *layer = &stage->layers.items[change->layer];
    size_t length = classify_git_directory(change->name);
    const char *name = change->name + length;
    bool is_new = !change->before.mode;
    auto_buf struct buf before = { 0 };
    auto_buf struct buf after = { 0 };
    if (!length || !TEXT_IN(name, "/config", "/info/exclude") || !S_ISREG(change->after.mode) ||
        (!is_new && change->before.mode != change->after.mode) ||
        files_read(layer->files_fd, change->path, S_IFREG, GIT_CONFIG_SIZE_MAX, &after) < 0)
        return false;
    if (!text_is(name, "/config"))
        return is_new && has_only_comments(&after);
    if (is_new)
        buf_add_text(&before, first_config);
    else if (files_read(layer->real_fd, change->path, S_IFREG, GIT_CONFIG_SIZE_MAX, &before) < 0)
        return false;
    auto_free char *risk = git_config_find_risk(&before, &after, no_path_is_safe, NULL);
    return !risk;
}

/* In a repository of dotfiles, these are the user's settings and keys. */
static void mark_guarded_places(const struct stage *stage, struct changes *changes)
{
    auto_free char *home = dirs_home();
    auto_places struct places *places = places_new(home, stage_project(stage), environ);
    agents_add_places(places, home, environ);
    places_follow_links(places);
    changes_for_each(change, changes) {
        auto_free char *path = path_join(stage_project(stage), change->name);
        const struct place_row *row = places_find(places, path);
        /* What is known by its name alone has been classified already. */
        unsigned kinds = row && !text_starts(row->paths ?: "", "**/") ? PLACE_BIT(row->kind) : 0;
        if (S_ISLNK(change->after.mode))
            kinds |= places_below(places, path);
        if (kinds & PLACES_GUARDED && !classify_git_directory(change->name))
            change->flags |= CHANGE_PROTECTED;
    }
}

void stage_mark_protected(const struct stage *stage, struct changes *changes)
{
    changes_for_each(change, changes) {
        if (is_harmless_git_file(stage, change))
            change->flags &= ~(unsigned)CHANGE_PROTECTED;
    }
    protection_mark(stage, changes);
    if (changes->count)
        mark_guarded_places(stage, changes);
}

static int begin_as_owner(void *context, struct error *err)
{
    struct staging *staging = context;
    struct stage *stage = staging->stage;
    struct error why_copy = { 0 };
    auto_free char *command = take_ptr(&stage->command);

    /* Recovery may change what is stored of this very stage. */
    int result = recover_all(stage_project(stage), stage_journal_ended, err);
    if (result == 0)
        result = stage_reload(stage, err);
    if (result < 0)
        return result;
    free(stage->command);
    stage->command = take_ptr(&command);
    stage_protect(stage, staging->info->policy);
    result = engine_begin(stage, staging->engine_wanted, &why_copy, err);
    if (result == 0 && why_copy.text[0])
        say("the stage is a copy, since %s", why_copy.text);
    return result;
}

static const char *keep_path(struct staging *staging, unsigned layer, const char *name)
{
    strv_push(&staging->paths, stage_layer_path(staging->stage, layer, name));
    return staging->paths.items[staging->paths.count - 1];
}

int staging_open(const struct session_info *info, const struct session_request *request,
                 struct launch_plan *plan, struct calls *calls, struct staging **out,
                 struct error *err)
{
    auto_with(staging_free_pointer) struct staging *staging = xcalloc(1, sizeof(*staging));
    staging->info = info;
    staging->touched_fd = -1;
    staging->calls = calls;
    staging->engine_wanted = (enum stage_engine)info->policy->stage.engine;
    int result = open_stage(info, request, plan, &staging->stage, err);
    if (result < 0)
        return result;

    struct stage *stage = staging->stage;
    free(stage->command);
    stage->command = redact_command_line(plan->argv.items, COMMAND_SIZE_MAX);
    held_index_open(stage, &staging->index);
    result = owner_run(begin_as_owner, staging, err);
    if (result == 0)
        result = stage_reload(stage, err);
    if (result < 0) {
        close_fd(&stage->lock_fd);
        if (!request->stage)
            (void)stage_discard(stage->id, NULL);
        return result;
    }

    for (unsigned i = 0; i < stage->layers.count; i++) {
        staging->covers[i] = (struct jail_cover){
            .target = stage->layers.items[i].root,
            .source = keep_path(staging, i, "files"),
            .work = stage->engine == STAGE_OVERLAY ? keep_path(staging, i, "work") : NULL,
        };
    }
    if (stage->engine == STAGE_OVERLAY)
        calls_add_handler(calls, GATE_RENAME, on_rename, staging);
    plan->level = "stage";
    *out = take_ptr(&staging);
    return 0;
}

const char *staging_id(const struct staging *staging)
{
    return staging ? staging->stage->id : NULL;
}

size_t staging_covers(const struct staging *staging, const struct jail_cover **out)
{
    *out = staging ? staging->covers : NULL;
    return staging ? staging->stage->layers.count : 0;
}

static void on_change(void *context, const char *path)
{
    const struct staging *staging = context;
    touched_note(staging->stage, staging->touched_fd, path);
}

int staging_start(struct staging *staging, struct file_gate *files, struct error *err)
{
    const struct session_info *info = staging->info;
    const struct stage *stage = staging->stage;
    if (stage->engine == STAGE_OVERLAY && info->holds & GATE_HOLDS(GATE_CHANGE) &&
        (staging->touched_fd = touched_begin(stage)) >= 0)
        file_gate_tell_changes(files, on_change, staging);
    const char *engine = stage_engine_names[stage->engine];
    say("stage %s (%s) takes the changes to %s", stage->id, engine, stage_project(stage));
    if (stage->engine == STAGE_OVERLAY && !(info->holds & GATE_HOLDS(GATE_RENAME)))
        say("here, renaming a directory of the project fails with EXDEV (`git mv DIR` does, `mv` "
            "copes); --stage-engine copy has no such limit");
    return audit_log_append(info->log, "stage",
                            AUDIT_FIELDS(AUDIT_TEXT("stage", stage->id),
                                         AUDIT_TEXT("engine", engine),
                                         AUDIT_TEXT("project", stage_project(stage))),
                            err);
}

static int finish_as_owner(void *context, struct error *err)
{
    struct staging *staging = context;
    struct stage *stage = staging->stage;
    auto_changes struct changes changes = { 0 };
    int result = engine_end(stage, &staging->index, &changes, err);
    if (result < 0)
        return error_prefix(err, result, "cannot list the changes in stage %s", stage->id);

    stage_mark_protected(stage, &changes);
    auto_buf struct buf list = { 0 };
    size_t count = summary_add(&list, &changes, 0, SUMMARY_LINES_MAX);
    if (count) {
        say("stage %s holds %zu change%s:", stage->id, count, count == 1 ? "" : "s");
        (void)write_all(STDERR_FILENO, list.data, list.len);
        say("the project is untouched; next: shadow-wrap diff, review, apply or discard");
    } else {
        say("stage %s holds no changes", stage->id);
    }
    stage_mention_others(stage);
    stage_prune(stage_project(stage));
    return 0;
}

void staging_finish(struct staging *staging, const struct outcome *outcome)
{
    if (staging->renamer)
        workers_free(take_ptr(&staging->renamer));
    staging->stage->exit_code = outcome->exit_code;
    staging->stage->ending = outcome_is_ours(outcome) ? STAGE_ENDED_BY_US : STAGE_ENDED_BY_COMMAND;
    struct error err;
    if (owner_run(finish_as_owner, staging, &err) < 0)
        say("%s", err.text);
}
