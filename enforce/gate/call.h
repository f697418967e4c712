/* A call that the gate holds. gate.h reads and answers it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>

enum gate_call_kind {
    GATE_EXEC,
    GATE_CONNECT,
    GATE_SENDTO, /* only with an address; also sendmsg and sendmmsg (messages.h) */
    GATE_LISTEN,
    GATE_RENAME,
    GATE_HANDLER, /* the caller arranges for a signal that could make a held call fail */
    GATE_PTRACE,  /* only to start tracing */
    GATE_NEST,    /* a nested shadow-wrap asks to share the gate (nested.h) */
    GATE_READ,    /* opens a file only to read it */
    GATE_CHANGE,  /* any other file call but a rename */
    GATE_MOUNT,   /* may change what paths mean; noted by the gate itself (gate_call_root) */
    GATE_KINDS
};

enum gate_file_op {
    GATE_OP_NONE,
    GATE_OP_OPEN, /* also creat and truncate, with the flags that they stand for */
    GATE_OP_REMOVE,
    GATE_OP_MKDIR,
    GATE_OP_MKNOD,
    GATE_OP_SYMLINK,
    GATE_OP_CHMOD,
    GATE_OP_LINK,
    GATE_OP_RENAME,
};

/* Sets of kinds. */
#define GATE_HOLDS(kind) (1U << (kind))
#define GATE_HOLDS_USUAL                                                                           \
    (GATE_HOLDS(GATE_EXEC) | GATE_HOLDS(GATE_CONNECT) | GATE_HOLDS(GATE_SENDTO))

/* Lasts until it is answered, even if the caller dies. */
struct gate_call {
    enum gate_call_kind kind;
    pid_t tid;
    /* Those of the kind's most general call: execveat, connect, sendto, listen or renameat2. A file
     * call has its directories, paths and flags where renameat2 has, and openat2's RESOLVE_ flags
     * last. A new mode is in the second path's place. */
    uint64_t args[6];
    enum gate_file_op op;
    bool sets_access_list; /* and so a mode */
    bool list_is_more_than_a_mode;
    unsigned pointer_size;

    /* For connect, sendto and listen. The address is our copy; the caller may change its own. */
    int socket;
    struct sockaddr_storage address;
    socklen_t address_size;
    bool unreadable; /* the caller is not dumpable, so there is no address */

    /* What an early handler leaves for the loop's; whatever is still here goes with the answer. */
    void *attached;
    void (*free_attached)(void *attached);

    struct gate *gate; /* private from here on */
    uint64_t id;
    bool is_allocated;
};

/* Owns the call, and answers it exactly once, at once or later. */
typedef void gate_held_fn(struct gate_call *call, void *context);
