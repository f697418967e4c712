#include "monitor/process/tree.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/id.h"
#include "base/path.h"
#include "base/text.h"
#include "enforce/gate/nested.h"
#include "monitor/process/tag.h"
#include "risk/policy/policy.h"
#include "risk/score.h"

enum {
    BUCKETS = 1024,
    TIDY_AFTER = 512, /* new processes */
    DEPTH_MAX = 256,  /* past it a process hangs beside its parent, so a chain cannot grow */
    KEPT_ARGUMENTS = 64,
    KEPT_ARGUMENT_BYTES = 512,
};

LIST_HEAD(bucket, process);

struct tree {
    struct bucket by_id[BUCKETS], by_pid[BUCKETS];
    pthread_mutex_t id_lock; /* for changing by_id, and for reading it off the loop */
    struct steps *steps;
    struct process *root;
    uint64_t next_id; /* a whole tag */
    size_t count, tidy_at;
    bool tagging;
    pid_t self, agent;
    struct pid_list exempt;
    void (*catch_up)(void *context);
    void *context;
};

struct process *tree_find(const struct tree *tree, pid_t pid)
{
    struct process *process = LIST_FIRST(&tree->by_pid[(unsigned)pid % BUCKETS]);
    while (process && process->pid != pid)
        process = LIST_NEXT(process, same_pid);
    return process;
}

static struct process *find_by_id(const struct tree *tree, uint64_t tag)
{
    struct process *process = tag ? LIST_FIRST(&tree->by_id[tag % BUCKETS]) : NULL;
    while (process && process->id != tag)
        process = LIST_NEXT(process, same_id);
    return process;
}

static struct process *find_by_tag(const struct tree *tree, pid_t pid)
{
    return find_by_id(tree, tree->tagging ? tag_read(pid) : 0);
}

static void unlist_pid(struct process *process)
{
    if (process && process->listed_by_pid) {
        LIST_REMOVE(process, same_pid);
        process->listed_by_pid = false;
    }
}

static void mark_seen(struct process *process)
{
    for (; process && process->unseen; process = process->parent) {
        process->unseen = 0;
        mark_seen(process->image);
    }
}

static struct process *add_process(struct tree *tree, pid_t pid, struct process *parent)
{
    struct process *process = xcalloc(1, sizeof(*process));
    process->id = tree->next_id++;
    process->pid = pid;
    process->image = process;
    if (parent) {
        bool too_deep = parent->depth == DEPTH_MAX && !parent->nest;
        process->parent = too_deep ? parent->parent : parent;
        process->depth = parent->depth < DEPTH_MAX ? parent->depth + 1 : DEPTH_MAX;
        process->image = parent->image;
        process->step = step_hold(parent->step);
        /* An observer's report of a fork can come after the denial of any ancestor. */
        for (const struct process *above = parent; above; above = above->parent)
            process->condemned |= above->condemned;
    }

    unlist_pid(tree_find(tree, pid));
    LIST_INSERT_HEAD(&tree->by_pid[(unsigned)pid % BUCKETS], process, same_pid);
    pthread_mutex_lock(&tree->id_lock);
    LIST_INSERT_HEAD(&tree->by_id[process->id % BUCKETS], process, same_id);
    pthread_mutex_unlock(&tree->id_lock);
    process->listed_by_pid = true;
    tree->count++;
    return process;
}

void nest_free(struct nest *nest)
{
    if (!nest)
        return;
    gate_nested_free(nest->link);
    policy_free(nest->policy);
    free(nest);
}

static void remove_process(struct tree *tree, struct process *process)
{
    unlist_pid(process);
    pthread_mutex_lock(&tree->id_lock);
    LIST_REMOVE(process, same_id);
    pthread_mutex_unlock(&tree->id_lock);
    tree->count--;
    step_release(process->step);
    cover_free(process->cover);
    nest_free(process->nest);
    free(process->refused_exe);
    free(process->refused_path);
    free(process->exe);
    free(process->argv);
    free(process);
}

struct tree *tree_new(pid_t agent, bool is_agent, bool tagging)
{
    uint16_t session_bits = 0;
    id_random_bytes(&session_bits, sizeof(session_bits));

