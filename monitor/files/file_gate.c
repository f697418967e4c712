#include "monitor/files/file_gate.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/system/worker.h"
#include "base/text.h"
#include "monitor/files/aliases.h"
#include "monitor/files/our_name.h"
#include "monitor/files/step_changes.h"
#include "monitor/files/verdict.h"
#include "risk/score.h"

enum {
    SLOW_TO_COPY_BYTES = 1 << 20,
    KEEPING_THREADS = 8,
    DNS_PORT = 53
};

struct file_gate {
    const struct session_info *info;
    struct calls *calls;
    bool is_jailed, is_staged;
    bool reads;
    struct file_listener listener;
    void (*told)(void *context, const char *path);
    void *told_context;
    struct gate *gate;
    struct keep *keep; /* NULL unless file calls are held */
    struct aliases *aliases;
    struct foreign_devices foreign;
    /* With the patterns of every policy so far. Replaced whole, and never freed. */
    const struct file_places *_Atomic places;
    _Atomic bool loop_wants_renames; /* a stage does, be it ours or a nested one */
    struct step_changes changes;

    /* Only on the loop. */
    struct file_verdicts verdicts;
    struct workers *copiers;
};

/* A call that outlasts the function that received it. */
struct parked {
    struct file_call call; /* first, for file_gate_resume */
    struct file_gate *files;
    struct strv texts;
    bool needs_verdict;
};

static const char *copy_text(struct parked *parked, const char *text)
{
    if (text)
        strv_add(&parked->texts, text);
    return text ? parked->texts.items[parked->texts.count - 1] : NULL;
}

static struct parked *park(struct file_gate *files, const struct file_call *call)
{
    struct parked *parked = xmalloc(sizeof(*parked));
    *parked = (struct parked){ *call, files };
    const char **texts[] = { &parked->call.path, &parked->call.to, &parked->call.context.alias,
                             &parked->call.context.to_alias, &parked->call.context.unkept };
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        *texts[i] = copy_text(parked, *texts[i]);
    return parked;
}

void file_gate_release(struct file_call *call)
{
    struct parked *parked = (struct parked *)call;
    strv_free(&parked->texts);
    free(parked);
}

static void admit(struct file_gate *files, struct gate_call *held)
{
    if (held->kind == GATE_RENAME && files->loop_wants_renames)
        gate_call_to_loop(held, NULL, NULL);
    else
        gate_call_continue(held);
}

static void on_first_change(struct gate_call *none, void *changes)
{
    step_changes_check_soon(changes);
}

static enum keep_action keep_action_of(const struct file_call *call)
{
    switch (call->held->op) {
    case GATE_OP_OPEN:
        return KEEP_WRITE;
    case GATE_OP_REMOVE:
        return KEEP_REMOVE;
    case GATE_OP_CHMOD:
        return file_call_changes_list(call) ? KEEP_ACCESS_LIST : KEEP_MODE;
    case GATE_OP_LINK:
        return call->st.st_nlink ? KEEP_LINK : KEEP_CREATE;
    case GATE_OP_RENAME:
        return call->context.exchanges ? KEEP_EXCHANGE : KEEP_RENAME;
    default:
        return KEEP_CREATE;
    }
}

/* Most changes are to these, and need no step. */
static bool is_never_kept(const struct file_gate *files, const char *path)
{
    const struct place_row *row = path ? places_find(files->places->table, path) : NULL;
    return !path ||
           (row && (row->kind == PLACE_SCRATCH || row->kind == PLACE_AGENT_STATE) &&
            !path_below(files->places->project, path) && !keep_is_tracked(files->keep, path));
}

static gate_held_fn on_needs_verdict;

