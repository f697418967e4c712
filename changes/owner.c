#include "changes/owner.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system/message.h"
#include "changes/access_list.h"

struct outcome {
    int result;
    struct error err;
};

static void map_id(const char *file, unsigned id)
{
    auto_free char *line = xasprintf("%u %u 1\n", id, id);
    (void)file_write_text(AT_FDCWD, file, line);
}

int owner_enter_namespace(void)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    if (unshare(CLONE_NEWUSER) < 0)
        return negative_errno();

    /* The maps of a process that is not dumpable belong to root. */
    bool dumpable = prctl(PR_GET_DUMPABLE) == 1;
    prctl(PR_SET_DUMPABLE, 1);
    (void)file_write_text(AT_FDCWD, "/proc/self/setgroups", "deny");
    map_id("/proc/self/uid_map", uid);
    map_id("/proc/self/gid_map", gid);
    prctl(PR_SET_DUMPABLE, dumpable);
    return 0;
}

static void ignore_modes(int helper_fd)
{
    if (geteuid() != 0 && owner_enter_namespace() == 0)
        access_list_copy_through(helper_fd);
}

void owner_ignore_modes(void)
{
    int ours = -1;
    auto_close int theirs = -1;
    if (geteuid() != 0 && message_pair(&ours, &theirs) == 0 && fork() == 0) {
        fd_close_all_but(&theirs, 1);
        for (int fd = 0; fd <= STDERR_FILENO; fd++)
            if (fd != theirs)
                close(fd);
        access_list_serve(theirs);
        _exit(0);
    }
    ignore_modes(ours);
}

int owner_run(int (*work)(void *context, struct error *err), void *context, struct error *err)
{
    struct outcome *shared =
        mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_set(err, negative_errno(), "cannot share memory with the stage's helper");
    shared->result = error_plain(&shared->err, -ECHILD, "the stage's helper did not finish");

    auto_close int ours = -1, theirs = -1;
    pid_t pid = message_pair(&ours, &theirs) < 0 ? -1 : fork();
    if (pid == 0) {
        close(ours);
        ignore_modes(theirs);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        shared->result = work(context, &shared->err);
        _exit(0);
    }
    if (pid < 0)
        shared->result = error_set(&shared->err, negative_errno(), "cannot start a helper");
    close_fd(&theirs);
    if (pid > 0)
        access_list_serve(ours);
    while (pid > 0 && waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        ;

    int result = shared->result;
    if (result < 0 && err)
        *err = shared->err;
    munmap(shared, sizeof(*shared));
    return result;
}