    struct tree *tree = xcalloc(1, sizeof(*tree));
    tree->next_id = TAG_MARK | (uint64_t)session_bits << TAG_NUMBER_BITS;
    pthread_mutex_init(&tree->id_lock, NULL);
    tree->steps = steps_new();
    tree->tidy_at = TIDY_AFTER;
    tree->self = getpid();
    tree->agent = agent;
    tree->root = process_hold(add_process(tree, 0, NULL));

    struct proc_kin kin = { 0 };
    proc_read_kin(agent, &kin);
    struct process *first = add_process(tree, agent, tree->root);
    first->ppid = kin.ppid;
    first->alive_at = kin.alive_at;
    first->is_agent = is_agent;
    tree->tagging = tagging && tag_write(agent, first->id);
    return tree;
}

void tree_exempt(struct tree *tree, pid_t pid)
{
    if (pid > 0)
        pid_list_add(&tree->exempt, pid);
}

void tree_set_observer(struct tree *tree, void (*catch_up)(void *context), void *context)
{
    tree->catch_up = catch_up;
    tree->context = context;
}

void tree_catch_up(const struct tree *tree)
{
    if (tree->catch_up)
        tree->catch_up(tree->context);
}

static bool is_reaper(const struct tree *tree, pid_t pid)
{
    return pid == tree->self || pid_list_has(&tree->exempt, pid);
}

/* Tags only what already carries a tag of ours, so a reused pid outside the tree is left alone. */
static void retag(const struct tree *tree, const struct process *process)
{
    if (tree->tagging &&
        tag_read(process->pid) >> TAG_NUMBER_BITS == process->id >> TAG_NUMBER_BITS)
        tag_write(process->pid, process->id);
}

static struct process *find_living(const struct tree *tree, pid_t pid, uint64_t started)
{
    struct process *known = tree_find(tree, pid);
    return known && (!known->alive_at || started <= known->alive_at) ? known : NULL;
}

static bool is_current(const struct tree *tree, const struct process *tagged, pid_t pid)
{
    return tagged && tagged->pid == pid && tagged == tree_find(tree, pid);
}

/* Finds a process, or places it below its ancestors, meeting those that never made a call. */
static struct process *identify(struct tree *tree, pid_t tid, unsigned depth)
{
    struct process *tagged = find_by_tag(tree, tid);
    if (is_current(tree, tagged, tid))
        return tagged;
    struct proc_kin kin;
    if (proc_read_kin(tid, &kin) < 0)
        return NULL;
    if (is_current(tree, tagged, kin.pid))
        return tagged;

    bool orphan = is_reaper(tree, kin.ppid) || kin.ppid <= 1;
    if (orphan)
        tree_catch_up(tree);

    struct proc_stat stat = { 0 };
    if (tree_find(tree, kin.pid) && proc_read_stat(kin.pid, &stat) < 0)
        return NULL;
    struct process *process = find_living(tree, kin.pid, stat.started);
    if (!process) {
        struct process *parent = tagged;
        if (!orphan && depth < DEPTH_MAX && (!tagged || tagged->pid != kin.ppid))
            parent = identify(tree, kin.ppid, depth + 1);
        /* The parent may have started another program since the fork, or have adopted it. */
        if (tagged && (!parent || parent->image != tagged->image))
            parent = tagged;
        process = add_process(tree, kin.pid, parent ? parent : tree->root);
    }
    if (tagged && process->image != process)
        process->image = tagged->image;
    mark_seen(process->image);
    process->ppid = kin.ppid;
    process->alive_at = kin.alive_at;
    if (tree->tagging)
        tag_write(kin.pid, process->id);
    return process;
}

struct process *tree_identify(struct tree *tree, pid_t tid)
{
    return identify(tree, tid, 0);
}

