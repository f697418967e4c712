#include "cli/policy/suggest_lists.h"

#include "base/text.h"
#include "risk/policy/policy.h"
#include "risk/yaml/node.h"

/* In the order in which they are written. */
static const struct list {
    const char *setting;
    const char *section, *heading; /* each is written once, before the first value below it */
    const char *line;              /* for a switch, in place of the values */
} known[] = {
    { "network.allow", "network",
      "  # To be asked about every other host too, add \"default: review\" here.\n  allow:\n" },
    { "network.allow_sockets", "network", "  allow_sockets:\n" },
    { "jail.read", "jail", "  read:\n" },
    { "jail.write", "jail", "  write:\n" },
    { "jail.sockets", "jail", "  sockets:\n" },
    { "jail.sandboxes", "jail", "", "  sandboxes: on\n" },
    { "jail.grants.gpg_agent", "jail", "  grants:\n", "    gpg_agent: true\n" },
    { "jail.grants.git_credentials", "jail", "  grants:\n", "    git_credentials: true\n" },
};

void suggested_lists_add(struct suggested_lists *lists, const char *setting, const char *value,
                         enum standing standing)
{
    const struct list *list = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(known); i++)
        list = text_is(known[i].setting, setting) ? &known[i] : list;
    if (!list)
        return;

    auto_buf struct buf yaml = { 0 };
    node_format_text(list->line ? "on" : value, &yaml);
    array_for_each(entry, lists) {
        if (entry->setting == list->setting && text_is(entry->value, buf_text(&yaml))) {
            entry->standing |= standing;
            return;
        }
    }
    lists->full |= lists->count == SUGGESTIONS_MAX;
    if (!lists->full)
        array_add(lists, (struct suggested_entry){ list->setting, buf_take(&yaml), standing });
}

static int compare_values(const void *one, const void *other)
{
    return strcmp(((const struct suggested_entry *)one)->value,
                  ((const struct suggested_entry *)other)->value);
}

static void write_entry(const struct list *list, const struct list *before, const char *value,
                        struct buf *out)
{
    if (!before || !text_is(before->section, list->section))
        buf_printf(out, "\n%s:\n", list->section);
    if (!before || !text_is(before->heading, list->heading))
        buf_add_text(out, list->heading);
    if (list->line)
        buf_add_text(out, list->line);
    else
        buf_printf(out, "    - %s\n", value);
}

void suggested_lists_write(struct suggested_lists *lists, const struct policy *policy,
                           struct buf *out, struct strv *waiting)
{
    const struct list *before = NULL;
    array_sort(lists, compare_values);
    for (const struct list *list = known; list < known + ARRAY_SIZE(known); list++) {
        array_for_each(entry, lists) {
            if (entry->setting != list->setting || entry->standing & STANDING_DENIED ||
                (!list->line && policy_lists(policy, list->setting, entry->value)))
                continue;
            if (entry->standing == STANDING_WAITING) {
                strv_push(waiting, xasprintf("%s: %s", list->setting, entry->value));
                continue;
            }
            write_entry(list, before, entry->value, out);
            before = list;
        }
    }
}

void suggested_lists_free(struct suggested_lists *lists)
{
    array_for_each(entry, lists)
        free(entry->value);
    array_free(lists);
}
