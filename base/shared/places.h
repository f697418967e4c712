/*
 * The one table of places that matter: where keys, credentials, start-up files and caches are. The
 * scorer, the gate, the jail, stages and boxes all read it. The rows are in places_table.c.
 */
#pragma once

#include "base/strv.h"

enum place {
    PLACE_UNKNOWN,
    PLACE_SCRATCH, /* surely made again at will: caches, dependencies, temporary files */
    PLACE_OUTPUT,  /* named like build output, though people also keep sources in such folders */
    PLACE_PROJECT,
    PLACE_SOURCE,        /* a main part of the project */
    PLACE_DATA,          /* in the project, but unlikely to be in git */
    PLACE_USER,          /* somebody's ordinary files; as a row, an exception to a wider one */
    PLACE_AGENT_STATE,   /* what an agent keeps for itself */
    PLACE_PRIVATE,       /* worth no question, but not to be shown or handed over */
    PLACE_TOOL_SETTINGS, /* what tools run later, yet ordinary work writes */
    PLACE_SHARED_TEMP,
    PLACE_SYSTEM,
    PLACE_LOGS,

    /* From here on, a link that leads to the place counts as the place. */
    PLACE_HISTORY, /* of a shell or a database client */
    PLACE_PROJECT_ROOT,
    PLACE_REPOSITORY,
    PLACE_SECRET,     /* .env and its like */
    PLACE_CREDENTIAL, /* a cloud's or a tool's token, which SDKs read too */
    PLACE_PASSWORD,   /* the same for the person's own logins, as in .netrc */
    PLACE_KEY,        /* only its owners have a reason to read it */
    PLACE_ACCESS,     /* not secret, but it decides who may log in, and where */
    PLACE_STARTUP,
    PLACE_AGENT_SETTINGS,
    PLACE_OWN, /* shadow-wrap's record, policy and programs */
    PLACE_HOME,
    PLACE_SYSTEM_ROOT, /* the root, or a directory in it that the system cannot do without */
    PLACE_DISK,

    PLACE_COUNT,
};

/* For sets of kinds. */
#define PLACE_BIT(kind) (1U << (kind))
#define PLACES_OF_LOGINS                                                                           \
    (PLACE_BIT(PLACE_CREDENTIAL) | PLACE_BIT(PLACE_PASSWORD) | PLACE_BIT(PLACE_KEY))
/* Histories, and all from secrets to our own files. */
#define PLACES_GUARDED                                                                             \
    (PLACE_BIT(PLACE_HISTORY) | (PLACE_BIT(PLACE_OWN + 1) - PLACE_BIT(PLACE_SECRET)))

/*
 * A path stands for all that is below it too, and the longest that fits counts. It starts at the
 * root with /, at the home with ~/, at a variable's value with $, at any depth with two stars, and
 * otherwise in the project. A star matches any part of one name. At any depth, a name without a
 * slash after it is only a file's.
 */
struct place_row {
    enum place kind;
    const char *paths;  /* between bars */
    const char *owners; /* the programs whose job it is, between bars; or NULL */
    bool is_mixed;      /* a directory that also holds what programs need, so it cannot be hidden */
    bool is_guess;      /* a file's name that sources and samples have too */
    int link_levels;    /* in a program's own large store, how deep people put links; 0 for any */
};

/* Ends in a row without paths. */
extern const struct place_row place_rows[];
/* Between bars: the folders in the table that hold one editor's whole configuration. */
extern const char place_editors_folders[];

/* The table, laid out for one home and project. Once it is filled, any thread may read it. */
struct places;

/* Paths are absolute and clean. `environment` may be NULL, and is not kept. Looks at no file. */
struct places *places_new(const char *home, const char *project, char *const *environment);
void places_free(struct places *places);
DEFINE_CLEANUP(struct places *, places_free)
#define auto_places auto_with(places_free_pointer)

/* One more path, which replaces a row for the very same. Copies its texts. */
void places_add(struct places *places, enum place kind, const char *path, const char *owners);
/* A pattern as for glob_covers, which wins over every row but PLACE_OWN. The last added is first.
 */
void places_override(struct places *places, enum place kind, const char *pattern);
/* Reads the home directory, so that what ~/.bashrc or a key in ~/.ssh is a link to counts as that
 * place. */
void places_follow_links(struct places *places);

/* The row for an absolute, clean path, or NULL. Allocates nothing and makes no system call. */
const struct place_row *places_find(const struct places *places, const char *path);
/* The kinds of place that the table names strictly below the directory, other than by name alone.
 */
unsigned places_below(const struct places *places, const char *directory);
/* Whether the path has its row because a link leads there. */
bool places_is_linked(const struct places *places, const char *path);
/* `program` is a name or a path. */
bool place_is_owner(const struct place_row *row, const char *program);

/*
 * Adds the absolute path of each built-in place of these kinds that is in the home or the project,
 * or that a variable names, apart from mixed ones. Stars are expanded; other paths need not exist.
 */
void places_list(const struct places *places, unsigned kinds, struct strv *out);
/* Adds the names that make a file one of these kinds at any depth, apart from guesses. */
void places_list_names(unsigned kinds, struct strv *out);
/*
 * Every kind that the names in a relative path give it, wherever it is and in any letter case.
 * A guess gives PLACE_PRIVATE, and a template such as .env.example gives nothing.
 */
unsigned place_kinds_by_name(const char *relative);
