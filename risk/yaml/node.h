/* A policy's YAML as a tree that remembers where each value was written. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct arena;
struct buf;
struct error;

enum {
    NODE_MAX_BYTES = 1 << 20,
    NODE_MAX_DEPTH = 32,
    NODE_MAX_COUNT = 100000, /* counting an alias as all that it stands for */
};

enum node_type {
    NODE_NULL,
    NODE_SCALAR,
    NODE_LIST,
    NODE_MAP,
};

struct node {
    enum node_type type;
    const char *text;    /* a scalar's value, with no NUL inside; "" for the other types */
    const char *key;     /* its name, when its parent is a map; keys are unique */
    struct node **items; /* of a list or a map, in the order written */
    size_t count;
    const char *source; /* a file, a variable or a flag */
    bool quoted;
    unsigned line; /* from 1; 0 when the source has no lines */
};

/* Reads one YAML document. The tree and its strings, source included, live in the arena. */
int node_parse(struct arena *arena, const char *source, const char *text, size_t size,
               struct node **out, struct error *err);
/* A scalar that did not come from YAML. Copies text and borrows source. */
struct node *node_scalar(struct arena *arena, const char *source, unsigned line, const char *text);

/* An empty list or map, and one more item for it; a map's item has its key set. */
struct node *node_new(struct arena *arena, enum node_type type, const char *source, unsigned line);
void node_add(struct arena *arena, struct node *parent, struct node *item);

/* The member of a map, or NULL; also NULL when node is no map. */
const struct node *node_get(const struct node *node, const char *key);
/* Wherever a list is expected, a lone value is a list of one and null is an empty list. */
size_t node_length(const struct node *node);
const struct node *node_at(const struct node *node, size_t index);

/* Whether they hold the same, in the same order, however it was quoted. */
bool node_equals(const struct node *one, const struct node *other);

/* Appends "SOURCE:LINE", or "SOURCE" alone when it has no lines. */
void node_place(const struct node *node, struct buf *out);
/* Sets "SOURCE:LINE: message" and returns -EINVAL. */
int node_error(const struct node *node, struct error *err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Fails unless node is a map whose keys are all in the NULL-ended list; suggests the nearest. */
int node_check_keys(const struct node *node, const char *const *keys, struct error *err);

/* Whether word looks like a slip of the fingers for name. */
bool node_word_is_near(const char *word, const char *name);

/* Appends the value as one line of YAML that reads back the same and is safe on a terminal. */
void node_format(const struct node *node, struct buf *out);
void node_format_text(const char *text, struct buf *out);
/* Writes it as base/formats/json.h does. With `typed`, unquoted numbers and booleans are not
 * strings. */
void node_format_json(const struct node *node, const char *key, bool typed, struct buf *out);
