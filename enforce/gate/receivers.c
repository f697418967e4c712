/* The threads that receive held calls.
 *
 * The kernel wakes every thread that waits on a listener, so mostly only one waits there. It
 * answers file calls itself and comes back, which costs no wake-up of another. More are woken when
 * calls queue up, and when nobody has come back for a while, as from a slow filesystem. */
#include <event2/event.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/system/worker.h"
#include "enforce/gate/gate.h"
#include "enforce/gate/internal.h"

enum {
    THREADS_MAX = 512,
    RESTING_MAX = 8,
    PARALLEL_MAX = 8,
    LISTENING_MAX = 2,
    QUEUE_CHECK_EVERY = 32, /* calls */
    SHARE_AGAIN_EVERY = 256,
    /* Each look for a stall takes the processor from somebody, so looks are rare until one is
     * found. */
    FIRST_STALL_MS = 20,
    STALL_MS = 2,
};

/* Calls closer than the gap are a run, for which the rest of the loop waits a little at a time. */
enum {
    RUN_GAP_US = 200,
    RUN_WAIT_MS = 1,
    RUN_SLICE_US = 4000
};

struct to_loop {
    gate_held_fn *handle;
    void *context;
    struct gate_call *call;
    bool starts_run; /* its receiver rests, so that the loop receives the next ones itself */
};

static void *receive_calls(void *context);

/* `call`, if not NULL, is for the thread to serve first. */
static int wake_receiver(struct gate *gate, struct gate_call *call)
{
    struct receivers *all = &gate->receivers;
    int result = 0;
    pthread_mutex_lock(&all->lock);
    if (call)
        array_add(&all->handed, call);
    if (all->resting > all->woken) {
        all->woken++;
        pthread_cond_signal(&all->wake);
    } else if (all->threads < THREADS_MAX) {
        result = thread_start(NULL, receive_calls, gate);
        all->threads += result == 0;
    }
    pthread_mutex_unlock(&all->lock);
    return result;
}

/* Returns false if the thread is to end. */
static bool rest(struct receivers *all)
{
    pthread_mutex_lock(&all->lock);
    bool stays = all->resting < RESTING_MAX;
    if (stays) {
        for (all->resting++; !all->woken;)
            pthread_cond_wait(&all->wake, &all->lock);
        all->woken--;
        all->resting--;
    }
    all->threads -= !stays;
    pthread_mutex_unlock(&all->lock);
    return stays;
}

static void *watch_for_stalls(void *context)
{
    struct gate *gate = context;
    struct receivers *all = &gate->receivers;
    for (int patience_ms = STALL_MS;;) {
        uint64_t seen = all->received;
        clock_sleep_ms(patience_ms);
        patience_ms += patience_ms < FIRST_STALL_MS;
        if (all->received != seen)
            continue;
        if (!all->listening) {
            wake_receiver(gate, NULL);
            patience_ms = STALL_MS;
            continue;
        }
        all->watchdog_sleeps = true;
        if (all->received == seen || !atomic_exchange(&all->watchdog_sleeps, false))
            TEMP_FAILURE_RETRY(sem_wait(&all->watchdog_wake));
    }
    return NULL;
}

static bool start_listening(struct receivers *all)
{
    unsigned most = all->pace == PACE_FLOOD ? LISTENING_MAX : 1, now = all->listening;
    while (now < most && !atomic_compare_exchange_weak(&all->listening, &now, now + 1))
        continue;
    return now < most;
}

/* The loop takes every place: it would hang if a thread took the call that it was told of. */
static bool start_listening_alone(struct receivers *all)
{
    return atomic_compare_exchange_strong(&all->listening, &(unsigned){ 0 }, LISTENING_MAX);
}

static uint64_t stop_listening(struct receivers *all, unsigned places)
{
    all->listening -= places;
    uint64_t count = ++all->received;
    if (all->watchdog_sleeps && atomic_exchange(&all->watchdog_sleeps, false))
        sem_post(&all->watchdog_wake);
    return count;
}

