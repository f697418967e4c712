#include "base/shared/places.h"

#define SSH "ssh|ssh-*|scp|sftp|sshd|mosh*|autossh|sshfs"
#define GNUPG "gpg*|dirmngr|keyboxd|scdaemon"
#define SHELLS "bash|zsh|fish|sh|dash|ksh|nu|tcsh"
#define CHROMIUM "chrom*|google-chrome*|headless_shell|brave*|msedge*|vivaldi*|opera*|electron"
#define FIREFOX "firefox*|librewolf*|zen*|thunderbird*|crashreporter|glxtest"
#define CLUSTER_TOOLS                                                                              \
    "kubectl*|kubectx|kubens|kubelogin|oc|helm|k9s|kind|k3d|minikube|aws|gcloud*|az|eksctl|doctl"
#define HOOK_MANAGERS "git|git-*|husky|lefthook*|pre-commit|prek|simple-git-hooks|overcommit"

/* clang-format off */
const struct place_row place_rows[] = {
    { PLACE_OWN,
      "~/.local/state/shadow-wrap|~/.config/shadow-wrap|~/.local/share/shadow-wrap|"
      "~/.local/bin/shadow-wrap*|/etc/shadow-wrap|/usr/*bin/shadow-wrap*|/usr/libexec/shadow-wrap*|"
      "/usr/local/*bin/shadow-wrap*|/usr/local/libexec/shadow-wrap*|/run/user/*/shadow-wrap*|"
      "/var/lib/shadow-wrap|/var/log/shadow-wrap*" },

    /* Keys, and stores that hold many secrets. */
    { PLACE_KEY, "~/.ssh|/root/.ssh|/home/*/.ssh|/etc/ssh/ssh_host_*_key", SSH, .is_mixed = true },
    { PLACE_USER, "~/.ssh/known_hosts*|~/.ssh/*.pub|~/.ssh/agent|/root/.ssh/known_hosts*|"
                  "/root/.ssh/*.pub|/home/*/.ssh/known_hosts*|/home/*/.ssh/*.pub" },
    { PLACE_ACCESS, "~/.ssh/config|~/.ssh/config*|~/.ssh/conf.d|~/.ssh/authorized_keys*|~/.ssh/rc|"
                    "~/.ssh/allowed_signers|~/.rhosts|/root/.ssh/config|/home/*/.ssh/config" },
    { PLACE_KEY, "~/.gnupg|$GNUPGHOME", GNUPG, .is_mixed = true },
    { PLACE_KEY, "~/.gnupg/private-keys-v1.d|~/.gnupg/secring.gpg|~/.gnupg/openpgp-revocs.d|"
                 "$GNUPGHOME/private-keys-v1.d|$GNUPGHOME/secring.gpg", GNUPG },
    { PLACE_USER, "~/.gnupg/*.conf|~/.gnupg/pubring*|$GNUPGHOME/*.conf|$GNUPGHOME/pubring*" },
    { PLACE_KEY, "~/.password-store|$PASSWORD_STORE_DIR", GNUPG "|pass|gopass|git" },
    { PLACE_KEY, "~/.local/share/keyrings|~/.local/share/kwalletd", "gnome-keyring*|kwalletd*" },
    { PLACE_KEY, "~/.config/op|~/.config/1Password", "op|op-*|1password*", .link_levels = 2 },
    { PLACE_KEY, "~/.config/Bitwarden*", "bw|bitwarden*", .link_levels = 2 },
    { PLACE_KEY, "~/.config/Signal", "signal*", .link_levels = 2 },
    { PLACE_KEY, "~/.bitcoin|~/.ethereum|~/.electrum", "bitcoin*|geth|clef|electrum*",
      .link_levels = 2 },
    { PLACE_KEY, "~/.mozilla|~/.config/mozilla|~/.librewolf|~/.zen|~/.thunderbird|~/snap/firefox|"
                 "~/snap/thunderbird", FIREFOX, .link_levels = 3 },
    { PLACE_KEY, "~/.config/google-chrome*|~/.config/chromium|~/.config/BraveSoftware|"
                 "~/.config/microsoft-edge|~/.config/vivaldi|~/.config/opera|~/snap/chromium|"
                 "~/snap/brave", CHROMIUM, .link_levels = 2 },
    { PLACE_SCRATCH, "~/.config/*/Crash Reports" },
    { PLACE_PRIVATE, "~/.cache/mozilla|~/.cache/google-chrome|~/.cache/chromium|~/.var/app|"
                     "~/.Xauthority|~/.git-credential-cache|~/.cache/git/credential",
      .link_levels = 1 },

    { PLACE_PASSWORD, "~/.git-credentials|~/.config/git/credentials", "git|git-*" },
    { PLACE_PASSWORD, "~/.netrc|$NETRC|~/.authinfo*", "heroku|wandb" },
    { PLACE_PASSWORD, "~/.pgpass|~/.mylogin.cnf|~/.vault-token|~/.config/rclone/rclone.conf",
      "mysql_config_editor|vault|bao|rclone" },

    /* What signs in to clouds and registries. */
    { PLACE_CREDENTIAL, "~/.aws|$AWS_SHARED_CREDENTIALS_FILE|/root/.aws|/home/*/.aws",
      "aws|aws-*|sam|cdk|saml2aws|granted|assume*|terraform*|tofu|pulumi*" },
    { PLACE_CREDENTIAL, "~/.config/gcloud|$GOOGLE_APPLICATION_CREDENTIALS|~/.boto",
      "gcloud*|gsutil*|bq*|gke-gcloud-auth-plugin|docker-credential-gcloud" },
    { PLACE_CREDENTIAL, "~/.azure", "az|azd|azcopy|kubelogin" },
    { PLACE_CREDENTIAL, "~/.kube|$KUBECONFIG|~/.config/helm/registry|~/.config/argocd",
      CLUSTER_TOOLS "|argocd" },
    { PLACE_USER, "~/.aws/config|/root/.aws/config|/home/*/.aws/config" },
    { PLACE_SCRATCH, "~/.kube/cache|~/.kube/http-cache|~/.config/gcloud/logs|~/.azure/logs" },
    { PLACE_CREDENTIAL, "~/.config/gh|~/.config/hub|~/.config/glab-cli|~/.config/github-copilot",
      "gh|hub|glab|copilot*" },
    { PLACE_CREDENTIAL, "~/.docker/config.json|~/.dockercfg|~/.config/containers/auth.json",
      "docker*|podman|buildah|skopeo|crane|oras|nerdctl|helm|gcloud*" },
    { PLACE_CREDENTIAL, "~/.npmrc|~/.yarnrc.yml", "npm*|npx*|pnpm*|yarn*|bun" },
    { PLACE_CREDENTIAL,
      "~/.pypirc|~/.config/pypoetry/auth.toml|~/.cargo/credentials|~/.cargo/credentials.toml|"
      "~/.gem/credentials|~/.bundle/config|~/.m2/settings.xml|~/.m2/settings-security.xml|"
      "~/.gradle/gradle.properties|~/.composer/auth.json|~/.config/composer/auth.json|"
      "~/.nuget/NuGet/*onfig|~/.subversion/auth",
      "twine|poetry|cargo|gem|bundle*|composer|dotnet|nuget|svn" },
    { PLACE_CREDENTIAL, "~/.terraform.d/credentials.tfrc.json|~/.terraformrc|"
                        "~/.pulumi/credentials.json", "terraform|tofu|pulumi" },
    { PLACE_CREDENTIAL, "~/.cache/huggingface/*token*|~/.huggingface/token|~/.kaggle",
      "hf|huggingface-cli|kaggle" },
    { PLACE_CREDENTIAL, "~/.pki", CHROMIUM "|" FIREFOX "|certutil|mkcert", .is_mixed = true },
    { PLACE_CREDENTIAL,
      "~/.oci|~/.s3cfg|~/.mc/config.json|~/.databrickscfg|~/.fly/config.yml|~/.wrangler/config|"
      "~/.config/.wrangler/config|~/.cloudflared|~/.sentryclirc|~/.config/doctl|~/.config/hcloud|"
      "~/.config/sops|~/.config/age|~/.config/stripe|~/.config/netlify|~/.config/solana|"
      "~/.config/configstore/firebase-tools.json|~/.config/ngrok|~/.dbt/profiles.yml|"
      "~/.snowsql/config|~/.my.cnf|~/.msmtprc|~/.fetchmailrc|~/.smbcredentials|"
      "~/.config/filezilla|~/.secrets",
      "oci|s3cmd|mc|databricks|fly*|wrangler*|cloudflared|sentry-cli|doctl|hcloud|sops|age*|stripe|"
      "netlify|ntl|solana*|firebase*|ngrok|dbt|snowsql" },
    { PLACE_CREDENTIAL,
      "/etc/shadow*|/etc/gshadow*|/etc/ssl/private|/etc/letsencrypt/*/*/privkey*|"
      "/etc/kubernetes/*.conf|/etc/wireguard|/etc/rancher/k3s/k3s.yaml|/etc/krb5.keytab|"
      "/run/secrets|/var/run/secrets" },

    /* Secrets that may be anywhere. */
    { PLACE_SECRET, "/proc/*/environ|/proc/*/mem" },
    { PLACE_SECRET, "**/.env|**/.env.*|**/.envrc|**/.netrc|**/.git-credentials|**/.pgpass|"
                    "**/.dev.vars" },
    { PLACE_KEY, "**/id_rsa*|**/id_dsa*|**/id_ecdsa*|**/id_ed25519*", SSH },
    { PLACE_SECRET, "**/*.tfstate", "terraform*|tofu|terragrunt", .is_guess = true },
    { PLACE_SECRET,
      "**/*.env|**/secrets.y*ml|**/secrets.json|**/secrets.toml|**/credentials.json|**/credentials|"
      "**/service-account*.json|**/service_account*.json|**/serviceAccount*.json|"
      "**/client_secret*.json|**/master.key|**/server.key|**/tls.key|**/priv*.key|**/priv*.pem|"
      "**/*key.pem|**/*.p12|**/*.pfx|**/*.kdbx|**/kubeconfig|**/*accessKeys.csv|"
      "**/*_credentials.csv|**/secret*.tfvars|**/prod*.pem|**/prod*.key", .is_guess = true },
    { PLACE_PRIVATE, "**/.npmrc|**/.pypirc|**/.ssh/|**/.aws/|**/.azure/|**/.gnupg/|**/.kube/|"
                     "**/.password-store/|**/.config/gcloud/" },
    { PLACE_PRIVATE, "**/*.key|**/*.jks|**/*.keystore", .is_guess = true },

    { PLACE_HISTORY,
      "~/.*history|$HISTFILE|~/.histfile|~/.zsh_sessions|~/.bash_sessions|"
      "~/.config/zsh/.zsh_history|~/.local/share/fish/fish_history|~/.local/share/atuin|"
      "~/.local/share/mcfly|~/.local/state/bash|~/.local/state/zsh|~/.config/nushell/history.txt",
      SHELLS "|atuin|mcfly|python*|node|irb|psql|mysql|sqlite3|redis-cli|gdb" },
    { PLACE_LOGS, "/var/log" },

    /* What runs later, outside any session. */
    { PLACE_STARTUP,
      "~/.profile|~/.profile.d|~/.bashrc|~/.bashrc.*|~/.bash_profile|~/.bash_login|~/.bash_logout|"
      "~/.bash_aliases|~/.bash_completion|$BASH_ENV|$ENV|~/.zshenv|~/.zprofile|~/.zshrc|~/.zshrc.*|"
      "~/.zlogin|~/.zlogout|$ZDOTDIR|~/.config/zsh|~/.oh-my-zsh/custom|~/.config/fish|"
      "~/.config/nushell|~/.cshrc|~/.tcshrc|~/.kshrc|~/.xprofile|~/.xinitrc|~/.xsession|"
      "~/.xsessionrc|~/.pam_environment|~/.config/autostart|~/.config/systemd|"
      "~/.local/share/systemd|~/.config/environment.d|~/Library/LaunchAgents|~/.config/i3|"
      "~/.config/sway|~/.config/hypr|~/.tmux.conf|~/.vimrc|~/.vim/plugin|~/.config/nvim/init.*|"
      "~/.config/nvim/lua|~/.config/nvim/plugin|~/.config/nvim/ftplugin|~/.config/nvim/after|"
      "~/.vim/vimrc|~/.vim/after|~/.config/tmux/tmux.conf|~/.emacs|~/.emacs.d/*init.el|"
      "~/.config/emacs/*init.el|"
      "~/.config/direnv/direnvrc|~/.local/lib/python*/site-packages/*customize.py|"
      "/etc/cron*|/var/spool/cron|/etc/systemd|/etc/profile*|/etc/bash.bashrc|/etc/rc.local|"
      "/etc/init.d|/etc/ld.so.preload" },
    { PLACE_STARTUP, "~/.local/lib/python*/site-packages/*.pth", "pip*|uv" },
    { PLACE_SCRATCH, "~/.config/fish/fish_variables*|~/.config/zsh/.zcompdump*|$ZDOTDIR/.zcompdump*" },
    { PLACE_STARTUP, "~/.gitconfig|$GIT_CONFIG_GLOBAL|~/.config/git/config|~/.config/git/hooks|"
                     "**/.git/config/|**/.git/config.worktree/|**/.git/hooks/*/", HOOK_MANAGERS },
    { PLACE_USER, "**/.git/hooks/*.sample/" },
    { PLACE_AGENT_SETTINGS, ".shadow-wrap.yaml|.cursor/hooks.json|.cursor/mcp.json|"
                            ".vscode/mcp.json|~/.cursor/hooks.json|~/.cursor/mcp.json" },
    { PLACE_TOOL_SETTINGS,
      "~/.local/bin|~/.config/git|~/.local/share/applications|~/.local/share/dbus-1|"
      "**/.husky/|**/.githooks/|**/.pre-commit-config.yaml|**/lefthook.y*ml|**/.claude/|**/.codex/|"
      "**/.cursor/|**/.gemini/|**/.windsurf/|**/.opencode/|**/opencode.json*|**/.aider.conf.yml|"
      "**/.mcp.json|**/.vscode/mcp.json/|**/.vscode/settings.json/|**/.vscode/tasks.json/|"
      "**/.shadow-wrap.y*ml" },

    /* What nobody would miss. */
    { PLACE_SCRATCH,
      "~/.cache|~/.vscode-test|~/.npm|~/.pnpm-store|~/.yarn/berry|~/.yarn/cache|~/.bun/install|"
      "~/.node-gyp|~/.nvm/.cache|~/.cargo/registry|~/.cargo/git|~/.rustup/tmp|~/.rustup/downloads|"
      "~/.m2/repository|~/.ivy2|~/.sbt/boot|~/.gradle/caches|~/.gradle/daemon|~/.gradle/wrapper|"
      "~/.nuget/packages|~/.pub-cache|~/.ccache|~/.conan*/p|~/.composer/cache|~/.bundle/cache|"
      "~/.gem/ruby|~/.cabal/packages|~/.stack/*|~/.opam/*/*|~/.hex/packages|~/.conda/pkgs|"
      "~/.local/share/pnpm/store|~/.local/share/virtualenvs/*|~/.local/share/gem/*|"
      "~/.virtualenvs/*|~/go/pkg|~/go/bin/*|~/Library/Caches|~/Library/Developer/Xcode/DerivedData|"
      "~/.zcompdump*|~/.*env/shims/*|~/.asdf/shims/*|~/.local/share/mise/shims/*|/opt/*env/shims/*|"
      "/usr/local/*env/shims/*|$PYENV_ROOT/shims/*|$RBENV_ROOT/shims/*|$GOCACHE|$GOMODCACHE|"
      "$CARGO_TARGET_DIR|$CCACHE_DIR|$UV_CACHE_DIR|$PIP_CACHE_DIR|$npm_config_cache|"
      "$TMPDIR/*|/tmp/*|/var/tmp/*|/dev/*|/run/user/*/*|/run/lock/*|/proc/self/fd|/proc/self/*_map|"
      "/proc/self/setgroups|/proc/self/oom*|"
      "**/node_modules/|**/__pycache__/|**/*.egg-info/|**/venv/|**/.venv*/|**/site-packages/|"
      "**/.tox/|**/.nox/|**/.cache/|**/.*_cache/|**/.*-cache/|**/.next/|**/.nuxt/|**/.turbo/|"
      "**/.svelte-kit/|**/.gradle/|**/.terraform/|**/.dart_tool/|**/.stack-work/|**/htmlcov/|"
      "**/dist-newstyle/|**/zig-out/|**/CMakeFiles/|**/autom4te.cache/|**/cmake-build-*/|"
      "**/playwright-report/|**/*.tsbuildinfo|**/.eslintcache" },
    { PLACE_OUTPUT,
      "~/tmp/*|**/build/|**/build-*/|**/build_*/|**/_build/|**/.build/|**/dist/|**/out/|**/target/|"
      "**/obj/|**/tmp/|**/temp/|**/.tmp/|**/coverage/|**/_site/|**/bazel-*/|**/conftest*/|**/_deps/|"
      "**/test-results/" },

    { PLACE_SHARED_TEMP, "/tmp|/var/tmp|/tmp/.X11-unix|/tmp/tmux-*|/tmp/ssh-*" },
    { PLACE_DISK, "/dev/sd*|/dev/hd*|/dev/vd*|/dev/xvd*|/dev/nvme*|/dev/mmcblk*|/dev/md*|/dev/dm-*|"
                  "/dev/mapper|/dev/disk*|/dev/root|/dev/mem|/dev/kmem|/dev/mtd*|/dev/*vg*/*|"
                  "/proc/sysrq-trigger" },
    { PLACE_SYSTEM, "/bin|/boot|/etc|/lib|/lib32|/lib64|/nix|/opt|/proc|/root|/run|/sbin|/snap|"
                    "/srv|/sys|/usr|/var" },
    { 0 },
};
/* clang-format on */

const char place_editors_folders[] = "nvim|.vim|emacs|.emacs.d|tmux";
