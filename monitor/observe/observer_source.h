/* What the files behind monitor/observe/observer.h share. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/strv.h"
#include "monitor/observe/events.h"

struct observer;

/* One way of observing. Its state is observer->state. */
struct observer_source {
    /* Sets the state, which `close` frees even after a failure. */
    int (*open)(struct observer *observer, struct error *err);
    /* Delivers what waits at observer->fd; with `wholly`, all that has happened. An error hands
     * over to polling. NULL for a source with no descriptor. */
    int (*read)(struct observer *observer, bool wholly, struct error *err);
    /* Looks for what the source is not told of. NULL if there is no such thing. */
    void (*poll)(struct observer *observer);
    void (*close)(struct observer *observer);
    /* What it misses that bpf would report, alone and beside a gate. */
    const char *misses_alone;
    const char *misses_beside_gate;
};

extern const struct observer_source observer_bpf, observer_netlink, observer_proc;

/* Tells apart the programs that one process runs in turn. */
struct image {
    uint64_t addresses; /* a hash of where it is loaded; 0 if we may not know */
    char name[17];
};

struct member {
    pid_t pid;
    uint64_t started;   /* proc only */
    unsigned threads;   /* netlink only */
    struct image image; /* the last that was reported */
};

/* Sorted by pid. Adding or removing moves the items. */
struct members {
    ARRAY_OF(struct member);
};

struct member *members_find(const struct members *members, pid_t pid);
NEVER_NULL struct member *members_add(struct members *members, pid_t pid);
void members_remove(struct members *members, pid_t pid);

/* A sorted set of inode numbers, once inodes_sort has been called. */
struct inodes {
    ARRAY_OF(uint64_t);
};

void inodes_add(struct inodes *inodes, uint64_t inode);
void inodes_sort(struct inodes *inodes);
bool inodes_has(const struct inodes *inodes, uint64_t inode);
void inodes_free(struct inodes *inodes);
#define auto_inodes auto_with(inodes_free)

struct observer {
    enum observer_kind kind;
    bool fell_back;
    void *state;
    int fd; /* the source's, or -1 */
    pid_t self;
    pid_t helper;
    uint64_t dropped;

    /* Kept by netlink and proc; the kernel does it for bpf. */
    struct members members;
    struct inodes settled_sockets; /* reported already, or never to be */

    struct event_base *loop;
    struct event *readable;
    struct event *timer;
    struct observer_settings settings;
    struct observer_callbacks callbacks;
    void *context;
    bool is_delivering;
    bool is_left; /* closed by a process that is about to end */
};

void observer_report_fork(struct observer *observer, pid_t pid, pid_t parent);
void observer_report_exit(struct observer *observer, pid_t pid);
void observer_report_connect(struct observer *observer, const struct observed_connect *connect);
/* Fills in the arguments. `script` is the path that was given to execve if exec->exe is only its
 * interpreter, and otherwise NULL. */
void observer_report_exec(struct observer *observer, struct observed_exec *exec, struct strv *argv,
                          const char *script);

/* Reports the program that /proc shows a member running, unless it has been. True if it did. */
bool observer_look_at_program(struct observer *observer, struct member *member);
/* Reports the members' connections that have not been. */
void observer_look_at_connections(struct observer *observer);
/* Brings the members up to date from /proc, reporting the differences. `outsiders` remembers,
 * from one scan to the next, the processes that need no look. */
void observer_scan(struct observer *observer, struct inodes *outsiders);
