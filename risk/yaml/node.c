#include "risk/yaml/node.h"

#include <ctype.h>
#include <strings.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/escape.h"
#include "base/formats/json.h"
#include "base/text.h"
#include "risk/yaml/arena.h"

struct node *node_new(struct arena *arena, enum node_type type, const char *source, unsigned line)
{
    struct node *node = arena_alloc(arena, sizeof(*node));
    *node = (struct node){ .type = type, .text = "", .source = source, .line = line };
    return node;
}

struct node *node_scalar(struct arena *arena, const char *source, unsigned line, const char *text)
{
    struct node *node = node_new(arena, NODE_SCALAR, source, line);
    node->text = arena_strdup(arena, text);
    return node;
}

void node_add(struct arena *arena, struct node *parent, struct node *item)
{
    parent->items = arena_grow(arena, parent->items, parent->count, sizeof(struct node *));
    parent->items[parent->count++] = item;
}

const struct node *node_get(const struct node *node, const char *key)
{
    if (!node || node->type != NODE_MAP)
        return NULL;
    for (size_t i = 0; i < node->count; i++)
        if (text_is(node->items[i]->key, key))
            return node->items[i];
    return NULL;
}

size_t node_length(const struct node *node)
{
    if (!node || node->type == NODE_NULL)
        return 0;
    return node->type == NODE_LIST ? node->count : 1;
}

const struct node *node_at(const struct node *node, size_t index)
{
    return node->type == NODE_LIST ? node->items[index] : node;
}

bool node_equals(const struct node *one, const struct node *other)
{
    bool same = one->type == other->type && one->count == other->count &&
                strcmp(one->text, other->text) == 0;
    for (size_t i = 0; same && i < one->count; i++)
        same = (one->type != NODE_MAP || strcmp(one->items[i]->key, other->items[i]->key) == 0) &&
               node_equals(one->items[i], other->items[i]);
    return same;
}

void node_place(const struct node *node, struct buf *out)
{
    buf_add_text(out, node->source);
    if (node->line)
        buf_printf(out, ":%u", node->line);
}

int node_error(const struct node *node, struct error *err, const char *format, ...)
{
    auto_buf struct buf message = { 0 };
    node_place(node, &message);
    buf_add_text(&message, ": ");
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    return error_plain(err, -EINVAL, "%s", buf_text(&message));
}

static bool within_edits(const char *a, const char *b, int edits)
{
    while (*a && tolower((unsigned char)*a) == tolower((unsigned char)*b))
        a++, b++;
    if (!*a && !*b)
        return true;
    if (edits == 0)
        return false;
    return (*a && within_edits(a + 1, b, edits - 1)) || (*b && within_edits(a, b + 1, edits - 1)) ||
           (*a && *b && within_edits(a + 1, b + 1, edits - 1));
}

bool node_word_is_near(const char *word, const char *name)
{
    return within_edits(word, name, strlen(name) > 3 ? 2 : 1);
}

int node_check_keys(const struct node *node, const char *const *keys, struct error *err)
{
    const struct node *stray = NULL;
    for (size_t i = 0; node->type == NODE_MAP && i < node->count && !stray; i++)
        if (!text_in(node->items[i]->key, keys))
            stray = node->items[i];
    if (node->type == NODE_MAP && !stray)
        return 0;

    auto_buf struct buf known = { 0 };
    for (const char *const *key = keys; *key; key++) {
        if (stray && node_word_is_near(stray->key, *key))
            return node_error(stray, err, "unknown key \"%.80s\"; did you mean \"%s\"?", stray->key,
                              *key);
        buf_printf(&known, "%s%s", known.len ? ", " : "", *key);
    }
    if (!stray)
        return node_error(node, err, "expected a map with keys among: %s", buf_text(&known));
    return node_error(stray, err, "unknown key \"%.80s\"; the keys here are: %s", stray->key,
                      buf_text(&known));
}

static bool needs_quotes(const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_./-=+~";
    return !*text || text[strspn(text, plain)] || TEXT_IN(text, "-", "~", "---", "...") ||
           strcasecmp(text, "null") == 0;
}

void node_format_text(const char *text, struct buf *out)
{
    if (!needs_quotes(text)) {
        buf_add_text(out, text);
        return;
    }
    buf_add_char(out, '"');
    for (size_t left = strlen(text); left > 0;) {
        uint32_t c = 0;
        size_t length = utf8_decode(text, left, &c);
        if (length == 0) {
            length = 1;
            buf_add_text(out, "\\ufffd");
        } else if (c == '"' || c == '\\') {
            buf_printf(out, "\\%c", (int)c);
        } else if (c < ' ' || c == 0xa0 || c == 0xfffe || c == 0xffff || code_point_is_unsafe(c)) {
            buf_printf(out, c > 0xffff ? "\\U%08x" : "\\u%04x", c);
        } else {
            buf_add(out, text, length);
        }
        text += length;
        left -= length;
    }
    buf_add_char(out, '"');
}

void node_format(const struct node *node, struct buf *out)
{
    if (node->type == NODE_NULL) {
        buf_add_text(out, "null");
        return;
    }
    if (node->type == NODE_SCALAR) {
        node_format_text(node->text, out);
        return;
    }
    bool map = node->type == NODE_MAP;
    buf_add_char(out, map ? '{' : '[');
    for (size_t i = 0; i < node->count; i++) {
        if (i > 0)
            buf_add_text(out, ", ");
        if (map) {
            node_format_text(node->items[i]->key, out);
            buf_add_text(out, ": ");
        }
        node_format(node->items[i], out);
    }
    buf_add_char(out, map ? '}' : ']');
}

static bool is_json_literal(const char *text)
{
    auto_json cJSON *value = NULL;
    return json_parse(text, strlen(text), &value, NULL) == 0 &&
           (cJSON_IsNumber(value) || cJSON_IsBool(value));
}

void node_format_json(const struct node *node, const char *key, bool typed, struct buf *out)
{
    if (node->type == NODE_SCALAR && typed && !node->quoted && is_json_literal(node->text)) {
        json_raw(out, key, node->text, strlen(node->text));
    } else if (node->type == NODE_NULL || node->type == NODE_SCALAR) {
        json_text(out, key, node->type == NODE_NULL ? NULL : node->text);
    } else {
        bool map = node->type == NODE_MAP;
        json_open(out, key, map ? '{' : '[');
        for (size_t i = 0; i < node->count; i++)
            node_format_json(node->items[i], map ? node->items[i]->key : NULL, typed, out);
        json_close(out, map ? '}' : ']');
    }
}