/* One allocation: the pointers, and then the text. */
static char **keep_arguments(char *const *argv)
{
    size_t count = 0, bytes = 0;
    for (; argv && argv[count] && count < KEPT_ARGUMENTS; count++)
        bytes += strnlen(argv[count], KEPT_ARGUMENT_BYTES) + 1;

    char **kept = xcalloc((count + 1) * sizeof(char *) + bytes, 1);
    char *text = (char *)(kept + count + 1);
    for (size_t i = 0; i < count; i++) {
        size_t length = strnlen(argv[i], KEPT_ARGUMENT_BYTES);
        kept[i] = memcpy(text, argv[i], length);
        text += length + 1;
    }
    return kept;
}

struct process *tree_note_exec(struct tree *tree, struct process *process, const char *exe,
                               char *const *argv)
{
    struct process *next = add_process(tree, process->pid, process);
    next->ppid = process->ppid;
    next->alive_at = process->alive_at;
    next->is_agent = process->is_agent;
    next->chain_ended = process->chain_ended;
    next->image = next;
    next->exe = xstrdup_or_null(exe);
    next->argv = keep_arguments(argv);
    retag(tree, next);
    return next;
}

struct steps *tree_steps(const struct tree *tree)
{
    return tree->steps;
}

/* An agent may start a command through itself, or through a sandbox of its own. */
static bool only_launches(const struct process *process, const struct act *exec)
{
    return exec->exe &&
           (text_is(exec->exe, process->image->exe) || text_is(path_name(exec->exe), "bwrap"));
}

uint32_t tree_note_step(struct tree *tree, struct process *process, const struct act *exec,
                        const char *command)
{
    bool is_launcher = only_launches(process, exec);
    struct step *step = process->step;
    if (step && (is_launcher || !step->awaits_command))
        return step->number;

    auto_buf struct buf words = { 0 };
    if (!command)
        act_describe(exec, &words);
    command = command ? command : buf_text(&words);
    if (step) {
        step_settle_command(step, command);
        return step->number;
    }
    if (exec->by_agent || process->is_agent) {
        steps_name_agent(tree->steps, command);
        return 0;
    }
    process->step = step = steps_for_command(tree->steps, process->pid, command, is_launcher);
    /* An exec that has already happened was noted first. */
    struct process *now = tree_find(tree, process->pid);
    if (now && !now->step)
        now->step = step_hold(step);
    return step->number;
}

struct step *tree_step_of(struct tree *tree, pid_t tid)
{
    uint64_t tag = tag_read(tid);
    pthread_mutex_lock(&tree->id_lock);
    const struct process *process = find_by_id(tree, tag);
    struct step *step = process ? step_hold(process->step) : NULL;
    pthread_mutex_unlock(&tree->id_lock);
    return step ? step : steps_for_agent(tree->steps);
}

struct process *tree_note_fork(struct tree *tree, pid_t pid, pid_t parent_pid)
{
    struct proc_stat stat = { 0 };
    proc_read_stat(pid, &stat);
    struct process *known = tree_find(tree, pid);
    if (known && stat.started <= known->alive_at)
        return known;
    if (pid_list_has(&tree->exempt, pid))
        return NULL;

    struct process *parent = tree_find(tree, parent_pid);
    if (!parent)
        parent = find_by_tag(tree, pid);
    struct process *process = add_process(tree, pid, parent ? parent : tree->root);
    process->ppid = parent_pid;
    process->alive_at = stat.started;
    return process;
}

void tree_note_exit(struct tree *tree, pid_t pid)
{
    /* The report can be late, and the pid already another's. */
    struct process *process = tree_find(tree, pid);
    struct proc_stat stat;
    if (process && (proc_read_stat(pid, &stat) < 0 || stat.state == 'Z'))
        unlist_pid(process);
}

#define for_each_process(tree, bucket, process)                                                    \
    for (size_t bucket = 0; (bucket) < BUCKETS; (bucket)++)                                        \
        LIST_FOREACH(process, &(tree)->by_id[bucket], same_id)

