#include "changes/undo/undo.h"

#include <stdio.h>
#include <unistd.h>

#include "audit/redact.h"
#include "base/escape.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/summary.h"
#include "changes/transaction/journal.h"
#include "cli/changes/stage_view.h"
#include "cli/changes/undo_sessions.h"
#include "cli/commands.h"
#include "cli/pager.h"

enum {
    LINES_MAX = 50
};

struct undo_options {
    const char *session, *project, *step, *from;
    bool dry_run, yes, force, list, json, diff, sensitive, redo, forget;
};

/* Returns how many it counted. */
static size_t add_actions(struct buf *out, const struct changes *changes, size_t lines_max)
{
    size_t count = 0;
    changes_for_each(change, changes) {
        if (change->flags & CHANGE_REPOSITORY || summary_goes_without_saying(changes, change) ||
            count++ >= lines_max)
            continue;
        const struct entry *shown = change->after.mode ? &change->after : &change->before;
        buf_add_text(out, !change->after.mode    ? "  remove      "
                          : !change->before.mode ? "  bring back  "
                                                 : "  restore     ");
        escape_line(out, change->name);
        buf_add_text(out, S_ISDIR(shown->mode) ? "/\n" : "\n");
    }
    if (count > lines_max)
        buf_printf(out, "  ... and %zu more, which --dry-run lists\n", count - lines_max);
    if (!changes_count_with(changes, CHANGE_REPOSITORY))
        return count;
    buf_add_text(out, "  restore     git's branches, stashes or index\n");
    return count + 1;
}

static size_t say_what_is_left(const struct undo_plan *plan, size_t lines_max)
{
    auto_array struct item_list list = { 0 };
    size_t count = 0;
    items_sort(&plan->items, &list);
    array_for_each(item, &list) {
        if ((*item)->reason && count++ < lines_max)
            say("conflict: %s is left alone: %s",
                timeline_name(plan->items.timeline, item_path(*item)), (*item)->reason);
    }
    if (count > lines_max)
        say("... and %zu more, which --dry-run lists", count - lines_max);
    return count;
}

static int add_patch(struct buf *out, enum patch_style style, const struct undo_plan *plan,
                     const struct change *change, redact_fn *redact, struct error *err)
{
    int result = 0;
    patch_add_remarks(out, style, &plan->changes, change);
    for (unsigned part = 0; result == 0 && part < file_diff_parts(change); part++) {
        auto_file_diff struct file_diff diff = { 0 };
        result = file_diff_load(&plan->layers, change, part, redact, &diff, err);
        if (result == 0)
            result = patch_add_file(out, style, &diff, err);
    }
    return result;
}

static int print_patch(const struct undo_plan *plan, bool sensitive, struct error *err)
{
    enum patch_style style = isatty(STDOUT_FILENO) ? stage_view_reading_style() : PATCH_EXACT;
    auto_buf struct buf out = { 0 };
    pid_t pager = pager_start();
    patch_add_note(&out, style, "what undo would do to session %.8s",
                   plan->items.timeline->session);
    if (changes_count_with(&plan->changes, CHANGE_REPOSITORY))
        patch_add_note(&out, style, "git's branches, stashes or index would be restored too");
    int result = 0;
    changes_for_each(change, &plan->changes) {
        if (result < 0 || stage_view_print(&out) < 0)
            break;
        if (!(change->flags & CHANGE_REPOSITORY))
            result = add_patch(&out, style, plan, change, sensitive ? NULL : redact_append, err);
    }
    (void)stage_view_print(&out);
    pager_wait(pager);
    return result;
}

static bool request_covers(const struct undo_request *request, const struct timeline *timeline)
{
    array_for_each(change, &timeline->log.changes) {
        if (!change->is_unchanged && change->step >= request->first_step &&
            change->step <= request->last_step && undo_paths_cover(request->paths, change->path) &&
            (change->before.mode || change->after.mode || change->is_open ||
             digest_is_set(&change->before.digest)))
            return true;
    }
    return false;
}

static bool stands_for_something(const struct entry *entry)
{
    return entry->mode || digest_is_set(&entry->digest);
}

static bool only_made_and_removed(const struct undo_request *request,
                                  const struct timeline *timeline)
{
    map_for_each(struct path_changes, changes, &timeline->paths) {
        const struct kept_change *first = NULL, *last = NULL;
        array_for_each(change, changes) {
            last = (*change)->is_unchanged ? last : *change;
            first = first ? first : last;
        }
        if (last && undo_paths_cover(request->paths, map_key(changes)) &&
            (stands_for_something(&first->before) || stands_for_something(&last->after) ||
             last->is_open))
            return false;
    }
    return true;
}

/* The last session that changed the paths. Steps are then that session's. Without steps, one that
 * only had temporary files is passed over. */
