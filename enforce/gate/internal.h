/* What the gate's own files share. */
#pragma once

#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/array.h"
#include "base/error.h"
#include "enforce/gate/call.h"
#include "enforce/gate/pace.h"

/* The kernel's own errnos for an interrupted call, which only a tracer ever sees. */
enum {
    RESTART_IF_ASKED = 512,
    RESTART_ALWAYS = 513
};

struct receivers {
    _Atomic unsigned listening; /* threads that wait on the listener, or are about to */
    _Atomic uint64_t received;
    _Atomic uint64_t last_for_loop; /* what `received` was at the last call that went there */
    _Atomic int64_t last_for_loop_us;
    _Atomic bool watchdog_sleeps;
    sem_t watchdog_wake;
    int to_loop_fd;
    _Atomic enum pace pace;
    atomic_flag watch_is_busy;
    struct pace_watch watch;
    unsigned parallel; /* how many are worth having at work */

    pthread_mutex_t lock; /* for changing what follows */
    pthread_cond_t wake;
    _Atomic unsigned threads, resting;
    unsigned woken;
    struct {
        ARRAY_OF(struct gate_call *);
    } handed; /* received by the loop, for a thread */
};

struct gate {
    int fd;
    bool is_nested;
    struct event_base *loop;
    struct event *readable;
    gate_held_fn *held;
    void *context;
    struct {
        gate_held_fn *handle;
        void *context;
    } early[GATE_KINDS];
    struct receivers receivers;
    int root_fd;
    _Atomic bool has_mounted;
    _Atomic uint64_t last_answered; /* the id of a call that went to the loop */
    pid_t last_tid;                 /* of the last caller whose socket was taken */
    int last_pidfd;
};

int receivers_start(struct gate *gate, struct error *err);

/* Has caller and supervisor take turns on one processor, which saves two wake-ups. From Linux 6.6,
 * and nothing before. */
void gate_share_processor(int listener_fd, bool share);
/* An answer wakes its caller on our processor. Callers that run side by side would so end up on
 * one, and leave the others idle: for those, the kernel chooses. */
void gate_send_answer(int listener_fd, struct seccomp_notif_resp *answer, enum pace pace);

/* A call's number and arguments, made into `call`. Returns 1 if it is to be held, 0 if it is of
 * no interest, or the negative errno that it is to fail with. */
int gate_decode(const struct seccomp_data *data, struct gate_call *call);

/* Whether any of our filters would hold it. If so `call` has its kind and arguments. */
bool gate_may_hold(const struct seccomp_data *data, struct gate_call *call);

/* Whether this is a connect that stands for a GATE_NEST request. */
bool gate_nested_is_request(const struct gate_call *call);
/* The inner supervisor's end. gate_nested_receive returns 0, -EAGAIN, or -EPIPE once it has closed.
 */
int gate_nested_receive(int fd, struct gate_call *call);
void gate_nested_answer(int fd, const struct seccomp_notif_resp *answer);

/* Gives the caller a copy of `fd`, and returns its number there. */
int gate_call_add_fd(const struct gate_call *call, int fd, bool close_on_exec);
