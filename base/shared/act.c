#include "base/shared/act.h"

#include "base/escape.h"
#include "base/strv.h"

static char **copy_list(char *const *items)
{
    struct strv copy = { 0 };
    strv_add_all(&copy, items);
    return items ? strv_items(&copy) : NULL;
}

static void free_list(char *const *items)
{
    for (size_t i = 0; items && items[i]; i++)
        free(items[i]);
    free((void *)items);
}

struct act *act_copy(const struct act *act)
{
    struct act *copy = xmalloc(sizeof(*copy));
    *copy = *act;
    copy->exe = xstrdup_or_null(act->exe);
    copy->argv = copy_list(act->argv);
    copy->cwd = xstrdup_or_null(act->cwd);
    copy->ancestry = copy_list(act->ancestry);
    copy->parent_argv = copy_list(act->parent_argv);
    copy->first_argv = copy_list(act->first_argv);
    copy->socket_path = xstrdup_or_null(act->socket_path);
    copy->host = xstrdup_or_null(act->host);
    copy->route = xstrdup_or_null(act->route);
    copy->tool = xstrdup_or_null(act->tool);
    copy->payload = xstrdup_or_null(act->payload);
    copy->path = xstrdup_or_null(act->path);
    copy->to = xstrdup_or_null(act->to);
    return copy;
}

void act_free(struct act *act)
{
    if (!act)
        return;
    const char *owned[] = { act->exe,  act->cwd,     act->socket_path, act->host, act->route,
                            act->tool, act->payload, act->path,        act->to };
    for (size_t i = 0; i < ARRAY_SIZE(owned); i++)
        free((void *)owned[i]);
    free_list(act->argv);
    free_list(act->ancestry);
    free_list(act->parent_argv);
    free_list(act->first_argv);
    free(act);
}

static void describe_destination(const struct act *act, struct buf *out)
{
    char text[ADDRESS_TEXT_SIZE];
    if (act->local.family != AF_UNSPEC)
        buf_printf(out, "%s->", address_text_with_port(&act->local, text));
    if (act->socket_path)
        buf_add_text(out, act->socket_path);
    else if (act->host)
        buf_printf(out, "%s:%u", act->host, act->address.port);
    else if (act->address.family != AF_UNSPEC)
        buf_add_text(out, address_text_with_port(&act->address, text));
    else
        buf_add_text(out, "(an unreadable destination)");
}

static void describe_file(const struct act *act, struct buf *out)
{
    if (!act->path) {
        buf_add_text(out, "(an unreadable file call)");
        return;
    }
    buf_printf(out, "%s ", file_access_name(act->access));
    escape_shell_word(out, act->path);
    if (act->to) {
        buf_add_text(out, " to ");
        escape_shell_word(out, act->to);
    }
}

void act_describe(const struct act *act, struct buf *out)
{
    if (act->kind == ACT_MCP_CALL)
        buf_printf(out, "%s %s", act->tool ? act->tool : "", act->payload ? act->payload : "");
    else if (act->kind == ACT_FILE)
        describe_file(act, out);
    else if (act->kind != ACT_EXEC)
        describe_destination(act, out);
    else if (act->argv && act->argv[0])
        escape_shell_words(out, act->argv);
    else
        buf_add_text(out, act->exe ? act->exe : "(an unreadable command)");
}

void risk_clear(struct risk *risk)
{
    free(take_ptr(&risk->content));
}

void risk_describe(const struct risk *risk, const struct act *act, struct buf *out)
{
    if (risk->content)
        buf_add_text(out, risk->content);
    else
        act_describe(act, out);
}

const char *act_kind_name(enum act_kind kind)
{
    static const char *const names[] = { "exec", "connect", "mcp_call", "upload", "file" };
    return names[kind];
}

const char *act_source_name(enum act_source source)
{
    static const char *const names[] = { "gate", "relay", "bpf", "netlink", "proc", "hook" };
    return names[source];
}

const char *file_access_name(enum file_access access)
{
    static const char *const names[] = { "read",   "write", "create", "delete",
                                         "rename", "link",  "chmod" };
    return names[access];
}

const char *transport_name(enum transport transport)
{
    static const char *const names[] = { "tcp", "udp", "unix" };
    return names[transport];
}

const char *decision_name(enum decision decision)
{
    static const char *const names[] = { "approve", "review", "deny" };
    return names[decision];
}

const char *decided_by_name(enum decided_by by)
{
    static const char *const names[] = { "rule",    "local",   "backend",     "remembered",
                                         "timeout", "failure", "agent_prompt" };
    return names[by];
}

const char *category_name(enum category category)
{
    static const char *const names[CATEGORY_COUNT] = {
        [CATEGORY_SAFE] = "safe",
        [CATEGORY_CREDENTIAL_LEAK] = "credential_leak",
        [CATEGORY_DESTRUCTIVE_OPERATION] = "destructive_operation",
        [CATEGORY_DATA_EXFILTRATION] = "data_exfiltration",
        [CATEGORY_PRIVILEGE_ESCALATION] = "privilege_escalation",
        [CATEGORY_NETWORK_ACCESS] = "network_access",
        [CATEGORY_MODEL_API_ACCESS] = "model_api_access",
        [CATEGORY_MCP_UNAUTHORIZED] = "mcp_unauthorized",
        [CATEGORY_FILE_SYSTEM_WRITE] = "file_system_write",
        [CATEGORY_DEPENDENCY_INJECTION] = "dependency_injection",
        [CATEGORY_TOOL_EXECUTION] = "tool_execution",
        [CATEGORY_BROWSER_AUTOMATION] = "browser_automation",
    };
    return names[category];
}

const char *risk_level_name(int score)
{
    return score <= 25 ? "low" : score <= 60 ? "medium" : score <= 85 ? "high" : "critical";
}