static int open_last(const struct kept_sessions *sessions, const struct undo_request *request,
                     struct timeline **out, struct error *err)
{
    const struct undo_request any_step = { 0, UINT32_MAX, request->paths };
    for (size_t i = sessions->count; i-- > 0;) {
        auto_timeline struct timeline *timeline = NULL;
        int result = timeline_open(&sessions->items[i], &timeline, err);
        if (result < 0)
            return result;
        if (!request_covers(&any_step, timeline) ||
            (!request->first_step && i > 0 && only_made_and_removed(request, timeline)))
            continue;
        if (!request_covers(request, timeline))
            return error_set(err, -EINVAL,
                             "session %.8s changed nothing%s %s step %u: see `shadow-wrap undo "
                             "--list`",
                             timeline->session, request->paths->count ? " there" : "",
                             request->first_step == request->last_step ? "in" : "from",
                             request->first_step);
        *out = take_ptr(&timeline);
        return 0;
    }
    if (request->paths->count || request->first_step)
        return error_set(err, -EINVAL, "no kept session of this project changed %s",
                         request->paths->count ? request->paths->items[0] : "any file");
    return 0;
}

static bool person_agrees(const char *question, const char *otherwise)
{
    char answer = stage_view_ask(question);
    if (answer != 'y' && answer != 'Y')
        say("%s%s", otherwise, answer ? "" : ": pass --yes where nobody can answer");
    return answer == 'y' || answer == 'Y';
}

static int show_and_carry_out(const struct undo_plan *plan, const struct undo_options *options,
                              bool has_others)
{
    const struct timeline *timeline = plan->items.timeline;
    size_t lines_max = options->dry_run ? SIZE_MAX : LINES_MAX;
    auto_buf struct buf out = { 0 };
    buf_printf(&out, "To undo session %.8s", timeline->session);
    if (options->step || options->from)
        buf_printf(&out, ", %sstep %s,", options->from ? "from " : "",
                   options->from ? options->from : options->step);
    buf_add_text(&out, " in ");
    escape_line(&out, timeline->project);
    buf_add_text(&out, ":\n");
    size_t count = add_actions(&out, &plan->changes, lines_max);
    if (count)
        (void)stage_view_print(&out);
    int status = say_what_is_left(plan, lines_max) ? EXIT_FAILURE : EXIT_SUCCESS;
    if (status && !options->force)
        say("--force undoes what has been changed since, too; --redo would bring that back");
    if (!count && !status)
        printf("Nothing is left to undo in session %.8s.%s\n", timeline->session,
               has_others ? " `shadow-wrap undo --list` shows the others, for --session." : "");
    if (!count || options->dry_run)
        return status;
    if (!options->yes && !person_agrees("Undo? [y/N]", "nothing was undone"))
        return EXIT_FAILURE;

    struct error err;
    if (undo_plan_carry_out(plan, &err) < 0)
        return error_report(&err, EXIT_FAILURE);
    printf("Undid %zu change%s. `shadow-wrap undo --redo` takes that back.\n", count,
           count == 1 ? "" : "s");
    return status;
}

/* What came from a stage is in no session's timeline, but this is where people look for it. */
static void mention_applies(const char *project_option)
{
    auto_free char *project = NULL;
    auto_strv struct strv applies = { 0 };
    struct error err;
    if (stage_project_find(project_option, &project, &err) == 0)
        journal_list_finished(project, false, &applies);
    if (applies.count)
        say("to take back what was applied from a stage: shadow-wrap apply --rollback");
}

static int undo(const struct kept_sessions *sessions, const struct undo_request *request,
                const struct undo_options *options)
{
    auto_timeline struct timeline *timeline = NULL;
    auto_with(undo_plan_free) struct undo_plan plan = { 0 };
    struct error err;
    if (open_last(sessions, request, &timeline, &err) < 0 ||
        (timeline && undo_plan_make(timeline, request, &plan, &err) < 0))
        return error_report(&err, EXIT_FAILURE);
    if (!timeline) {
        fputs("Nothing to undo: no changes are kept for this project.\n",
              options->diff ? stderr : stdout);
        mention_applies(options->project);
        return EXIT_SUCCESS;
    }
    if (!options->diff)
        return show_and_carry_out(&plan, options, sessions->count > 1);
    if (print_patch(&plan, options->sensitive, &err) < 0)
        return error_report(&err, EXIT_FAILURE);
    say_what_is_left(&plan, LINES_MAX);
    return EXIT_SUCCESS;
}

static int redo(const struct kept_sessions *sessions, bool dry_run)
{
    auto_changes struct changes redone = { 0 };
    auto_strv struct strv edited = { 0 };
    auto_buf struct buf out = { 0 };
    struct error err;
    int result = undo_redo(sessions, dry_run, &redone, &edited, &err);
    for (size_t i = 0; i < edited.count && i < LINES_MAX; i++)
        say("conflict: %s has been changed since the undo", edited.items[i]);
    if (result < 0)
        return error_report(&err, EXIT_FAILURE);
    buf_add_text(&out, dry_run ? "To take the last undo back:\n" : "Took the last undo back:\n");
    summary_add(&out, &redone, 0, dry_run ? SIZE_MAX : LINES_MAX);
    (void)stage_view_print(&out);
    return EXIT_SUCCESS;
}

