/*
 * Observers report what the calling process's descendants really did, after they did it.
 *
 *   bpf      every fork, exec, exit and TCP connect, through the helper shadow-wrap-observe
 *   netlink  every fork and exit; an exec if the program still runs when we look; polled connects
 *   proc     whatever is there when /proc is polled
 *
 * The caller must be a subreaper, and uses an observer from one thread. Its own threads and the
 * helper are never reported; every other child of it is. Pids are thread group ids in the
 * caller's PID namespace.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/system/probe.h"
#include "monitor/observe/events.h"

struct event_base;
struct observer;

/* "auto", "bpf", "netlink" or "proc". */
const char *observer_kind_name(enum observer_kind kind);
/* -EINVAL for any other name. */
int observer_kind_parse(const char *name, enum observer_kind *out);

/*
 * Probes and starts the wanted observer, or for OBSERVER_AUTO the best that works. Call it before
 * the agent is forked, before any seccomp filter, and while still root if we are: the observer
 * keeps working once root is dropped. A kind that was named and does not work fails, with the
 * cause and the cure. One observer may be closed and another started.
 */
int observer_start(enum observer_kind wanted, struct observer **out, struct error *err);

/* What is running now; never OBSERVER_AUTO. */
enum observer_kind observer_kind(const struct observer *observer);
/* One line on what is missed because auto could not have bpf; NULL if it did not fall back. */
const char *observer_fallback_note(const struct observer *observer, bool beside_gate);
/*
 * The helper, or 0. It is the caller's child in a session of its own, and no part of the agent's
 * tree: do not kill it or wait for it to end. Reaping it, should it die, does no harm.
 */
pid_t observer_helper_pid(const struct observer *observer);

/* Before observer_attach: drops what our own children have done so far, which is not the agent's.
 */
void observer_discard(struct observer *observer);
/* Delivers events from the loop, those since observer_start first. Call it once. */
int observer_attach(struct observer *observer, struct event_base *loop,
                    const struct observer_settings *settings,
                    const struct observer_callbacks *callbacks, void *context, struct error *err);

/*
 * Delivers everything that has happened so far. It costs bpf a round trip to the helper, and
 * proc a scan (none beside a gate). Does nothing inside a callback or before observer_attach.
 */
void observer_drain(struct observer *observer);

/* Events known to be lost. What polling misses cannot be counted. */
uint64_t observer_dropped(const struct observer *observer);

/* Ends and reaps the helper. Takes NULL. Call it before the loop is freed. */
void observer_close(struct observer *observer);
/* The same at the end of a session, where the helper is left to end by itself. */
void observer_leave(struct observer *observer);

/* The TCP connections of our network namespace at one moment. Needs no observer. */
struct tcp_table;

int tcp_table_read(struct tcp_table **out, struct error *err);
void tcp_table_free(struct tcp_table *table);

typedef void observed_connect_fn(void *context, const struct observed_connect *connect);

/*
 * Reports, once and now, a process's outgoing TCP connections, those still being made included,
 * apart from any that are in `before` (which may be NULL).
 *
 * The descriptors of a non-dumpable process cannot be listed. It is then given each connection of
 * its user that no readable process holds. Another such process may be the real owner, so read
 * `before` while the call is still held: that leaves only connections made in the same moment.
 */
int observer_list_connections(pid_t pid, const struct tcp_table *before, observed_connect_fn *found,
                              void *context, struct error *err);

extern const struct probe observer_probes[];
