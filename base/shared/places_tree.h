/* How the table of places is laid out. Private to places.c and place_links.c. */
#pragma once

#include "base/array.h"
#include "base/formats/glob.h"
#include "base/strv.h"

struct place_row;

struct name {
    struct name *sibling, *children;
    const struct place_row *row;
    const char *text;
    unsigned short length;
    char first, last; /* 0 for a star; most names are told apart by these */
    bool has_star;
};

struct root {
    const char *path;
    size_t length;
    struct name *tree;
    bool is_link;
};

struct places {
    const char *home;
    const char *project; /* NULL if it holds the home, which does not make all of that a project */
    struct name system, in_home, in_project, directories, files;
    struct {
        ARRAY_OF(struct root);
    } roots;
    struct block *blocks;
    struct added *added;
    bool has_overrides;
    struct strv texts;
    struct strv variables; /* a path from the table, and then what it expands to */
};

static inline bool name_matches(const struct name *name, const char *text, size_t length)
{
    if ((name->first && name->first != text[0]) || (name->last && name->last != text[length - 1]))
        return false;
    return name->has_star ? glob_star_matches(name->text, name->length, text, length)
                          : name->length == length && memcmp(name->text, text, length) == 0;
}

/* Takes the text, which then lasts as long as the table. */
const char *places_keep(struct places *places, char *text);
struct name *places_new_name(struct places *places);
/* Returns the path's last name. The path ends at a bar or a NUL, and must outlive the table. */
struct name *places_add_names(struct places *places, struct name *tree, const char *path);
/* The deepest that holds the path. */
const struct root *places_root_of(const struct places *places, const char *path);
void places_add_root(struct places *places, const char *path, struct name *tree, bool is_link);
/* Of the name and all below it. */
unsigned name_kinds(const struct name *tree);
const struct place_row *name_find_row(const struct name *tree, const char *relative);
/* Of what is strictly below the path. */
unsigned name_kinds_below(const struct name *tree, const char *path);
