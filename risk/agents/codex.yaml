version: 1
name: Codex
programs: codex
packages: "@openai/codex"
images: ["*/codex-*-unknown-linux-musl", "*/codex-*-unknown-linux-gnu"]
native_programs: "{..,../node_modules/@*/*,../../*-linux-*}/{vendor/*/*/,bin/}codex{,-*-linux-*}"
own_sandbox: true

model_hosts: [api.openai.com, auth.openai.com, chatgpt.com, ab.chatgpt.com]
housekeeping_hosts: [api.github.com, raw.githubusercontent.com, "*.sentry.io", "registry.*"]
housekeeping_commands: git * https://github.com/openai/plugins.git*
base_url_vars: OPENAI_BASE_URL
sign_in_vars: [OPENAI_API_KEY, CODEX_API_KEY, CODEX_ACCESS_TOKEN, OPENAI_ORGANIZATION, OPENAI_PROJECT]

home_dir: ~/.codex
moved_by: {CODEX_HOME: ~/.codex}
state_paths: ~/.codex/
state_names:
  ["*.sqlite*", "*.jsonl", "*.log", "*.lock", "*locks", "*cache*", "*sessions", "*_id", "*_migration",
   "*.bak", auth.json, .credentials.json, version.json, internal_storage.json, log, sqlite, tmp, .tmp,
   shell_snapshots, memories, generated_images, worktrees, secrets, "tui-*"]
scratch_paths: [~/.codex/tmp, ~/.codex/.tmp, ~/.codex/shell_snapshots]
settings_paths:
  - ~/.codex/config.toml
  - ~/.codex/*.config.toml
  - ~/.codex/hooks.json
  - ~/.codex/AGENTS.md
  - ~/.codex/AGENTS.override.md
  - ~/.codex/agents/
  - ~/.codex/rules/
  - ~/.codex/skills/
  - ~/.codex/prompts/
  - ~/.codex/plugins/
  - ~/.codex/.env
  - ~/.agents/
  - .codex/
  - .agents/skills/
  - .agents/plugins/
saved_settings:
  ~/.codex/config.toml: projects.PROJECT.trust_level
sign_in_paths: [~/.codex/auth.json, ~/.codex/.credentials.json, ~/.codex/secrets/]
per_session_paths: [~/.codex/tmp/, ~/.codex/shell_snapshots/, ~/.codex/skills/.system/]
installed_paths: [~/.codex/packages, ~/.codex/bin]

config_files: [/etc/codex/config.toml, ~/.codex/config.toml, .codex/config.toml]
config_options:
  -c: toml
  --config: toml
  -p: ~/.codex/{}.config.toml
  --profile: ~/.codex/{}.config.toml
mcp_keys: mcp_servers
url_keys: [model_providers.*.base_url, openai_base_url, chatgpt_base_url]
sign_in_keys: [model_providers.*.env_key, model_providers.*.env_http_headers.*]

launch_flag: --no-daemon
launch_notice: added --no-daemon, so that Codex runs its commands where they are seen
elsewhere: [--remote, --cloud]
renamed_options:
  --dangerously-skip-possible-errors: --dangerously-bypass-approvals-and-sandbox
directory_options: --add-dir
batch_options: [exec, e, review, app-server, mcp-server]
setting_option: -c
ignored_url_vars: {OPENAI_BASE_URL: openai_base_url}

prelude_marks: [__CODEX_, __codex_snapshot, /shell_snapshots/]
hooks: codex
tools: {shell: Bash, patch: apply_patch, read: view_image, search: web_search, mcp: mcp__*}
