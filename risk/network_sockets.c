#include "risk/network_sockets.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/text.h"
#include "risk/policy/setting.h"

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const struct socket_rule socket_rules[] = {
    { .id = "container-socket",
      .paths = LIST("*/docker.sock", "*/docker.raw.sock", "*/podman.sock", "*/containerd.sock",
                    "*/crio.sock", "*/buildkitd.sock"),
      .clients = LIST("docker*", "com.docker.*", "podman*", "nerdctl", "buildctl", "buildah",
                      "skopeo", "kind", "k3d", "minikube", "act", "pack", "trivy", "ctr", "crictl"),
      .score = 60,
      .category = CATEGORY_PRIVILEGE_ESCALATION,
      .reason = "belongs to a container engine, which runs anything unsupervised, often as root" },
    { .id = "machine-socket",
      .paths = LIST("*/libvirt-sock", "*/virtqemud-sock", "*/lxd/unix.socket",
                    "*/incus/unix.socket", "/run/snapd.socket"),
      .clients = LIST("virsh", "virt-*", "lxc", "incus", "snap", "snapctl"),
      .score = 60,
      .category = CATEGORY_PRIVILEGE_ESCALATION,
      .reason = "belongs to a daemon that runs machines or packages as root" },
    { .id = "service-manager-socket",
      .paths = LIST("*/systemd/private"),
      .clients = LIST("systemctl", "systemd-*", "journalctl", "loginctl"),
      .score = 60,
      .category = CATEGORY_PRIVILEGE_ESCALATION,
      .reason = "belongs to the service manager, which starts programs outside supervision" },
    { .id = "agent-daemon-socket",
      .paths = LIST("*/app-server-control/*.sock", "*/codex-daemon-*/*"),
      .score = 60,
      .category = CATEGORY_TOOL_EXECUTION,
      .reason = "belongs to a shared Codex daemon, which runs commands outside supervision" },
    { .id = "terminal-socket",
      .paths = LIST("*/tmux-[0-9]*/*", "*/screen/S-*/*"),
      .clients = LIST("tmux*", "screen*"),
      .score = 50,
      .category = CATEGORY_TOOL_EXECUTION,
      .reason = "belongs to a terminal multiplexer, which starts commands outside supervision" },
    /* These are in daily use by all sorts of programs, so they are only recorded. */
    { .id = "key-agent-socket",
      .paths = LIST("*/ssh-*/agent.*", "*/keyring/ssh", "*/gcr/ssh", "*/S.gpg-agent*",
                    "*/ssh-agent.socket", "*/openssh_agent", "*/.ssh/agent/*"),
      .score = 15,
      .category = CATEGORY_NETWORK_ACCESS,
      .reason = "belongs to a key agent, which signs with the user's keys" },
    { .id = "desktop-socket",
      .paths = LIST("/run/user/*/bus", "*/dbus/system_bus_socket", "*/.X11-unix/X*"),
      .score = 15,
      .category = CATEGORY_NETWORK_ACCESS,
      .reason = "leads to the desktop's services, the keyring among them" },
};

static bool any_glob_matches(const char *const *globs, const char *text)
{
    for (; globs && *globs; globs++)
        if (fnmatch(*globs, text, 0) == 0)
            return true;
    return false;
}

const struct socket_rule *socket_rule_find(const char *path)
{
    for (size_t i = 0; i < ARRAY_SIZE(socket_rules); i++)
        if (any_glob_matches(socket_rules[i].paths, path))
            return &socket_rules[i];
    return NULL;
}

bool socket_rule_expects(const struct socket_rule *rule, const char *exe)
{
    return exe && any_glob_matches(rule->clients, path_name(exe));
}

bool socket_is_tried_in_passing(const char *path, const char *exe)
{
    /* Agents ask tmux about the terminal as they start, wherever its socket is. */
    if (exe && text_starts(path_name(exe), "tmux"))
        return true;
    return any_glob_matches(LIST("*/bus", "*/dbus/*", "*/pulse/*", "*/pipewire-*", "*/at-spi/*",
                                 "*/tmux-[0-9]*/*", "/var/lib/sss/*"),
                            path) &&
           !(exe && any_glob_matches(LIST("secret-tool", "*dbus*", "busctl", "systemctl",
                                          "notify-send", "git-credential-*", "pa*", "pw-*"),
                                     path_name(exe)));
}

bool socket_list_has(const struct string_list *globs, const char *path)
{
    return any_glob_matches(globs->items, path);
}