/* Off the loop, since it may copy. Gives up the held call. */
static void keep_and_admit(struct file_gate *files, struct file_call *call)
{
    const struct act act = file_call_act(call);
    if (call->to)
        aliases_note(files->aliases, files->places, &act, &call->st);
    else if (call->access != FILE_READ && !S_ISDIR(call->st.st_mode))
        aliases_note_change(files->aliases, files->places, call->held->tid, &act);
    if (files->told && call->access != FILE_READ) {
        files->told(files->told_context, call->path);
        if (call->to)
            files->told(files->told_context, call->to);
    }
    /* A file without a name, as from O_TMPFILE, comes into being by its link. */
    bool is_named = call->st.st_nlink || !call->st.st_mode;
    if (call->access == FILE_READ || call->is_foreign || (!is_named && !call->to) ||
        (is_never_kept(files, call->path) && is_never_kept(files, call->to))) {
        admit(files, call->held);
        return;
    }

    auto_step struct step *step = tree_step_of(files->info->tree, call->held->tid);
    const struct keep_call change = { keep_action_of(call), is_named ? call->path : call->to,
                                      is_named ? call->to : NULL, step->number, step->command };
    if (call->access == FILE_WRITE && call->st.st_size > SLOW_TO_COPY_BYTES)
        gate_call_will_wait(call->held);
    struct error why;
    enum keep_result result = KEEP_KEPT;
    if (call->context.unkept)
        keep_unkept(files->keep, &change);
    else
        result = keep_before(files->keep, &change, &why);

    if (result == KEEP_FAILED) {
        struct parked *parked = park(files, call);
        parked->call.context.unkept = copy_text(parked, why.text);
        gate_call_to_loop(call->held, on_needs_verdict, parked);
        return;
    }
    if (result == KEEP_KEPT && step_changes_add(&files->changes, step))
        gate_notify_loop(files->gate, on_first_change, &files->changes);
    admit(files, call->held);
}

static void keep_parked(void *context)
{
    struct parked *parked = context;
    keep_and_admit(parked->files, &parked->call);
    file_gate_release(&parked->call);
}

static void answer_with_empty_file(struct gate_call *held)
{
    auto_close int memory = memfd_create("withheld-by-shadow-wrap", MFD_CLOEXEC);
    auto_free char *path = xasprintf("/proc/self/fd/%d", memory);
    auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
    gate_call_return_fd(held, fd, held->args[4] & O_CLOEXEC);
}

static void on_verdict(void *context, enum file_outcome outcome)
{
    struct parked *parked = context;
    struct file_gate *files = parked->files;
    struct file_call *call = &parked->call;
    if (outcome == FILE_IS_REFUSED || files->info->ended) {
        gate_call_fail(call->held, EACCES);
    } else if (outcome == FILE_READS_AS_EMPTY) {
        answer_with_empty_file(call->held);
    } else if (outcome == FILE_GOES_AHEAD_UNKEPT || call->does_nothing ||
               call->access == FILE_READ) {
        const struct act act = file_call_act(call);
        if (parked->needs_verdict && call->path && call->access == FILE_READ)
            aliases_note_read(files->aliases, files->places, call->held->tid, &act);
        admit(files, call->held);
    } else {
        if (!files->copiers)
            files->copiers = workers_new(files->info->loop, KEEPING_THREADS);
        if (workers_run(files->copiers, keep_parked, NULL, parked) == 0)
            return;
        gate_call_fail(call->held, EAGAIN);
    }
    file_gate_release(call);
}

/* Frees the call and returns NULL if its caller has gone, or may do nothing more. */
static struct process *arrive(struct parked *parked, struct gate_call *held)
{
    parked->call.held = held;
    struct process *process = calls_find_caller(parked->files->calls, held);
    if (!process)
        file_gate_release(&parked->call);
    return process;
}

static void on_needs_verdict(struct gate_call *held, void *context)
{
    struct parked *parked = context;
    struct process *process = arrive(parked, held);
    if (process)
        file_verdict_seek(&parked->files->verdicts, process, &parked->call, on_verdict, parked);
}

static void on_wanted(struct gate_call *held, void *context)
{
    struct parked *parked = context;
    const struct file_listener *listener = &parked->files->listener;
    struct process *process = arrive(parked, held);
    if (process)
        listener->take(listener->context, process, &parked->call);
}

void file_gate_resume(struct file_call *call)
{
    struct parked *parked = (struct parked *)call;
    if (parked->needs_verdict)
        on_needs_verdict(call->held, parked);
    else
        on_verdict(parked, FILE_GOES_AHEAD);
}

/* By its spelling alone, which spares the many links to libraries and packages a second look-up.
 * That of a relative path tells nothing. */
static bool may_name_guarded_link(const struct file_places *places, struct file_names *names)
{
    const char *spelt = path_clean(memcpy(names->alias, names->given, strlen(names->given) + 1));
    return *spelt != '/' || *path_name(spelt) == '.' || strstr(spelt, "hooks/") ||
           places->secret[0] || places->protect[0] || file_concern_of_name(places, spelt, true) ||
           file_concern_of_name(places, spelt, false);
}

