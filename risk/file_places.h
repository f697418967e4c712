/* Which file calls need a verdict at all. Any thread may ask, and nothing is allocated. */
#pragma once

#include "base/shared/act.h"
#include "base/shared/places.h"

/* What the session has learned about a file act, beside its names. */
struct file_context {
    /* The names that the files had before a link or a move took them out of the table; or NULL. */
    const char *alias, *to_alias;
    bool is_directory; /* or a symbolic link, which can stand in for one */
    bool also_reads;   /* a write that can read the old contents */
    bool exchanges;    /* a rename that swaps the two */
    mode_t gained_mode;

    /* The rest is only for scoring. */
    const char *const *programs; /* the names that the program goes by; NULL-ended */
    bool program_is_new;  /* it was made or renamed in this session, so names prove nothing */
    bool is_own_program;  /* shadow-wrap itself */
    bool is_agent_tool;   /* an agent acts for its model, and not for its own needs */
    bool is_sweep;        /* an agent reads it in passing, and does as well without */
    bool is_housekeeping; /* an agent saves settings, and changes nothing that matters */
    enum decision answer; /* DECISION_REVIEW unless this command has had its question */
    const char *unkept;   /* why the change cannot be kept, if that is the question */
};

struct file_places {
    const struct places *table;
    const char *home, *project;
    const char *const *secret, *const *protect; /* the policy's patterns; NULL-ended */
};

/* From the least to the most that is at stake. */
enum file_concern_kind {
    CONCERN_NONE,
    CONCERN_READ_SECRET, /* .env and cloud credentials, which many programs need */
    CONCERN_READ_KEY,
    CONCERN_GIT_SETTINGS,
    CONCERN_AGENT_SETTINGS,
    CONCERN_STARTUP,
    CONCERN_CREDENTIAL,
    CONCERN_PROTECTED,
    CONCERN_DISK,
    CONCERN_READ_KEPT,
    CONCERN_OWN,
};

struct file_concern {
    enum file_concern_kind kind;
    const struct place_row *row; /* NULL for the policy's places, and for a folder above a place */
    const char *path;            /* which of the act's names it is about */
};

/* Of the act it needs only `access`, `path`, `to` and `file`. */
struct file_concern file_concern_of(const struct file_places *places, const struct act *act);
/* What reading, or else changing, a file of this name would be. */
enum file_concern_kind file_concern_of_name(const struct file_places *places, const char *path,
                                            bool reads);
