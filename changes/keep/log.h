/*
 * What a session did to files, as it is stored: records that are only ever appended (fields.h),
 * each starting with a letter. Makes no system calls.
 *
 *     H version project        the heading
 *     S step time command      before a step's first change
 *     B ... before path        a change is about to be made; changes count from 1
 *     A change after           how it left the path
 *     U change after           the same, where that is as it was
 *     O change                 it is under way again
 */
#pragma once

#include "changes/change.h"

enum {
    KEPT_FORMAT_VERSION = 1
};

/* Where the earlier contents are. */
enum kept_how {
    /* There were none: no file, or a directory without an access list. */
    KEPT_NOTHING,
    KEPT_COPY,
    /* The very file, which was about to lose its only name. */
    KEPT_LINK,
    /* Still in the user's files, where another change has put them. */
    KEPT_MOVED,
    KEPT_LOST,
};

struct kept_change {
    uint32_t step;
    enum kept_how how;
    /* The number of the copy or link in the store, or of that other change. 0 is this one. */
    uint64_t where;
    /* The change to the directory that this path moves with, without which it did not happen. */
    uint64_t moves_with;
    /* Made again at will, and only noted because its directory moved. */
    bool is_incidental;
    /* A loose ref that is not there has the id from packed-refs as its digest. */
    struct entry before, after;
    /* From the top of the project, "." for that itself, or else absolute. */
    char *path;
    /* The log does not say how it ended, or says that it came to nothing. */
    bool is_open, is_unchanged;
};

struct kept_step {
    uint32_t number;
    int64_t time_ms;
    char *command;
};

struct kept_log {
    /* Where the project was at the time. */
    char *project;
    struct {
        ARRAY_OF(struct kept_change);
    } changes;
    struct {
        ARRAY_OF(struct kept_step);
    } steps;
};

void kept_log_add_heading(struct buf *out, const char *project);
void kept_log_add_step(struct buf *out, uint32_t step, int64_t time_ms, const char *command);
void kept_log_add_before(struct buf *out, const struct kept_change *change);
void kept_log_add_after(struct buf *out, uint64_t change, const struct entry *after,
                        bool is_unchanged);
void kept_log_add_reopening(struct buf *out, uint64_t change);

/* A last record that was cut short is left out. `out` is zeroed, and needs kept_log_free even
 * after a failure. */
int kept_log_parse(const char *data, size_t size, struct kept_log *out, struct error *err);
void kept_log_free(struct kept_log *log);
