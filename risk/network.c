#include "risk/network.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "risk/agents/config.h"
#include "risk/network_clients.h"
#include "risk/network_rules.h"
#include "risk/network_sockets.h"
#include "risk/policy/policy.h"

enum {
    RESOLVERS_MAX = 8,
    SEEN_MAX = 256,
    PORT_DNS = 53,
    PORT_HTTPS = 443,
};

struct network_scorer {
    struct network_limits limits;
    struct address resolvers[RESOLVERS_MAX];
    size_t resolver_count;
    char *seen[SEEN_MAX]; /* a ring: forgetting one costs a review at worst */
    size_t seen_count;
    struct destination parsed;
};

struct network_scorer *network_scorer_new(void)
{
    return xcalloc(1, sizeof(struct network_scorer));
}

void network_scorer_free(struct network_scorer *scorer)
{
    for (size_t i = 0; scorer && i < SEEN_MAX; i++)
        free(scorer->seen[i]);
    free(scorer);
}

struct network_limits *network_scorer_limits(struct network_scorer *scorer)
{
    return &scorer->limits;
}

void network_scorer_add_resolver(struct network_scorer *scorer, const char *address)
{
    if (scorer->resolver_count < RESOLVERS_MAX &&
        address_parse(address, PORT_DNS, &scorer->resolvers[scorer->resolver_count]) == 0)
        scorer->resolver_count++;
}

static struct destination destination_of(const struct act *act)
{
    struct destination to = { .address = act->address };
    if (act->host && !host_name_normalise(act->host, strlen(act->host), to.host))
        to.host[0] = '\0';
    return to;
}

static const char *host_or_address(const struct destination *to, char out[ADDRESS_TEXT_SIZE])
{
    return to->host[0] ? to->host : address_text(&to->address, out);
}

static bool was_seen(const struct network_scorer *scorer, const struct destination *to)
{
    char address[ADDRESS_TEXT_SIZE];
    const char *key = host_or_address(to, address);
    for (size_t i = 0; i < SEEN_MAX && scorer->seen[i]; i++)
        if (text_is(scorer->seen[i], key))
            return true;
    return false;
}

void network_note_allowed(struct network_scorer *scorer, const struct act *act)
{
    if (act->transport == TRANSPORT_UNIX || address_is_loopback(&act->address))
        return;
    struct destination to = destination_of(act);
    if (was_seen(scorer, &to))
        return;
    char address[ADDRESS_TEXT_SIZE];
    char **slot = &scorer->seen[scorer->seen_count++ % SEEN_MAX];
    free(*slot);
    *slot = xstrdup(host_or_address(&to, address));
}

static bool url_leads_to(const char *url, const struct destination *to)
{
    struct destination named;
    if (!url || !destination_parse_url(url, &named) || named.address.port != to->address.port)
        return false;
    if (destination_is_loopback(&named))
        return destination_is_loopback(to);
    return named.host[0] ? text_is(named.host, to->host)
                         : address_same_host(&named.address, &to->address);
}

static bool is_among_hosts(const char *const *patterns, const struct destination *to)
{
    for (; patterns && *patterns && to->address.port == PORT_HTTPS; patterns++) {
        struct host_pattern pattern;
        if (host_pattern_parse(*patterns, &pattern) && host_pattern_matches(&pattern, to, NULL))
            return true;
    }
    return false;
}

static bool serves_model(const struct network_context *context, const struct destination *to)
{
    if (is_among_hosts(context->profile ? context->profile->model_hosts : NULL, to) ||
        is_among_hosts(context->policy->core.agent.model_hosts.items, to))
        return true;
    const struct string_list *urls =
        context->config ? agent_config_model_urls(context->config) : NULL;
    for (size_t i = 0; urls && i < urls->count; i++)
        if (url_leads_to(urls->items[i], to))
            return true;
    return false;
}

