#include "monitor/decide/summary.h"

#include "audit/redact.h"
#include "base/file.h"
#include "base/formats/json.h"
#include "base/map.h"
#include "base/system/dirs.h"
#include "monitor/common/say.h"
#include "monitor/review/notice.h"
#include "monitor/review/reviews.h"

enum {
    REFUSALS_SHOWN = 4,
    HOSTS_SHOWN = 6,
    HOSTS_KEPT = 5000,
    HOSTS_VERSION = 1,
    HOSTS_FILE_MAX = 4 << 20
};

struct summary {
    const struct session_info *info;
    const struct reviews *reviews;
    struct map refusals; /* a line, and how often */
    size_t more_refusals;
    bool unanswered;
    struct map hosts;
};

static void note_refusal(struct summary *summary, const struct act *act, const struct risk *risk,
                         const struct verdict *verdict)
{
    auto_free char *quoted = notice_quote(act, risk);
    auto_free char *line =
        xasprintf("%s `%s`: %s", verdict->audit_only ? "would have stopped" : "refused", quoted,
                  risk->reason);
    summary->unanswered |= verdict->by == BY_TIMEOUT;
    if (summary->refusals.count < REFUSALS_SHOWN || map_find(&summary->refusals, MAP_TEXT(line)))
        ++*(size_t *)map_obtain(&summary->refusals, MAP_TEXT(line), sizeof(size_t));
    else
        summary->more_refusals++;
}

static void note_host(struct summary *summary, const struct act *act, const struct risk *risk)
{
    bool is_local = !act->proxied && address_is_loopback(&act->address);
    if (is_local || act->transport != TRANSPORT_TCP ||
        risk->category == CATEGORY_MODEL_API_ACCESS || summary->hosts.count == HOSTS_KEPT)
        return;
    char address[ADDRESS_TEXT_SIZE];
    auto_free char *host =
        redact_text(act->host ? act->host : address_text(&act->address, address));
    map_obtain(&summary->hosts, MAP_TEXT(host), 1);
}

static void on_judged(struct process *process, const struct act *act, const struct risk *risk,
                      const struct verdict *verdict, void *context)
{
    /* A refusal of the command itself is the last line on the screen already. */
    bool is_launch = act->kind == ACT_EXEC && act->by_agent && !verdict->audit_only;
    if (verdict->decision != DECISION_APPROVE && !is_launch && !risk->quiet)
        note_refusal(context, act, risk, verdict);
    if (act->kind == ACT_CONNECT && verdict_admits(verdict))
        note_host(context, act, risk);
}

struct summary *summary_open(const struct session_info *info, struct judge *judge,
                             const struct reviews *reviews)
{
    if (!info->on_terminal)
        return NULL;
    struct summary *summary = xmemdup(&(struct summary){ info, reviews }, sizeof(*summary));
    judge_add_listener(judge, (struct judge_listener){ .judged = on_judged, .context = summary });
    return summary;
}

static void say_refusals(const struct summary *summary)
{
    map_for_each(size_t, count, &summary->refusals) {
        if (*count > 1)
            session_say_at_end(summary->info, "%s (%zu times)", map_key(count), *count);
        else
            session_say_at_end(summary->info, "%s", map_key(count));
    }
    if (summary->more_refusals)
        session_say_at_end(summary->info, "and %zu more. To see them: shadow-wrap log",
                           summary->more_refusals);
    if (summary->unanswered && reviews_any_is_open(summary->reviews))
        session_say_at_end(summary->info,
                           "nobody answered a question. To answer it now: shadow-wrap approve");
}

/* Leaves in `hosts` those that no session has ended by naming, and adds them to the file of those,
 * hosts.json in the state directory. The oldest make room. */
static void keep_only_new(struct map *hosts)
{
    auto_free char *path = dirs_state("hosts.json");
    auto_buf struct buf text = { 0 };
    auto_json cJSON *file = NULL;
    if (file_read(AT_FDCWD, path, HOSTS_FILE_MAX, &text, NULL) == 0 &&
        json_parse(text.data, text.len, &file, NULL) == 0 &&
        json_get_int(file, "v", 0) != HOSTS_VERSION)
        return;

    auto_strv struct strv known = { 0 };
    const cJSON *item = NULL, *items = json_get(file, "hosts");
    json_for_each(item, items) {
        if (!cJSON_IsString(item))
            continue;
        strv_add(&known, item->valuestring);
        map_remove(hosts, map_find(hosts, MAP_TEXT(item->valuestring)));
    }
    if (!hosts->count)
        return;
    map_for_each(char, host, hosts)
        strv_add(&known, map_key(host));

    auto_buf struct buf out = { 0 };
    json_open(&out, NULL, '{');
    json_int(&out, "v", HOSTS_VERSION);
    json_texts(&out, "hosts",
               known.items + (known.count > HOSTS_KEPT ? known.count - HOSTS_KEPT : 0));
    json_close(&out, '}');
    /* If this fails, they are named again next time. */
    (void)file_replace(AT_FDCWD, path, out.data, out.len, 0600, NULL);
}

static void say_hosts(struct summary *summary)
{
    if (summary->hosts.count)
        keep_only_new(&summary->hosts);

    auto_buf struct buf names = { 0 };
    size_t count = 0;
    map_for_each(char, host, &summary->hosts)
        if (count++ < HOSTS_SHOWN)
            buf_printf(&names, "%s%s", names.len ? ", " : "", map_key(host));
    if (count > HOSTS_SHOWN)
        buf_printf(&names, " and %zu more. To see them: shadow-wrap log --hosts",
                   count - HOSTS_SHOWN);
    if (count)
        session_say_at_end(summary->info, "new host%s: %s", count > 1 ? "s" : "", buf_text(&names));
}

void summary_finish(struct summary *summary)
{
    if (!summary)
        return;
    say_refusals(summary);
    say_hosts(summary);
    map_free(&summary->refusals);
    map_free(&summary->hosts);
    free(summary);
}
