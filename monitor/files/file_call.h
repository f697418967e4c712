/* What a held file call would do, and to which files. */
#pragma once

#include "enforce/gate/gate.h"
#include "enforce/gate/resolve.h"
#include "risk/file_places.h"

struct file_call {
    struct gate_call *held;
    enum file_access access;
    const char *path, *to; /* absolute, links resolved; of a missing file, as far as they go */
    struct stat st;        /* of `path`; zeroed if it is missing */
    struct file_context context;
    bool does_nothing; /* it will fail, or is about no stored file: a pipe, a device, a directory */
    bool is_foreign; /* the file is only in the caller's own mounts, so it is none of the user's */
};

/* Room for the names of a file_call. */
struct file_names {
    struct resolved path, to;
    char given[PATH_MAX], to_given[PATH_MAX];
    char alias[PATH_MAX], to_alias[PATH_MAX];
};

/* Allocates nothing. Fails with -EPERM if the caller cannot be read, with -E2BIG if its links are
 * too long to follow, and otherwise as the call itself will. Free `names` whatever the result. */
int file_call_read(struct gate_call *held, struct file_names *names, struct file_call *out);
/* Whether the kernel is sure to refuse it, or it is a read of an empty file. */
bool file_call_is_moot(const struct file_call *call, const struct file_names *names);
/* Whether it sets an access list, other than as a way to set a plain mode. */
bool file_call_changes_list(const struct file_call *call);
void file_names_free(struct file_names *names);

/* Borrows from the call. */
static inline struct act file_call_act(const struct file_call *call)
{
    return (struct act){ .kind = ACT_FILE,
                         .refuse_only = true,
                         .access = call->access,
                         .path = call->path,
                         .to = call->to,
                         .file = &call->context };
}
