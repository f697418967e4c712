#include "monitor/decide/exec.h"

#include "base/path.h"
#include "base/text.h"
#include "monitor/process/agent.h"

struct held_exec {
    struct execs *execs;
    struct gate_call *call;
    struct exec_request request;
    bool is_launch;
};

static void on_judged(struct process *process, const struct act *act, const struct risk *risk,
                      const struct verdict *verdict, void *context)
{
    auto_free struct held_exec *held = context;
    auto_with(exec_request_free) struct exec_request request = held->request;
    struct execs *execs = held->execs;
    /* After a refusal, the search along PATH may find a program that is admitted. */
    if (held->is_launch && !act->refuse_only)
        execs->launch_refused = !verdict_admits(verdict);
    if (verdict_admits(verdict)) {
        process_note_agent(execs->info, process, act);
        expected_add(execs->expected, act);
        exec_check_continue(execs->checks, process, held->call, &request);
        return;
    }
    free(process->refused_exe);
    free(process->refused_path);
    process->refused_exe = take_ptr(&request.exe);
    process->refused_path = buf_take(&request.path);
    gate_call_fail(held->call, EACCES);
}

/* execvp goes on after EACCES, and /bin and /usr/bin often lead to the same file. */
static bool was_just_refused(const struct process *process, const struct exec_request *request)
{
    const char *path = buf_text(&request->path);
    return text_is(process->refused_exe, request->exe) && !text_is(process->refused_path, path) &&
           text_is(path_name(process->refused_path), path_name(path));
}

void exec_read_early(struct gate_call *call, void *context)
{
    const struct exec_request *request = NULL;
    int result = exec_request_of(call, &request);
    if (result < 0 && result != -EPERM)
        gate_call_fail(call, -result);
    else
        gate_call_to_loop(call, NULL, NULL);
}

void exec_on_call(void *context, struct process *process, struct gate_call *call)
{
    struct execs *execs = context;
    const struct exec_request *request = NULL;
    int result = exec_request_of(call, &request);
    if (result == -EPERM) {
        call->unreadable = true;
        calls_pass_on(execs->calls, exec_on_call, process, call);
        return;
    }
    if (result == 0 && was_just_refused(process, request))
        result = -EACCES;
    /* A miss is answered here rather than let through, so that no file can appear in between. */
    if (result < 0 || !gate_call_is_live(call)) {
        gate_call_fail(call, result < 0 ? -result : ESRCH);
        return;
    }

    const struct act act = {
        .by_agent = process_starts_agent(execs->info, process, request->exe, request->argv),
        /* A nested launch has nothing to kill, and reports the refusal with its own status. */
        .refuse_only = process->nest != NULL,
    };
    struct held_exec *held = xmalloc(sizeof(*held));
    *held = (struct held_exec){ execs, call, exec_request_take(call),
                                process_awaits_launch(execs->info, process) };
    judge_submit_exec(execs->judge, process, act, &held->request, on_judged, held);
}
