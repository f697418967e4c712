#include "monitor/files/file_call.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/system/proc.h"
#include "base/text.h"
#include "changes/access_list.h"
#include "changes/keep/version.h"

enum {
    /* In a gate_call's arguments. */
    FROM = 0,
    TO = 2,
    NEW_MODE = 3,
    FLAGS = 4,
    RESOLVE_FLAGS = 5
};

static bool follows_last_link(const struct gate_call *held)
{
    int flags = (int)held->args[FLAGS];
    switch (held->op) {
    case GATE_OP_OPEN:
        return !(flags & O_NOFOLLOW) && (flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL);
    case GATE_OP_CHMOD:
        return !(flags & AT_SYMLINK_NOFOLLOW);
    case GATE_OP_LINK:
        return flags & AT_SYMLINK_FOLLOW;
    default:
        return false;
    }
}

/* A missing file is no failure here. */
static int find(const struct gate_call *held, size_t argument, char given[PATH_MAX],
                struct resolved *out)
{
    bool may_be_empty = argument == FROM && held->args[FLAGS] & AT_EMPTY_PATH &&
                        (held->op == GATE_OP_CHMOD || held->op == GATE_OP_LINK);
    uint64_t address = held->args[argument + 1];
    given[0] = '\0';
    int result = address || !may_be_empty ? gate_call_read_path(held, address, given) : 0;
    if (result < 0 || (!given[0] && !may_be_empty))
        return result < 0 ? result : -ENOENT;

    const struct lookup lookup = { held->tid,
                                   gate_call_root(held),
                                   (int)held->args[argument],
                                   given,
                                   .no_follow = argument == TO || !follows_last_link(held),
                                   .dir_is_root = held->args[RESOLVE_FLAGS] & RESOLVE_IN_ROOT };
    result = resolve_path(&lookup, out);
    /* A file that was deleted can still be opened through /proc. */
    if (result == 0 && !out->st.st_nlink && text_ends(out->name, " (deleted)"))
        *strrchr(out->name, ' ') = '\0';
    return result == -ENOENT && out->name[0] ? 0 : result;
}

static void describe_open(struct file_call *call, bool is_missing)
{
    int flags = (int)call->held->args[FLAGS];
    mode_t mode = call->st.st_mode;
    bool writes = (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC;
    call->access = is_missing && flags & O_CREAT ? FILE_CREATE : writes ? FILE_WRITE : FILE_READ;
    call->context.also_reads =
        call->access == FILE_WRITE && (flags & O_ACCMODE) == O_RDWR && !(flags & O_TRUNC);
    if (is_missing)
        call->does_nothing = !(flags & O_CREAT);
    else
        call->does_nothing = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL) ||
                             (mode && !S_ISREG(mode) && !(S_ISBLK(mode) && writes));
}

static bool changes_mode(const struct file_call *call)
{
    return (call->st.st_mode ^ call->held->args[NEW_MODE]) & ALLPERMS;
}

bool file_call_changes_list(const struct file_call *call)
{
    /* Only by its mode could undo tell that a large file has changed. */
    bool shows = call->st.st_size <= VERSION_DIGEST_SIZE_MAX || changes_mode(call);
    return call->held->sets_access_list && shows &&
           (call->held->list_is_more_than_a_mode || access_list_exists(call->path));
}

static void describe(struct file_call *call, const struct file_names *names)
{
    const struct gate_call *held = call->held;
    mode_t mode = call->st.st_mode, to_mode = call->to ? names->to.st.st_mode : 0;
    call->does_nothing = names->path.is_missing;
    switch (held->op) {
    case GATE_OP_OPEN:
        describe_open(call, names->path.is_missing);
        break;
    case GATE_OP_REMOVE:
        call->access = FILE_DELETE;
        call->does_nothing |= mode && S_ISDIR(mode) != !!(held->args[FLAGS] & AT_REMOVEDIR);
        call->context.is_directory = S_ISLNK(mode);
        break;
    case GATE_OP_CHMOD:
        call->access = FILE_MODE;
        call->context.gained_mode = (mode_t)held->args[NEW_MODE] & ~mode & ALLPERMS;
        call->does_nothing |=
            mode && (!call->st.st_nlink || (!changes_mode(call) && !file_call_changes_list(call)));
        break;
    case GATE_OP_LINK:
    case GATE_OP_RENAME:
        call->access = held->op == GATE_OP_LINK ? FILE_LINK : FILE_RENAME;
        call->context.exchanges = held->op == GATE_OP_RENAME && held->args[FLAGS] & RENAME_EXCHANGE;
        call->context.is_directory =
            S_ISDIR(mode) || S_ISLNK(mode) || (call->context.exchanges && !S_ISREG(to_mode));
        call->does_nothing |=
            to_mode && (held->op == GATE_OP_LINK || held->args[FLAGS] & RENAME_NOREPLACE);
        break;
    default:
        call->access = FILE_CREATE;
        call->context.is_directory = held->op == GATE_OP_SYMLINK;
        call->does_nothing = mode != 0;
    }
}

int file_call_read(struct gate_call *held, struct file_names *names, struct file_call *out)
{
    names->path.owns_base = names->to.owns_base = false;
    bool has_two = held->op == GATE_OP_LINK || held->op == GATE_OP_RENAME;
    int result = held->unreadable ? -EPERM : find(held, FROM, names->given, &names->path);
    if (result == 0 && has_two)
        result = find(held, TO, names->to_given, &names->to);
    if (result < 0)
        return result;

    *out = (struct file_call){ held,
                               .path = names->path.name,
                               has_two ? names->to.name : NULL,
                               names->path.st,
                               { .answer = DECISION_REVIEW } };
    describe(out, names);
    return 0;
}

static bool has_capabilities(pid_t tid)
{
    auto_buf struct buf status = { 0 };
    proc_read_file(tid, "status", &status);
    return !strstr(buf_text(&status), "\nCapEff:\t0000000000000000");
}

/* In a user namespace of its own, the caller may do what we may not. */
static bool is_denied(pid_t tid, const struct resolved *file, bool parent, int access)
{
    auto_close int fd = resolved_open(file, O_PATH, parent);
    int problem = fd < 0 ? -fd : faccessat(fd, "", access, AT_EMPTY_PATH) < 0 ? errno : 0;
    return problem == ENOENT || problem == EROFS || (problem == EACCES && !has_capabilities(tid));
}

bool file_call_is_moot(const struct file_call *call, const struct file_names *names)
{
    pid_t tid = call->held->tid;
    switch (call->access) {
    case FILE_READ:
        return (call->st.st_mode && !call->st.st_size) || is_denied(tid, &names->path, false, R_OK);
    case FILE_WRITE:
        return is_denied(tid, &names->path, false, W_OK);
    case FILE_MODE:
        return !resolved_allows(&names->path, W_OK) && errno == EROFS;
    case FILE_LINK:
        return is_denied(tid, &names->to, true, W_OK);
    default:
        return is_denied(tid, &names->path, true, W_OK) ||
               (call->to && is_denied(tid, &names->to, true, W_OK));
    }
}

void file_names_free(struct file_names *names)
{
    resolved_free(&names->path);
    resolved_free(&names->to);
}