void tree_tidy(struct tree *tree)
{
    if (tree->count < tree->tidy_at)
        return;

    struct process *process = NULL;
    auto_pids struct pid_list living = { 0 };
    proc_list_descendants(tree->self, &living);
    for_each_process(tree, bucket, process)
        process->unseen++;
    for (size_t i = 0; i < living.count; i++) {
        mark_seen(tree_find(tree, living.items[i]));
        mark_seen(find_by_tag(tree, living.items[i]));
    }
    for_each_process(tree, bucket, process)
        if (process->holders)
            mark_seen(process);

    /* A listing can miss a process that moves, so one must go unseen twice. An ancestor is seen
     * whenever its descendant is, so it never goes first. */
    size_t seen = 0;
    for (size_t i = 0; i < BUCKETS; i++) {
        for (struct process *next = LIST_FIRST(&tree->by_id[i]); (process = next);) {
            next = LIST_NEXT(process, same_id);
            seen += !process->unseen;
            if (process->unseen > 1)
                remove_process(tree, process);
        }
    }
    tree->tidy_at = tree->count + seen + TIDY_AFTER;
}

struct process *process_hold(struct process *process)
{
    process->holders++;
    return process;
}

void process_release(struct process *process)
{
    if (process)
        process->holders--;
}

bool process_read_stat(const struct process *process, struct proc_stat *out)
{
    return proc_read_stat(process->pid, out) == 0 && out->started <= process->alive_at;
}

struct process *process_origin(struct process *process)
{
    while (process->parent && process->parent->pid == process->pid)
        process = process->parent;
    return process;
}

bool process_descends_from(const struct process *process, const struct process *ancestor)
{
    while (process && process != ancestor)
        process = process->parent;
    return process != NULL;
}

const struct policy *process_policy(const struct process *process, const struct policy *outermost)
{
    while (process && !process->nest)
        process = process->parent;
    return process ? process->nest->policy : outermost;
}

void process_describe(const struct process *process, struct act *act,
                      char *ancestry[ANCESTRY_MAX + 1])
{
    const struct process *above = process->image;
    act->pid = process->pid;
    act->ppid = process->ppid;
    act->read_secret = above->read_secret;
    if (process->step)
        act->step = process->step->number;
    if (act->kind != ACT_EXEC) {
        act->exe = above->exe;
        act->argv = above->argv;
        act->by_agent = process->is_agent;
        act->first_argv = above->is_agent ? NULL : above->argv;
        above = above->parent ? above->parent->image : NULL;
    }
    act->parent_argv = above ? above->argv : NULL;
    act->parent_is_agent = above && above->is_agent;

    size_t count = 0;
    for (; above && above->parent && count < ANCESTRY_MAX; above = above->parent->image) {
        if (above->exe)
            ancestry[count++] = above->exe;
        if (!above->is_agent) {
            act->below_agent = count;
            act->first_argv = above->argv;
        }
    }
    ancestry[count] = NULL;
    act->ancestry = ancestry;
}

/* The session ends with the agent's status, and an exec's check with that of what it holds. */
static bool status_is_awaited(const struct tree *tree, pid_t pid)
{
    const struct process *process = tree_find(tree, pid);
    for (; process && process->pid == pid; process = process->parent)
        if (process->holders)
            return true;
    return pid == tree->agent;
}

enum kill_choice subtree_choose(pid_t pid, const struct proc_stat *stat, void *context)
{
    const struct subtree *subtree = context;
    if (pid_list_has(&subtree->tree->exempt, pid))
        return KILL_PASS_OVER;
    if (proc_is_dead(stat))
        return status_is_awaited(subtree->tree, pid) ? KILL_PASS_OVER : KILL_REAP;

    const struct process *known = find_living(subtree->tree, pid, stat->started);
    if (!subtree->process)
        return subtree->commands_only && known && known->is_agent ? KILL_PASS_OVER : KILL_TAKE;

    const struct process *origin = process_origin(subtree->process);
    bool inside = process_descends_from(known, origin) ||
                  process_descends_from(find_by_tag(subtree->tree, pid), origin);
    return inside ? KILL_TAKE : KILL_PASS_OVER;
}

bool tree_is_empty(const struct tree *tree)
{
    siginfo_t any;
    if (waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) < 0)
        return true;

    auto_pids struct pid_list children = { 0 };
    proc_list_children(tree->self, &children);
    for (size_t i = 0; i < children.count; i++) {
        if (!pid_list_has(&tree->exempt, children.items[i]))
            return false;
        proc_list_children(children.items[i], &children);
    }
    return true;
}
