/* Writes a policy out again: for people, for programs, and for an outer supervisor. */
#include <inttypes.h>

#include "base/escape.h"
#include "base/formats/json.h"
#include "base/text.h"
#include "risk/policy/building.h"

enum {
    COMMENT_COLUMN = 44
};

#define HIDDEN "(hidden)"

static const void *field_of(const struct policy *policy, struct row row)
{
    return (const char *)policy + row.offset;
}

static void format_size(int64_t bytes, struct buf *out)
{
    static const char *const units[] = { "", "K", "M", "G", "T" };
    size_t unit = 0;
    for (; bytes > 0 && bytes % 1024 == 0 && unit + 1 < ARRAY_SIZE(units); unit++)
        bytes /= 1024;
    buf_printf(out, "%" PRId64 "%s", bytes, units[unit]);
}

static void format_list(const struct string_list *list, struct buf *out)
{
    buf_add_char(out, '[');
    for (size_t i = 0; i < list->count; i++) {
        buf_add_text(out, i > 0 ? ", " : "");
        node_format_text(list->items[i], out);
    }
    buf_add_char(out, ']');
}

/* Any kind but SETTING_CUSTOM, whose fields only their owners can read. */
static void format_field(const struct setting *setting, const void *field, struct buf *out)
{
    int64_t number = setting->kind <= SETTING_ENUM ? setting_number(setting, field) : 0;
    switch (setting->kind) {
    case SETTING_BOOL:
        buf_add_text(out, number ? "true" : "false");
        break;
    case SETTING_INT:
        buf_add_int(out, number);
        break;
    case SETTING_SIZE:
        format_size(number, out);
        break;
    case SETTING_DURATION:
        buf_add_int(out, number % 1000 ? number : number / 1000);
        buf_add_text(out, number % 1000 ? "ms" : "s");
        break;
    case SETTING_ENUM:
        buf_add_text(out, setting->names[number]);
        break;
    case SETTING_STRING:
    case SETTING_PATH:
        if (*(const char *const *)field)
            node_format_text(*(const char *const *)field, out);
        else
            buf_add_text(out, "null");
        break;
    default:
        format_list(field, out);
    }
}

static bool adds_up(const struct setting *setting)
{
    return setting->kind == SETTING_LIST || setting->kind == SETTING_PATHS ||
           setting->kind == SETTING_CUSTOM;
}

/* The values of a setting that adds up, the built-in ones first. */
static struct node *gather(const struct setting *setting, const struct history *history,
                           struct arena *arena)
{
    struct node *all =
        setting_node(setting, arena, "built-in", 0, setting->initial ? setting->initial : "");
    for (size_t i = 0; i < history->count; i++)
        for (size_t j = 0; j < node_length(history->values[i]); j++)
            node_add(arena, all, (struct node *)node_at(history->values[i], j));
    return all;
}

bool policy_lists(const struct policy *policy, const char *key, const char *item)
{
    struct arena arena = { 0 };
    struct node *parsed = NULL;
    struct error err;
    ptrdiff_t row = row_find(key);
    bool found = false;
    if (row >= 0 && node_parse(&arena, key, item, strlen(item), &parsed, &err) == 0) {
        const struct node *all =
            gather(row_at((size_t)row).setting, &policy->state->rows[row], &arena);
        for (size_t i = 0; !found && i < all->count; i++)
            found = node_equals(node_get(all->items[i], "match") ?: all->items[i], parsed);
    }
    arena_clear(&arena);
    return found;
}

static void end_line(struct buf *out, size_t start, const char *origin, const struct node *lock)
{
    auto_buf struct buf note = { 0 };
    buf_add_text(&note, origin ? origin : "");
    if (lock) {
        buf_add_text(&note, origin ? ", locked by " : "locked by ");
        node_place(lock, &note);
    }
    if (note.len > 0) {
        size_t width = out->len - start;
        buf_printf(out, "%*s# ", width + 2 < COMMENT_COLUMN ? (int)(COMMENT_COLUMN - width) : 2,
                   "");
        escape_line(out, buf_text(&note));
    }
    buf_add_char(out, '\n');
}