/* Where .env is a link to a file of another name, that file is the secret. */
static const char *name_of_link(const struct file_gate *files, const struct gate_call *held,
                                struct file_names *names)
{
    RESOLVED(link);
    const struct lookup lookup = { held->tid, gate_call_root(held), (int)held->args[0],
                                   names->given, .no_follow = true };
    if (!may_name_guarded_link(files->places, names))
        return NULL;
    return resolve_path(&lookup, &link) == 0
               ? memcpy(names->alias, link.name, strlen(link.name) + 1)
               : NULL;
}

static bool needs_verdict(struct file_gate *files, struct file_call *call, struct file_names *names)
{
    const struct gate_call *held = call->held;
    const struct file_places *places = files->places;
    if (gate_call_root(held) < 0 || (files->is_jailed && call->access != FILE_READ)) {
        call->is_foreign = !our_name_for(&names->path, held->tid, &files->foreign);
        if (call->to)
            call->is_foreign = !our_name_for(&names->to, held->tid, &files->foreign);
    }

    struct file_context *context = &call->context;
    context->alias = aliases_find(files->aliases, places, call->path, &call->st, names->alias);
    if (!context->alias && names->path.through_link && held->op == GATE_OP_OPEN)
        context->alias = name_of_link(files, held, names);
    if (call->to)
        context->to_alias =
            aliases_find(files->aliases, places, call->to, &(struct stat){ 0 }, names->to_alias);

    const struct act act = file_call_act(call);
    enum file_concern_kind concern = file_concern_of(places, &act).kind;
    /* An empty folder holds nothing and runs nothing. */
    bool is_empty_folder =
        held->op == GATE_OP_MKDIR || (held->op == GATE_OP_REMOVE && S_ISDIR(call->st.st_mode));
    /* An agent makes the folders of its settings as it starts, which undo leaves alone. */
    call->is_foreign |= is_empty_folder && concern == CONCERN_AGENT_SETTINGS &&
                        !path_below(call->path, places->project);
    if (!concern || (is_empty_folder && concern < CONCERN_PROTECTED) ||
        (call->is_foreign && call->access != FILE_READ && !context->also_reads))
        return false;
    call->does_nothing = file_call_is_moot(call, names);
    return !call->does_nothing;
}

/* On a receiving thread. */
static void on_file_call(struct gate_call *held, void *context)
{
    struct file_gate *files = context;
    auto_with(file_names_free) struct file_names names;
    struct file_call call;
    int result = file_call_read(held, &names, &call);
    if (result == -EPERM) {
        call = (struct file_call){ held, .context.answer = DECISION_REVIEW, .does_nothing = true };
        gate_call_to_loop(held, on_needs_verdict, park(files, &call));
        return;
    }
    if (result == -E2BIG || result == -EMFILE || result == -ENFILE || result == -ENOMEM) {
        gate_call_fail(held, result == -E2BIG ? ENAMETOOLONG : -result);
        return;
    }
    if (result < 0 || (held->kind == GATE_READ && !files->reads)) {
        gate_call_continue(held);
        return;
    }

    bool is_wanted = files->listener.wants && files->listener.wants(files->listener.context, &call);
    bool is_judged = !call.does_nothing && needs_verdict(files, &call, &names);
    if (is_wanted || is_judged) {
        struct parked *parked = park(files, &call);
        parked->needs_verdict = is_judged;
        gate_call_to_loop(held, is_wanted ? on_wanted : on_needs_verdict, parked);
    } else if (call.does_nothing) {
        gate_call_continue(held);
    } else {
        keep_and_admit(files, &call);
    }
}

static const char *const *with_patterns(const char *const *old, const struct string_list *more)
{
    struct strv all = { 0 };
    for (size_t i = 0; i < more->count; i++) {
        if (text_in(more->items[i], old))
            continue;
        if (!all.count)
            strv_add_all(&all, (char *const *)old);
        strv_add(&all, more->items[i]);
    }
    return all.count ? (const char *const *)strv_items(&all) : old;
}

/* The fleet, or a nested shadow-wrap, may name more places while the session runs. */
static void follow_policy(struct file_gate *files, const struct policy *policy)
{
    struct file_places places = *files->places;
    places.secret = with_patterns(places.secret, &policy->files.secret);
    places.protect = with_patterns(places.protect, &policy->files.protect);
    if (places.secret != files->places->secret || places.protect != files->places->protect)
        files->places = xmemdup(&places, sizeof(places));
}