static short listener_state(const struct gate *gate, int wait_ms)
{
    struct pollfd state = { .fd = gate->fd, .events = POLLIN };
    return (short)(poll(&state, 1, wait_ms) > 0 ? state.revents : 0);
}

static void share_queue(struct gate *gate)
{
    struct receivers *all = &gate->receivers;
    if (all->threads - all->resting < all->parallel && listener_state(gate, 0) & POLLIN)
        wake_receiver(gate, NULL);
}

void gate_call_will_wait(const struct gate_call *call)
{
    if (!call->gate->receivers.listening)
        wake_receiver(call->gate, NULL);
}

static struct gate_call *lasting(struct gate_call *call)
{
    call->is_allocated = true;
    return xmemdup(call, sizeof(*call));
}

static void send_to_loop(struct gate *gate, struct to_loop message)
{
    if (write_all(gate->receivers.to_loop_fd, &message, sizeof(message)) < 0 && message.call)
        gate_call_fail(message.call, ENOSYS);
}

void gate_notify_loop(struct gate *gate, gate_held_fn *notified, void *context)
{
    send_to_loop(gate, (struct to_loop){ notified, context });
}

void gate_call_to_loop(struct gate_call *call, gate_held_fn *handle, void *context)
{
    struct gate *gate = call->gate;
    send_to_loop(gate,
                 (struct to_loop){ handle ? handle : gate->held, handle ? context : gate->context,
                                   call->is_allocated ? call : lasting(call) });
}

/* Returns false if that has answered it. */
static bool decode(struct gate *gate, const struct seccomp_notif *request, struct gate_call *call)
{
    *call = (struct gate_call){ .gate = gate, .id = request->id, .tid = (pid_t)request->pid };
    int result = gate_decode(&request->data, call);
    if (result > 0 && call->kind == GATE_MOUNT) {
        gate->has_mounted = true;
        result = 0;
    }
    if (result < 0)
        gate_call_fail(call, -result);
    else if (result == 0)
        gate_call_continue(call);
    return result > 0;
}

static bool is_for_threads(const struct gate *gate, const struct gate_call *call)
{
    return gate->early[call->kind].handle != NULL;
}

static void serve_early(struct gate *gate, struct gate_call *call)
{
    gate->early[call->kind].handle(call, gate->early[call->kind].context);
}

/* Returns whether the loop is to receive from now on. */
static bool serve(struct gate *gate, const struct seccomp_notif *request, uint64_t count)
{
    struct receivers *all = &gate->receivers;
    struct gate_call call;
    if (!decode(gate, request, &call))
        return false;
    if (is_for_threads(gate, &call)) {
        serve_early(gate, &call);
        return false;
    }

    int64_t now_us = clock_now_us();
    bool follows = atomic_exchange(&all->last_for_loop, count) == count - 1;
    bool starts_run =
        now_us - atomic_exchange(&all->last_for_loop_us, now_us) < RUN_GAP_US && follows;
    send_to_loop(gate, (struct to_loop){ gate->held, gate->context, lasting(&call), starts_run });
    return starts_run;
}

static void serve_handed(struct gate *gate)
{
    struct receivers *all = &gate->receivers;
    for (;;) {
        pthread_mutex_lock(&all->lock);
        struct gate_call *call = all->handed.count ? all->handed.items[--all->handed.count] : NULL;
        pthread_mutex_unlock(&all->lock);
        if (!call)
            return;
        serve_early(gate, call);
    }
}

static void follow_pace(struct gate *gate, pid_t caller)
{
    struct receivers *all = &gate->receivers;
    if (atomic_flag_test_and_set_explicit(&all->watch_is_busy, memory_order_acquire))
        return;
    enum pace pace = pace_note_call(&all->watch, caller, clock_now_us());
    /* Now and then as well, since an answer on another thread may have set it back. */
    if (atomic_exchange(&all->pace, pace) != pace || all->received % SHARE_AGAIN_EVERY == 0)
        gate_share_processor(gate->fd, pace != PACE_FLOOD);
    atomic_flag_clear_explicit(&all->watch_is_busy, memory_order_release);
}