static void show_items(const struct node *items, bool secret, struct buf *out)
{
    for (size_t i = 0; i < items->count; i++) {
        size_t start = out->len;
        buf_add_text(out, secret ? "  - " HIDDEN : "  - ");
        if (!secret)
            node_format(items->items[i], out);
        auto_buf struct buf place = { 0 };
        node_place(items->items[i], &place);
        end_line(out, start, buf_text(&place), NULL);
    }
}

void policy_show(const struct policy *policy, struct buf *out)
{
    struct arena arena = { 0 };
    for (size_t i = 0, count = row_count(); i < count; i++) {
        struct row row = row_at(i);
        const struct setting *setting = row.setting;
        const struct history *history = &policy->state->rows[i];
        const struct node *items = adds_up(setting) ? gather(setting, history, &arena) : NULL;
        size_t start = out->len;
        buf_printf(out, "%s:", setting->key);
        if (items && items->count > 0) {
            end_line(out, start, NULL, history->lock);
            show_items(items, setting->secret, out);
            continue;
        }
        buf_add_text(out, items ? " []" : setting->secret ? " " HIDDEN : " ");
        if (!items && !setting->secret)
            format_field(setting, field_of(policy, row), out);
        end_line(out, start, history->origin ? history->origin : "built-in", history->lock);
    }
    arena_clear(&arena);
}

static void json_field(struct buf *out, const struct setting *setting, const void *field,
                       const struct history *history, struct arena *arena)
{
    if (setting->secret)
        json_text(out, "value", HIDDEN);
    else if (setting->kind == SETTING_BOOL)
        json_bool(out, "value", setting_number(setting, field));
    else if (setting->kind == SETTING_INT || setting->kind == SETTING_SIZE)
        json_int(out, "value", setting_number(setting, field));
    else if (setting->kind == SETTING_DURATION)
        json_number(out, "value", (double)setting_number(setting, field) / 1000);
    else if (setting->kind == SETTING_ENUM)
        json_text(out, "value", setting->names[setting_number(setting, field)]);
    else if (setting->kind == SETTING_STRING || setting->kind == SETTING_PATH)
        json_text(out, "value", *(const char *const *)field);
    else if (setting->kind == SETTING_CUSTOM)
        node_format_json(gather(setting, history, arena), "value", false, out);
    else
        json_texts(out, "value", (char *const *)((const struct string_list *)field)->items);
}

void policy_show_json(const struct policy *policy, struct buf *out)
{
    struct arena arena = { 0 };
    json_open(out, NULL, '{');
    for (size_t i = 0, count = row_count(); i < count; i++) {
        struct row row = row_at(i);
        const struct history *history = &policy->state->rows[i];
        auto_buf struct buf lock = { 0 };
        if (history->lock)
            node_place(history->lock, &lock);
        json_open(out, row.setting->key, '{');
        json_field(out, row.setting, field_of(policy, row), history, &arena);
        json_text(out, "origin", history->origin ? history->origin : "built-in");
        json_text(out, "locked_by", lock.data);
        json_close(out, '}');
    }
    json_close(out, '}');
    arena_clear(&arena);
}

char *policy_export(const struct policy *policy)
{
    auto_buf struct buf out = { 0 };
    buf_printf(&out, "- version: %d\n", POLICY_FORMAT_VERSION);
    for (size_t i = 0, count = row_count(); i < count; i++) {
        struct row row = row_at(i);
        const struct setting *setting = row.setting;
        const struct history *history = &policy->state->rows[i];
        /* Built-in choices go too: inside `--audit-only`, a plain shadow-wrap still enforces. */
        bool choice = setting->kind == SETTING_BOOL || setting->kind == SETTING_ENUM;
        if (setting->tighten == TIGHTEN_NEVER || setting->secret || !(history->origin || choice))
            continue;
        bool custom = setting->kind == SETTING_CUSTOM;
        for (size_t j = 0; j < (custom ? history->count : 1); j++) {
            buf_printf(&out, "- %s: ", setting->key);
            if (custom)
                node_format(history->values[j], &out);
            else
                format_field(setting, field_of(policy, row), &out);
            buf_add_char(&out, '\n');
        }
    }
    return buf_take(&out);
}