static int forget(const struct kept_sessions *sessions, const struct undo_options *options)
{
    const char *plural = sessions->count == 1 ? "" : "s";
    auto_free char *question =
        xasprintf("Forget what %zu session%s kept, for good? [y/N]", sessions->count, plural);
    if (!sessions->count || options->dry_run) {
        printf("%zu session%s to forget.\n", sessions->count, plural);
        return EXIT_SUCCESS;
    }
    if (!options->yes && isatty(STDIN_FILENO) && !person_agrees(question, "nothing was forgotten"))
        return EXIT_FAILURE;
    int status = EXIT_SUCCESS;
    array_for_each(session, sessions) {
        struct error err;
        int result = session->is_running
                         ? error_plain(&err, -EBUSY, "session %.8s is still running", session->id)
                         : kept_session_remove(session->id, &err);
        if (result < 0)
            status = error_report(&err, EXIT_FAILURE);
        else
            printf("Forgot what session %.8s kept.\n", session->id);
    }
    return status;
}

/* As the session saw it: through the links on the way, but not one at the end. */
static char *real_place(const char *path)
{
    auto_free char *parent = path_parent(path);
    char *real = realpath(parent, NULL);
    auto_free char *start = real ? real : real_place(parent);
    return path_clean(path_join(start, path_name(path)));
}

static const char *find_mistake(const struct undo_options *options, const struct strv *paths)
{
    bool selects = options->step || options->from;
    if (options->list + options->diff + options->redo + options->forget > 1)
        return "--list, --diff, --redo and --forget exclude each other";
    if (options->step && options->from)
        return "--step and --from exclude each other";
    if (options->json && !options->list)
        return "--json goes with --list";
    if ((options->redo || options->forget) && (selects || paths->count || options->force))
        return "--redo and --forget take no paths, steps or --force";
    return options->list && selects ? "--list shows every step" : NULL;
}

static int run(const struct undo_options *options, struct strv *paths)
{
    const char *mistake = find_mistake(options, paths);
    const char *step = options->step ? options->step : options->from;
    long long number = 0;
    if (!mistake && step && text_to_int(step, 1, UINT32_MAX, &number) < 0)
        mistake = "a step is a number from 1, as --list shows it";
    if (mistake)
        return args_mistake("undo", "%s", mistake);

    auto_kept_sessions struct kept_sessions sessions = { 0 };
    struct error err;
    if (stage_view_require_person("undo", &err) < 0)
        return error_report(&err, EXIT_FAILURE);
    int result = undo_sessions_find(options->session, options->project, &sessions, &err);
    if (result < 0) {
        int status = error_report(&err, EXIT_FAILURE);
        if (result == -ENOENT)
            say("if a session deleted that folder, run `shadow-wrap undo` in the one above it");
        return status;
    }
    auto_free char *here = getcwd(NULL, 0);
    for (size_t i = 0; i < paths->count; i++) {
        auto_free char *given = paths->items[i];
        auto_free char *absolute = path_clean(path_join(here ? here : "/", given));
        paths->items[i] = real_place(absolute);
    }
    const struct undo_request request = { (uint32_t)number,
                                          options->step ? (uint32_t)number : UINT32_MAX, paths,
                                          options->force };
    if (options->list) {
        int status = undo_sessions_print(&sessions, paths, options->json);
        if (!options->json && !options->session)
            mention_applies(options->project);
        return status;
    }
    return options->redo     ? redo(&sessions, options->dry_run)
           : options->forget ? forget(&sessions, options)
                             : undo(&sessions, &request, options);
}

int cmd_undo(int argc, char **argv)
{
    struct undo_options options = { 0 };
    auto_strv struct strv paths = { 0 };
    const struct arg args[] = {
        { "session", .value = "ID",
          .help = "which session (default: the project's last to change files)",
          .text = &options.session },
        { "step", .value = "N", .help = "take back only this step", .text = &options.step },
        { "from", .value = "N", .help = "take back this step and all after it",
          .text = &options.from },
        { "dry-run", 'n', .help = "only say what would be done", .flag = &options.dry_run },
        { "yes", 'y', .help = "do not ask", .flag = &options.yes },
        { "force", .help = "also undo files that have been changed since", .flag = &options.force },
        { "list", .help = "show which command changed what", .flag = &options.list },
        { "json", .help = "with --list, print a JSON array", .flag = &options.json },
        { "diff", .help = "show what would be done, as a patch", .flag = &options.diff },
        { "show-sensitive", .help = "with --diff, do not redact secrets",
          .flag = &options.sensitive },
        { "redo", .help = "take the last undo back", .flag = &options.redo },
        { "forget", .help = "remove what is kept for the project, or for --session",
          .flag = &options.forget },
        { "project", .value = "DIR", .help = "the project (default: the one around here)",
          .text = &options.project },
        { 0 },
    };
    const struct usage usage = { "undo [OPTIONS] [--step N | --from N] [PATH...]\n"
                                 "undo --list [--json] | --diff | --redo | --forget",
                                 "Takes back what a session did to your files.", args };
    int status = args_parse(&usage, argc, argv, &paths);
    return status != ARGS_GO_ON ? status : run(&options, &paths);
}