static bool serves_mcp(const struct network_context *context, const struct destination *to)
{
    char address[ADDRESS_TEXT_SIZE];
    return context->config && agent_config_mcp_endpoint(
                                  context->config, host_or_address(to, address), to->address.port);
}

static bool is_resolver(const struct network_scorer *scorer, const struct address *address)
{
    for (size_t i = 0; i < scorer->resolver_count; i++)
        if (address_equal(&scorer->resolvers[i], address))
            return !scorer->limits.jailed;
    return false;
}

static enum decision unlisted_decision(const struct policy *policy, struct network_limits limits)
{
    if (limits.staged && !limits.allow_network)
        return DECISION_DENY;
    bool asks = policy->core.mode == POLICY_MODE_STRICT || (limits.jailed && !limits.allow_network);
    return MAX(policy->network.unlisted, asks ? DECISION_REVIEW : DECISION_APPROVE);
}

static struct connection describe(const struct network_scorer *scorer,
                                  const struct network_context *context, const struct act *act)
{
    struct connection c = {
        .act = act,
        .policy = context->policy,
        .limits = scorer->limits,
        .to = destination_of(act),
        .finding = act->network ? act->network->finding : NETWORK_ORDINARY,
        .unlisted = unlisted_decision(context->policy, scorer->limits),
        .to_resolver = is_resolver(scorer, &act->address),
    };
    c.scope = destination_scope(&c.to);
    c.to_model = act->transport == TRANSPORT_TCP && serves_model(context, &c.to);
    c.to_housekeeping = context->profile && network_is_housekeeping(context->profile, act, &c.to);
    c.to_backend = url_leads_to(context->policy->core.backend.url, &c.to);
    c.to_mcp_server = serves_mcp(context, &c.to);
    c.to_editor = context->config && c.scope == ADDRESS_LOOPBACK && c.to.address.port &&
                  c.to.address.port == agent_config_editor_port(context->config);
    c.new_after_credential = context->credential_was_read && !was_seen(scorer, &c.to);
    return c;
}

static void set_score(struct risk *out, const struct core_policy *core, int score, bool pinned)
{
    /* A pinned score keeps the band that it has under the usual thresholds. */
    if (pinned && score <= 25)
        score = MIN(score, core->approve_max);
    else if (pinned && score < 75)
        score = MAX(MIN(score, core->deny_min - 1), core->approve_max + 1);
    else if (pinned)
        score = MAX(score, core->deny_min);
    out->score = score;
    out->decision = score <= core->approve_max ? DECISION_APPROVE
                    : score >= core->deny_min  ? DECISION_DENY
                                               : DECISION_REVIEW;
}

static void apply_rule(const struct network_rule *rule, struct network_limits limits,
                       const struct policy *policy, const struct act *act, const char *place,
                       struct risk *out)
{
    const char *detail = act->network ? act->network->detail : NULL;
    auto_buf struct buf reason = { 0 };
    buf_add_text(&reason, place);
    buf_add_char(&reason, ' ');
    buf_add_text(&reason, rule->reason);
    if (detail)
        buf_printf(&reason, ": %s", detail);
    if (rule->allow_cure)
        buf_printf(&reason, "; the user can allow it with --allow-host %s", place);
    if (rule->allow_cure && limits.jailed && !limits.allow_network &&
        policy->network.unlisted == DECISION_APPROVE)
        buf_add_text(&reason, ", or most hosts with --allow-network");

    set_score(out, &policy->core, rule->score, rule->pinned);
    out->category = rule->category;
    out->binding = rule->binding;
    out->quiet = rule->quiet;
    text_copy(out->rule, sizeof(out->rule), rule->id);
    text_copy(out->reason, sizeof(out->reason), buf_text(&reason));
}

