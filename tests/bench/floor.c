/* floor [-j] COMMAND: runs it behind the gate's filter, and lets every held call go on unread. -j
 * answers in the way that is quicker for processes that run side by side. */
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "enforce/gate/gate.h"
#include "enforce/gate/internal.h"

static void end_like_child(int signal_number)
{
    int status = 0;
    _exit(wait(&status) < 0 || status != 0);
}

int main(int argc, char **argv)
{
    struct error err;
    enum pace pace = text_is(argv[1], "-j") ? PACE_SIDE_BY_SIDE : PACE_ONE_BY_ONE;
    argv += pace == PACE_SIDE_BY_SIDE;
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = end_like_child }, NULL);
    int listener = gate_install(GATE_HOLDS_USUAL | GATE_HOLDS(GATE_READ), &err);
    if (listener < 0)
        return error_report(&err, EXIT_FAILURE);
    gate_share_processor(listener, true);
    if (fork() == 0) {
        execvp(argv[1], argv + 1);
        _exit(EXIT_NOT_FOUND);
    }

    for (;;) {
        struct seccomp_notif call = { 0 };
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
            continue;
        struct seccomp_notif_resp answer = { call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
        gate_send_answer(listener, &answer, pace);
    }
}
