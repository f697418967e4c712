/* Which system calls are held, and what their arguments mean. The filter is compiled from this
 * table when shadow-wrap is built, and held calls are decoded by it. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <linux/net.h>
#include <netinet/in.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/ptrace.h>

#include "base/fd.h"
#include "enforce/gate/call.h"

enum {
    CWD = -1,
    ZERO = -2,
    ONE = -3
};

struct held_call {
    const char *name;
    enum gate_call_kind kind;
    /* For each argument of the kind's general call, the argument that gives it. */
    signed char from[6];
    enum gate_file_op op;
    unsigned flags;           /* what a file call's name implies, beside its own flags */
    struct scmp_arg_cmp when; /* the filter holds it only then, if this is set */
    int absent;               /* not judged: fails as on a kernel without the feature */
    int number;               /* for a libseccomp that is too old to know the name */
    int socketcall;           /* its number under 32-bit x86's socketcall, */
    unsigned socketcall_args; /* and how many arguments it has there */
    bool watched_signals;     /* the filter holds it only if its first argument is one of those */
    bool has_open_how;        /* its flags are in memory */
    bool has_attribute;       /* its name, value and size are arguments 1 to 3 (acl.h) */
};

/* The signals that come to a program in the course of its work, and not to end it. Each one here
 * costs every posix_spawn a held call, since the child resets them all. */
static const int watched_signals[] = { SIGCHLD, SIGALRM, SIGVTALRM, SIGPROF, SIGWINCH,
                                       SIGUSR1, SIGUSR2, SIGIO,     SIGURG,  SIGHUP };

/* An open with one of the first gives no file's contents, and one with the second may change it. */
#define OPENS_NO_FILE (O_PATH | O_DIRECTORY)
#define OPENS_TO_CHANGE (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)

/* clang-format off */
#define SAME { 0, 1, 2, 3, 4, 5 }
#define HAS_BITS(argument, mask, bits) { argument, SCMP_CMP_MASKED_EQ, mask, bits }
#define ONE_PATH(directory, path, flags) { directory, path, ZERO, ZERO, flags, ZERO }
#define OPEN_ROW(name, kind, directory, path, flags, mask, bits) \
    { name, kind, ONE_PATH(directory, path, flags), GATE_OP_OPEN, .when = HAS_BITS(flags, mask, bits) }
/* Before Linux 6.4, O_CREAT makes a file even beside O_DIRECTORY. */
#define OPEN_ROWS(name, ...) \
    OPEN_ROW(name, GATE_READ, __VA_ARGS__, OPENS_NO_FILE | OPENS_TO_CHANGE, 0), \
    OPEN_ROW(name, GATE_CHANGE, __VA_ARGS__, O_PATH | O_CREAT, O_CREAT), \
    OPEN_ROW(name, GATE_CHANGE, __VA_ARGS__, OPENS_NO_FILE | O_WRONLY, O_WRONLY), \
    OPEN_ROW(name, GATE_CHANGE, __VA_ARGS__, OPENS_NO_FILE | O_RDWR, O_RDWR), \
    OPEN_ROW(name, GATE_CHANGE, __VA_ARGS__, OPENS_NO_FILE | O_TRUNC, O_TRUNC)