static void on_judged(struct process *process, const struct act *act, const struct risk *risk,
                      const struct verdict *verdict, void *context)
{
    struct file_gate *files = context;
    if (!files->keep)
        return;
    file_verdicts_note(&files->verdicts, act, risk, verdict);
    if (act->kind != ACT_EXEC)
        return;
    const struct policy *policy = process_policy(process, files->info->policy);
    follow_policy(files, files->info->policy);
    if (policy != files->info->policy) {
        follow_policy(files, policy);
        files->loop_wants_renames = true;
    }
    step_changes_check_soon(&files->changes);
}

static void on_connect(void *context, struct process *process, struct gate_call *call)
{
    struct file_gate *files = context;
    const struct sockaddr_in *to = (const struct sockaddr_in *)&call->address;
    if ((to->sin_family == AF_INET || to->sin_family == AF_INET6) &&
        to->sin_port != htons(DNS_PORT))
        process->image->has_connected = true;
    calls_pass_on(files->calls, on_connect, process, call);
}

struct file_gate *file_gate_open(const struct session_info *info, struct judge *judge,
                                 struct calls *calls, bool is_jailed, bool is_staged)
{
    struct file_gate *files = xmalloc(sizeof(*files));
    *files = (struct file_gate){ info,
                                 calls,
                                 is_jailed,
                                 is_staged,
                                 info->policy->files.reads,
                                 .verdicts = { info, judge },
                                 .changes = { info } };
    clock_gettime(CLOCK_REALTIME, &files->verdicts.session_began);
    /* Under another supervisor the files are that one's to judge and keep. */
    if (!info->policy->files.enabled || info->outer_holds)
        return files;
    calls_hold(calls, GATE_HOLDS(GATE_CHANGE) | GATE_HOLDS(GATE_RENAME) | GATE_HOLDS(GATE_MOUNT) |
                          (files->reads ? GATE_HOLDS(GATE_READ) : 0));
    calls_add_handler(calls, GATE_CONNECT, on_connect, files);
    judge_add_listener(judge, (struct judge_listener){ .judged = on_judged, .context = files });
    return files;
}

void file_gate_tell_changes(struct file_gate *files, void (*told)(void *context, const char *path),
                            void *context)
{
    files->told = told;
    files->told_context = context;
}

void file_gate_set_listener(struct file_gate *files, struct file_listener listener)
{
    files->listener = listener;
}

void file_gate_start(struct file_gate *files, struct gate *gate)
{
    static const char *const no_patterns[] = { NULL };
    const struct session_info *info = files->info;
    if (info->outer_holds && !(info->outer_holds & GATE_HOLDS(GATE_CHANGE)) &&
        info->policy->files.enabled)
        say("under this outer shadow-wrap, files are neither judged nor kept for undo");
    if (!(info->holds & GATE_HOLDS(GATE_CHANGE)))
        return;

    struct file_places places = scorer_file_places(info->scorer);
    places.secret = places.protect = no_patterns;
    files->places = xmemdup(&places, sizeof(places));
    follow_policy(files, info->policy);
    files->gate = gate;
    files->aliases = aliases_new();
    files->loop_wants_renames = files->is_staged;
    files->changes.keep = files->keep = keep_new(&(struct keep_options){
        info->id, places.project, places.table, files->is_staged, info->policy->stage.undo.max_size,
        info->policy->stage.undo.keep_ms });

    int root_fd = proc_open(info->agent_pid, "root", O_PATH);
    gate_set_root(gate, root_fd < 0 ? -1 : root_fd);
    gate_handle_early(gate, GATE_READ, on_file_call, files);
    gate_handle_early(gate, GATE_CHANGE, on_file_call, files);
    gate_handle_early(gate, GATE_RENAME, on_file_call, files);
}

bool file_gate_keep(struct file_gate *files, const struct process *process, const char *path)
{
    if (!files->keep)
        return true;
    struct error why;
    auto_step struct step *step = tree_step_of(files->info->tree, process->pid);
    enum keep_result result = keep_before(
        files->keep, &(struct keep_call){ KEEP_WRITE, path, NULL, step->number, step->command },
        &why);
    if (result == KEEP_KEPT && step_changes_add(&files->changes, step))
        step_changes_check_soon(&files->changes);
    return result != KEEP_FAILED;
}

void file_gate_finish(struct file_gate *files)
{
    if (files && files->keep)
        step_changes_finish(&files->changes);
}