static void *receive_calls(void *context)
{
    struct gate *gate = context;
    struct receivers *all = &gate->receivers;
    do {
        serve_handed(gate);
        while (start_listening(all)) {
            struct seccomp_notif request = { 0 };
            int result = ioctl(gate->fd, SECCOMP_IOCTL_NOTIF_RECV, &request);
            /* The last process has gone. We stay the listener, so that no other thread starts. */
            if (result < 0 && listener_state(gate, 0) & POLLHUP)
                return NULL;
            if (result == 0)
                follow_pace(gate, (pid_t)request.pid);
            uint64_t count = stop_listening(all, 1);
            if (count % QUEUE_CHECK_EVERY == 0)
                share_queue(gate);
            if (result == 0 && serve(gate, &request, count))
                break;
        }
    } while (rest(all));
    return NULL;
}

/* Going through another thread costs more than all our work on a connect, so the loop receives a
 * run of them itself. Returns the call that ended the run, if that is for a thread. */
static struct gate_call *serve_run(struct gate *gate, uint64_t last_id)
{
    struct receivers *all = &gate->receivers;
    int64_t end_us = clock_now_us() + RUN_SLICE_US;
    while (gate->last_answered == last_id && clock_now_us() < end_us &&
           start_listening_alone(all)) {
        struct seccomp_notif request = { 0 };
        struct gate_call call;
        bool came = listener_state(gate, RUN_WAIT_MS) & POLLIN &&
                    ioctl(gate->fd, SECCOMP_IOCTL_NOTIF_RECV, &request) == 0;
        all->last_for_loop = stop_listening(all, LISTENING_MAX);
        if (!came)
            return NULL;
        if (!decode(gate, &request, &call))
            continue;
        if (is_for_threads(gate, &call))
            return lasting(&call);
        last_id = call.id;
        gate->held(lasting(&call), gate->context);
    }
    all->last_for_loop_us = clock_now_us();
    return NULL;
}

static void on_messages(evutil_socket_t fd, short what, void *context)
{
    struct gate *gate = context;
    struct to_loop messages[32];
    ssize_t size = read(fd, messages, sizeof(messages));
    uint64_t last_id = 0;
    bool starts_run = false;
    for (ssize_t i = 0; i < size / (ssize_t)sizeof(messages[0]); i++) {
        starts_run |= messages[i].starts_run;
        last_id = messages[i].call ? messages[i].call->id : last_id;
        messages[i].handle(messages[i].call, messages[i].context);
    }
    if (starts_run)
        wake_receiver(gate, serve_run(gate, last_id));
}

static void start_watchdog(evutil_socket_t fd, short what, void *gate)
{
    thread_start(NULL, watch_for_stalls, gate);
}

int receivers_start(struct gate *gate, struct error *err)
{
    struct receivers *all = &gate->receivers;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_set(err, -errno, "cannot make a pipe for held calls");
    fd_set_nonblocking(ends[0], true);
    all->to_loop_fd = ends[1];
    gate->readable = event_new(gate->loop, ends[0], EV_READ | EV_PERSIST, on_messages, gate);
    event_add(gate->readable, NULL);

    cpu_set_t processors;
    int count = sched_getaffinity(0, sizeof(processors), &processors) < 0 ? PARALLEL_MAX
                                                                          : CPU_COUNT(&processors);
    all->parallel = count < PARALLEL_MAX ? (unsigned)count : PARALLEL_MAX;
    pthread_mutex_init(&all->lock, NULL);
    pthread_cond_init(&all->wake, NULL);
    sem_init(&all->watchdog_wake, 0, 0);
    const struct timeval later = clock_timeval(FIRST_STALL_MS);
    event_base_once(gate->loop, -1, EV_TIMEOUT, start_watchdog, gate, &later);
    int result = wake_receiver(gate, NULL);
    return result < 0 ? error_set(err, result, "cannot start a thread to receive held calls") : 0;
}