static const struct held_call held_calls[] = {
    { "execve", GATE_EXEC, { CWD, 0, 1, 2, ZERO, ZERO } },
    { "connect", GATE_CONNECT, SAME, .socketcall = SYS_CONNECT, .socketcall_args = 3 },
    { "execveat", GATE_EXEC, SAME },
    { "sendto", GATE_SENDTO, SAME, .when = { 4, SCMP_CMP_NE, 0, 0 },
      .socketcall = SYS_SENDTO, .socketcall_args = 6 },
    { "sendmsg", GATE_SENDTO, { 0, 1, ONE, 2, ZERO, ZERO }, .when = { 2, SCMP_CMP_NE, FD_SEND_FLAGS },
      .socketcall = SYS_SENDMSG, .socketcall_args = 3 },
    { "sendmmsg", GATE_SENDTO, { 0, 1, 2, 3, ZERO, ZERO },
      .socketcall = SYS_SENDMMSG, .socketcall_args = 4 },
    { "listen", GATE_LISTEN, SAME, .socketcall = SYS_LISTEN, .socketcall_args = 2 },

    OPEN_ROWS("openat", 0, 1, 2),
    OPEN_ROWS("open", CWD, 0, 1),
    { "openat2", GATE_CHANGE, ONE_PATH(0, 1, 2), GATE_OP_OPEN, .has_open_how = true },
    { "creat", GATE_CHANGE, ONE_PATH(CWD, 0, ZERO), GATE_OP_OPEN, O_WRONLY | O_CREAT | O_TRUNC },
    { "truncate", GATE_CHANGE, ONE_PATH(CWD, 0, ZERO), GATE_OP_OPEN, O_WRONLY | O_TRUNC },
    { "truncate64", GATE_CHANGE, ONE_PATH(CWD, 0, ZERO), GATE_OP_OPEN, O_WRONLY | O_TRUNC },
    { "unlink", GATE_CHANGE, ONE_PATH(CWD, 0, ZERO), GATE_OP_REMOVE },
    { "rmdir", GATE_CHANGE, ONE_PATH(CWD, 0, ZERO), GATE_OP_REMOVE, AT_REMOVEDIR },
    { "unlinkat", GATE_CHANGE, ONE_PATH(0, 1, 2), GATE_OP_REMOVE },
    { "mkdir", GATE_CHANGE, ONE_PATH(CWD, 0, ZERO), GATE_OP_MKDIR },
    { "mkdirat", GATE_CHANGE, ONE_PATH(0, 1, ZERO), GATE_OP_MKDIR },
    { "mknod", GATE_CHANGE, ONE_PATH(CWD, 0, ZERO), GATE_OP_MKNOD },
    { "mknodat", GATE_CHANGE, ONE_PATH(0, 1, ZERO), GATE_OP_MKNOD },
    { "symlink", GATE_CHANGE, ONE_PATH(CWD, 1, ZERO), GATE_OP_SYMLINK },
    { "symlinkat", GATE_CHANGE, ONE_PATH(1, 2, ZERO), GATE_OP_SYMLINK },
    { "chmod", GATE_CHANGE, { CWD, 0, ZERO, 1, ZERO, ZERO }, GATE_OP_CHMOD },
    { "fchmod", GATE_CHANGE, { 0, ZERO, ZERO, 1, ZERO, ZERO }, GATE_OP_CHMOD, AT_EMPTY_PATH },
    { "fchmodat", GATE_CHANGE, { 0, 1, ZERO, 2, ZERO, ZERO }, GATE_OP_CHMOD },
    { "fchmodat2", GATE_CHANGE, { 0, 1, ZERO, 2, 3, ZERO }, GATE_OP_CHMOD, .number = 452 },
    { "setxattr", GATE_CHANGE, ONE_PATH(CWD, 0, ZERO), GATE_OP_CHMOD, .has_attribute = true },
    { "lsetxattr", GATE_CHANGE, ONE_PATH(CWD, 0, ZERO), GATE_OP_CHMOD, AT_SYMLINK_NOFOLLOW,
      .has_attribute = true },
    { "fsetxattr", GATE_CHANGE, ONE_PATH(0, ZERO, ZERO), GATE_OP_CHMOD, AT_EMPTY_PATH,
      .has_attribute = true },
    /* New in Linux 6.13, so programs fall back on those. */
    { "setxattrat", GATE_CHANGE, SAME, .absent = ENOSYS, .number = 463 },
    { "link", GATE_CHANGE, { CWD, 0, CWD, 1, ZERO, ZERO }, GATE_OP_LINK },
    { "linkat", GATE_CHANGE, { 0, 1, 2, 3, 4, ZERO }, GATE_OP_LINK },
    { "rename", GATE_RENAME, { CWD, 0, CWD, 1, ZERO, ZERO }, GATE_OP_RENAME },
    { "renameat", GATE_RENAME, { 0, 1, 2, 3, ZERO, ZERO }, GATE_OP_RENAME },
    { "renameat2", GATE_RENAME, { 0, 1, 2, 3, 4, ZERO }, GATE_OP_RENAME },
    /* It names no path. Only root may use it, and root's tools fall back. */
    { "open_by_handle_at", GATE_CHANGE, SAME, .absent = EPERM },

    { "mount", GATE_MOUNT, SAME },
    { "umount", GATE_MOUNT, SAME },
    { "umount2", GATE_MOUNT, SAME },
    { "move_mount", GATE_MOUNT, SAME },
    { "open_tree", GATE_MOUNT, SAME },
    { "open_tree_attr", GATE_MOUNT, SAME, .number = 467 },
    { "fsmount", GATE_MOUNT, SAME },
    { "pivot_root", GATE_MOUNT, SAME },
    { "chroot", GATE_MOUNT, SAME },
    { "setns", GATE_MOUNT, SAME },

    /* For monitor/process/tracer.h. */
    { "rt_sigaction", GATE_HANDLER, SAME, .when = { 1, SCMP_CMP_NE, 0, 0 },
      .watched_signals = true },
    { "timer_create", GATE_HANDLER, { ZERO, 1, ZERO, ZERO, ZERO, ZERO },
      .when = { 1, SCMP_CMP_NE, 0, 0 } },
    { "ptrace", GATE_PTRACE, SAME, .when = HAS_BITS(0, UINT32_MAX, PTRACE_TRACEME) },
    { "ptrace", GATE_PTRACE, SAME, .when = HAS_BITS(0, UINT32_MAX, PTRACE_ATTACH) },
    { "ptrace", GATE_PTRACE, SAME, .when = HAS_BITS(0, UINT32_MAX, PTRACE_SEIZE) },

    /* These reach the network or files without a call that we could judge. Programs fall back. */
    { "socket", GATE_CONNECT, SAME, .when = HAS_BITS(2, UINT32_MAX, IPPROTO_MPTCP),
      .absent = EPROTONOSUPPORT, .socketcall = SYS_SOCKET, .socketcall_args = 3 },
    { "io_uring_setup", GATE_CONNECT, SAME, .absent = ENOSYS },
};
/* clang-format on */

