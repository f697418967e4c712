/* What a held exec asks for, copied out of the caller. */
#pragma once

#include "base/strv.h"
#include "enforce/gate/gate.h"

/* As deep as the kernel follows scripts whose interpreter is a script. */
enum {
    INTERPRETERS_MAX = 5
};

/* What the kernel runs in a "#!" script's place, without another exec. */
struct interpreter {
    char *exe;
    struct strv argv;
};

struct exec_request {
    struct buf path; /* as the caller gave it */
    char *exe;       /* absolute, as the caller sees it, links resolved */
    char *cwd;       /* NULL if unknown */
    char **argv;
    uint64_t envp; /* its address in the caller; 0 if the caller's pointers are not our size */
    struct interpreter interpreters[INTERPRETERS_MAX];
    size_t interpreter_count;
    bool may_fail; /* only the kernel knows whether it starts, as with a program for another machine
                    */

    struct buf strings; /* private: what `argv` points into */
};

/* Reads the request once, and keeps it with the call. -EPERM means that the caller cannot be read.
 * Any other failure is what the kernel would answer too, such as ENOENT for a miss on PATH. */
int exec_request_of(struct gate_call *call, const struct exec_request **out);
/* Takes over the request that has been read. */
struct exec_request exec_request_take(struct gate_call *call);
/* Fills a zeroed request for an exec that the process is about to make. Borrows the arguments. */
int exec_request_predict(pid_t pid, const char *path, const struct strv *argv,
                         struct exec_request *request);
/* The file that ends up in memory: the last interpreter, or else the program. */
const char *exec_request_loaded(const struct exec_request *request);
void exec_request_free(struct exec_request *request);
