/* Linked into the sanitized shadow-wrap only.
 *
 * glibc's malloc takes its locks around a fork, and gcc 12's sanitizer does not. A lock that
 * another thread holds then stays taken in the child, which hangs at its next malloc of that size.
 * Threads hold them longest as they start and end, so a fork waits until all others are asleep. */
#include <pthread.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/system/proc.h"

enum {
    PATIENCE_MS = 2000
};

static bool another_thread_is_busy(void)
{
    auto_pids struct pid_list threads = { 0 };
    proc_list_threads(getpid(), &threads);
    for (size_t i = 0; i < threads.count; i++) {
        struct proc_stat stat;
        if (threads.items[i] != gettid() && proc_read_stat(threads.items[i], &stat) == 0 &&
            (stat.state == 'R' || stat.state == 'D'))
            return true;
    }
    return false;
}

static void wait_for_other_threads(void)
{
    int64_t deadline_ms = clock_now_ms() + PATIENCE_MS;
    while (!__libc_single_threaded && another_thread_is_busy() && clock_now_ms() < deadline_ms)
        clock_sleep_ms(1);
}

static __attribute__((constructor)) void register_handler(void)
{
    pthread_atfork(wait_for_other_threads, NULL, NULL);
}
