#include "monitor/sandbox/jail_needs.h"

#include <errno.h>
#include <unistd.h>

#include "base/path.h"
#include "base/system/dirs.h"
#include "base/text.h"
#include "enforce/jail/layout/grants.h"
#include "monitor/sandbox/agent_files.h"

unsigned jail_grants_of(const struct policy *policy)
{
    return (policy->jail.grants.ssh_agent ? JAIL_GRANT_SSH_AGENT : 0) |
           (policy->jail.grants.cloud ? JAIL_GRANT_CLOUD : 0) |
           (policy->jail.grants.keyring ? JAIL_GRANT_KEYRING : 0) |
           (policy->jail.grants.docker ? JAIL_GRANT_DOCKER : 0) |
           (policy->jail.grants.gpg_agent ? JAIL_GRANT_GPG_AGENT : 0) |
           (policy->jail.grants.git_credentials ? JAIL_GRANT_GIT_CREDENTIALS : 0);
}

unsigned jail_allowances_of(const struct session_info *info, const char *program)
{
    const struct jail_policy *jail = &info->policy->jail;
    bool has_sandbox = info->profile->own_sandbox ||
                       (program && TEXT_IN(path_name(program), "bwrap", "shadow-wrap"));
    bool sandboxes = jail->sandboxes == JAIL_SANDBOXES_ON ||
                     (jail->sandboxes == JAIL_SANDBOXES_AUTO && has_sandbox);
    return (sandboxes ? JAIL_ALLOW_SANDBOXES : 0) | (jail->debuggers ? JAIL_ALLOW_DEBUGGERS : 0);
}

static void add_log(const struct session_info *info, struct jail_needs *needs)
{
    const char *path = audit_log_path(info->log);
    auto_free char *state = dirs_state(NULL);
    if (path_below(path, state) || path_below(path, "/dev"))
        return;

    strv_add(&needs->always_hidden, path);
    for (int64_t i = 1; i <= info->policy->core.log.generations; i++)
        strv_push(&needs->always_hidden, xasprintf("%s.%d", path, (int)i));
}

static void add_ourselves(const struct session_info *info, const struct session_request *request,
                          struct jail_needs *needs)
{
    const struct policy_sources *sources = &request->policy;

    /* A session inside this one needs a state directory, and gets an empty one. A stage there
     * could never be applied, so their place is taken. */
    auto_free char *state = dirs_state(NULL);
    strv_add(&needs->always_hidden, state);
    if (!path_below(state, needs->project)) {
        strv_add(&needs->scratch, state);
        strv_push(&needs->blocked, dirs_state("stages"));
    }
    add_log(info, needs);

    strv_push(&needs->always_read_only, dirs_config(NULL));
    dirs_list_linked_config(&needs->always_read_only);
    strv_push(&needs->always_read_only, path_join(needs->directory, POLICY_PROJECT_FILE));
    if (sources->policy_file)
        strv_push(&needs->always_read_only, path_join(needs->directory, sources->policy_file));
    if (sources->env_file)
        strv_push(&needs->always_hidden, path_join(needs->directory, sources->env_file));
}

static void hide_route_keys(const struct session_info *info, struct jail_needs *needs)
{
    const struct route_list *routes = &info->policy->network.routes;
    for (size_t i = 0; i < routes->count; i++)
        for (size_t h = 0; h < routes->items[i].header_count; h++)
            if (routes->items[i].headers[h].from_file)
                strv_add(&needs->always_hidden, routes->items[i].headers[h].from_file);
}

static void add_list(struct strv *list, const struct string_list *items)
{
    strv_add_all(list, (char *const *)items->items);
}

void jail_needs_gather(const struct session_info *info, const struct session_request *request,
                       struct jail_needs *needs)
{
    const struct jail_policy *jail = &info->policy->jail;

    needs->grants = jail_grants_of(info->policy);
    needs->empty_home = jail->home == JAIL_HOME_EMPTY;
    add_ourselves(info, request, needs);
    hide_route_keys(info, needs);
    add_list(&needs->readable, &jail->read);
    add_list(&needs->writable, &jail->write);
    add_list(&needs->sockets, &jail->sockets);
    add_list(&needs->always_hidden, &jail->hide);
    add_list(&needs->always_read_only, &jail->protect);
    agent_files_gather(info, request, needs);
}

int jail_check_flags(const struct session_info *info, const struct session_request *request,
                     struct error *err)
{
    for (size_t i = 0; i < request->policy.flag_count; i++) {
        const struct policy_flag *flag = &request->policy.flags[i];
        if (!TEXT_IN(flag->key, "jail.read", "jail.write", "jail.sockets"))
            continue;
        if (!info->policy->jail.enabled && !info->policy->stage.enabled)
            return error_plain(err, -EINVAL, "%s needs --jail or --stage", flag->flag);

        /* A server may start later, and a directory to write in is made. */
        bool may_be_missing = text_is(flag->key, "jail.sockets") || strpbrk(flag->value, "~*?[,") ||
                              (text_is(flag->key, "jail.write") && jail_would_make(flag->value));
        if (!may_be_missing && access(flag->value, F_OK) < 0)
            return error_set(err, -errno, "%s %s", flag->flag, flag->value);
    }
    return 0;
}