/* A row's number on one architecture. */
struct held_number {
    uint32_t architecture; /* as the kernel reports it */
    int number;
    int row; /* in held_calls, or SOCKETCALL */
};

enum {
    SOCKETCALL = -1
};

/* There is a filter for each level, with listen and without. Each level holds what those below do.
 */
enum {
    LEVEL_USUAL,
    LEVEL_RENAMES,
    LEVEL_CHANGES,
    LEVEL_READS,
    FILTER_VARIANTS = 2 * (LEVEL_READS + 1)
};

static inline unsigned filter_variant(unsigned holds)
{
    unsigned level = holds & GATE_HOLDS(GATE_READ)                                ? LEVEL_READS
                     : holds & (GATE_HOLDS(GATE_CHANGE) | GATE_HOLDS(GATE_MOUNT)) ? LEVEL_CHANGES
                     : holds & GATE_HOLDS(GATE_RENAME)                            ? LEVEL_RENAMES
                                                                                  : LEVEL_USUAL;
    return 2 * level + (holds & GATE_HOLDS(GATE_LISTEN) ? 1 : 0);
}

static inline bool filter_holds(unsigned variant, enum gate_call_kind kind)
{
    unsigned least = filter_variant(GATE_HOLDS(kind));
    return variant / 2 >= least / 2 && variant % 2 >= least % 2;
}
