/* The gate: a seccomp filter that holds calls until the supervisor answers them. A held call can
 * be parked for any time, and delays no other. Whoever owns a call may read and answer it, on any
 * thread. */
#pragma once

#include <limits.h>

#include "base/buf.h"
#include "base/error.h"
#include "enforce/gate/call.h"

struct event_base;
struct gate;

/* Installs the filter in the calling process, for it and all its descendants, and returns the
 * listener. Sets no_new_privs unless the process is privileged. The caller must pass the listener
 * on before it makes a call that is held. */
int gate_install(unsigned holds, struct error *err);

/* Takes `fd`: a listener, or with `is_nested` what gate_nested_request returned. `held` is called
 * on the loop. */
NEVER_NULL struct gate *gate_open(struct event_base *loop, int fd, bool is_nested,
                                  gate_held_fn *held, void *context);
/* Has calls of this kind given to `handle` instead, on the thread that received them. That may take
 * its time, and before it returns it answers the call or sends it to the loop. Before gate_start.
 */
void gate_handle_early(struct gate *gate, enum gate_call_kind kind, gate_held_fn *handle,
                       void *context);
/* Every caller has this root until one of them mounts something. Takes the descriptor. Only for a
 * gate that holds GATE_MOUNT, and before gate_start. */
void gate_set_root(struct gate *gate, int root_fd);
/* Until this, calls are held and not received. */
int gate_start(struct gate *gate, struct error *err);

/* From any thread: gives up the call to `handle` on the loop, or with NULL to the gate's `held`. */
void gate_call_to_loop(struct gate_call *call, gate_held_fn *handle, void *context);
/* From any thread: has `notified` called on the loop, with no call. */
void gate_notify_loop(struct gate *gate, gate_held_fn *notified, void *context);
/* Has another thread receive at once, rather than when this one is missed. */
void gate_call_will_wait(const struct gate_call *call);
/* The caller's root, borrowed; or -1 if it has to be asked for. */
int gate_call_root(const struct gate_call *call);

/* The answers. Each frees the call. `code` is a positive errno. */
void gate_call_continue(struct gate_call *call);
void gate_call_fail(struct gate_call *call, int code);
void gate_call_return(struct gate_call *call, int64_t value);
/* Returns a copy of `fd` in the caller, or fails the call if that cannot be made. */
void gate_call_return_fd(struct gate_call *call, int fd, bool close_on_exec);
/* Only for a caller with a signal or a ptrace stop pending: it takes that, and calls again. */
void gate_call_restart(struct gate_call *call);

/* Whether the caller still waits. True also proves that what was read by its id was its own. */
bool gate_call_is_live(const struct gate_call *call);
/* A copy of the caller's socket, or a negative errno. `pid` is the process of `call->tid`.
 * Only on the loop. -EPERM if the caller is not dumpable or, before Linux 6.9, has outlived its
 * first thread. */
int gate_call_take_socket(const struct gate_call *call, pid_t pid);

/* Makes the caller's descriptor `number` a copy of our `fd`, to last through an exec. */
int gate_call_replace_fd(const struct gate_call *call, int number, int fd);

/* Read the caller's memory: 0, -EFAULT, or -EPERM if it is not dumpable. A string is appended
 * without its NUL; -E2BIG if it is longer than `limit`. */
int gate_call_read(const struct gate_call *call, uint64_t address, void *out, size_t size);
int gate_call_read_string(const struct gate_call *call, uint64_t address, size_t limit,
                          struct buf *out);
/* The same with -ENAMETOOLONG. */
int gate_call_read_path(const struct gate_call *call, uint64_t address, char out[PATH_MAX]);