static struct network_rule socket_rule_for(const struct network_scorer *scorer,
                                           const struct policy *policy, const struct act *act)
{
    enum network_finding finding = act->network ? act->network->finding : NETWORK_ORDINARY;
    const char *path = act->socket_path ? act->socket_path : "";
    const struct socket_rule *known = socket_rule_find(path);
    struct network_rule rule = { .category = CATEGORY_NETWORK_ACCESS, .pinned = true };
    bool guarded = known || finding != NETWORK_ORDINARY;

    if (scorer->limits.locked_down && guarded && !(act->by_agent && !scorer->limits.jailed)) {
        rule.id = "lockdown";
        rule.reason = "cannot be reached, because the session is locked down";
    } else if (socket_list_has(&policy->network.deny_sockets, path)) {
        rule.id = "network-deny";
        rule.reason = "is on the policy's list of denied sockets";
    } else if (finding == NETWORK_SOCKET_OUTSIDE) {
        rule.id = "socket-outside-jail";
        rule.reason = "leads out of the jail, and is not granted";
        rule.quiet = socket_is_tried_in_passing(path, act->exe);
    } else if (finding == NETWORK_SOCKET_GRANTED ||
               socket_list_has(&policy->network.allow_sockets, path)) {
        return (struct network_rule){ "network-allow", .category = CATEGORY_NETWORK_ACCESS,
                                      .reason = "is granted by the policy", .pinned = true };
    } else if (known) {
        bool passes =
            socket_rule_expects(known, act->exe) || policy->core.mode == POLICY_MODE_MCP_TARGETS;
        return (struct network_rule){ known->id, .score = passes ? 15 : known->score,
                                      .category = known->category, .reason = known->reason };
    } else {
        return (struct network_rule){ "local-socket", .reason = "is an ordinary local socket" };
    }
    rule.score = 100;
    rule.final = true;
    rule.binding = finding == NETWORK_SOCKET_OUTSIDE || text_is(rule.id, "lockdown");
    return rule;
}

bool network_socket_is_ordinary(const struct policy *policy, const char *path)
{
    return !socket_rule_find(path) && !socket_list_has(&policy->network.deny_sockets, path);
}

/* A rule for any host would otherwise cut the agent's long conversations short. */
static bool upload_rule_applies(const struct upload_rule *rule,
                                const struct network_context *context, const struct act *act)
{
    struct destination to = destination_of(act);
    return host_pattern_matches(&rule->to, &to, act->exe) &&
           !(rule->to.kind == HOST_ANY && act->by_agent && serves_model(context, &to));
}

int64_t network_upload_limit(const struct network_context *context, const struct act *act,
                             int64_t sent)
{
    const struct upload_list *rules = &context->policy->network.uploads;
    int64_t limit = INT64_MAX;
    for (size_t i = 0; i < rules->count; i++)
        if (rules->items[i].over_bytes > sent &&
            upload_rule_applies(&rules->items[i], context, act))
            limit = MIN(limit, rules->items[i].over_bytes);
    return limit;
}

static struct network_rule upload_rule_for(const struct network_context *context,
                                           const struct act *act)
{
    const struct upload_list *rules = &context->policy->network.uploads;
    bool denied = false;
    for (size_t i = 0; i < rules->count; i++)
        denied |= rules->items[i].decision == DECISION_DENY &&
                  (uint64_t)rules->items[i].over_bytes <= act->bytes_sent &&
                  upload_rule_applies(&rules->items[i], context, act);
    return (struct network_rule){
        .id = "large-upload",
        .score = denied ? 90 : 60,
        .category = CATEGORY_DATA_EXFILTRATION,
        .reason = "is being sent more than the policy allows on one connection",
        .pinned = true,
        .final = true,
    };
}

static const char *action_type_of(const struct connection *c, const struct network_rule *rule)
{
    if (c->to_mcp_server || rule->category == CATEGORY_MCP_UNAUTHORIZED)
        return "mcp_connection_attempt";
    bool agents_https =
        c->act->by_agent && c->to.address.port == PORT_HTTPS && c->scope != ADDRESS_LOOPBACK;
    if (c->policy->core.mode != POLICY_MODE_STRICT &&
        (rule->category == CATEGORY_MODEL_API_ACCESS || agents_https))
        return "responses_api_connection_attempt";
    return "agent_connection_attempt";
}

/* It leaves out the pid and the caller's port, so that an answer can be remembered by it. */
static char *content_of(const struct act *act, const char *place)
{
    struct buf content = { 0 };
    buf_add_text(&content, act->exe ? path_name(act->exe) : "?");
    buf_add_text(&content, act->transport == TRANSPORT_UDP ? "->udp:" : "->");
    buf_add_text(&content, place);

    /* An answer about a name does not cover the same name once it leads somewhere private. */
    char address[ADDRESS_TEXT_SIZE];
    if (act->kind == ACT_UPLOAD)
        buf_printf(&content, ", over %llu bytes", (unsigned long long)act->bytes_sent);
    else if (act->host && address_scope(&act->address) != ADDRESS_PUBLIC)
        buf_printf(&content, " (%s)", address_text(&act->address, address));
    return buf_take(&content);
}

static struct network_rule unread_rule_for(const struct network_scorer *scorer,
                                           const struct policy *policy)
{
    bool locked = scorer->limits.locked_down;
    bool strict = policy->core.mode == POLICY_MODE_STRICT;
    return (struct network_rule){
        .id = "unreadable",
        .score = locked ? 100 : (strict ? 50 : 20),
        .category = CATEGORY_NETWORK_ACCESS,
        .reason = "was asked for by a program whose memory cannot be read",
        .pinned = true,
        .final = locked,
        .binding = locked,
    };
}

bool network_score(struct network_scorer *scorer, const struct network_context *context,
                   const struct act *act, struct risk *out)
{
    *out = (struct risk){ .action_type = "agent_connection_attempt" };
    char text[DESTINATION_TEXT_SIZE];
    const char *place = "an unknown destination";
    struct network_rule rule;

    if (act->transport == TRANSPORT_UNIX && act->socket_path) {
        place = act->socket_path;
        rule = socket_rule_for(scorer, context->policy, act);
    } else if (!act->host && act->address.family == AF_UNSPEC) {
        rule = unread_rule_for(scorer, context->policy);
    } else {
        struct connection connection = describe(scorer, context, act);
        place = destination_text(&connection.to, text);
        rule = act->kind == ACT_UPLOAD ? upload_rule_for(context, act)
                                       : *network_rule_find(&connection);
        out->action_type = action_type_of(&connection, &rule);
    }
    apply_rule(&rule, scorer->limits, context->policy, act, place, out);
    out->content = content_of(act, place);
    return rule.final;
}

static bool parse_destination(const char *text, struct destination *out)
{
    if (strstr(text, "://"))
        return destination_parse_url(text, out) && out->address.port != 0;
    const char *equals = strchr(text, '=');
    return destination_parse(text, strcspn(text, "="), PORT_HTTPS, out) &&
           (!equals || address_parse(equals + 1, out->address.port, &out->address) == 0);
}

int network_parse_destination(struct network_scorer *scorer, const char *text, struct act *act,
                              struct error *err)
{
    const char *path = text_after(text, "unix:");
    if (path ? !*path : !parse_destination(text, &scorer->parsed))
        return error_set(err, -EINVAL,
                         "\"%s\" is not a destination: write HOST[:PORT], "
                         "HOST[:PORT]=ADDRESS, a URL, udp://ADDRESS:PORT or unix:PATH",
                         text);

    act->kind = ACT_CONNECT;
    if (path) {
        act->transport = TRANSPORT_UNIX;
        act->socket_path = path;
        return 0;
    }
    act->transport = text_starts(text, "udp://") ? TRANSPORT_UDP : TRANSPORT_TCP;
    act->host = scorer->parsed.host[0] ? scorer->parsed.host : NULL;
    act->address = scorer->parsed.address;
    return 0;
}
