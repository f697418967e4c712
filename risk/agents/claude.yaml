version: 1
name: Claude Code
programs: claude
packages: "@anthropic-ai/claude-code"
images: ["*/bin/claude.exe", "*/claude/versions/*", "*/claude-code/cli.js"]
own_sandbox: true

model_hosts:
  [api.anthropic.com, console.anthropic.com, statsig.anthropic.com, claude.ai, platform.claude.com]
housekeeping_hosts:
  [downloads.claude.ai, storage.googleapis.com, raw.githubusercontent.com, "*.datadoghq.com", "*.sentry.io"]
housekeeping_commands:
  ["npm view @anthropic-ai/claude-code*", "ssh -T * git@github.com", "git *anthropics/claude-plugins-official*"]
base_url_vars:
  [ANTHROPIC_BASE_URL, ANTHROPIC_BEDROCK_BASE_URL, ANTHROPIC_VERTEX_BASE_URL, ANTHROPIC_FOUNDRY_BASE_URL]
sign_in_vars:
  [ANTHROPIC_*, CLAUDE_CODE_*, AWS_BEARER_TOKEN_BEDROCK, MAX_THINKING_TOKENS, MAX_MCP_OUTPUT_TOKENS]
provider_urls:
  CLAUDE_CODE_USE_BEDROCK:
    - https://bedrock-runtime.${AWS_REGION:-us-east-1}.amazonaws.com
    - https://bedrock.${AWS_REGION:-us-east-1}.amazonaws.com
    - https://bedrock-runtime.${AWS_DEFAULT_REGION}.amazonaws.com
    - https://bedrock.${AWS_DEFAULT_REGION}.amazonaws.com
  CLAUDE_CODE_USE_VERTEX:
    - https://${CLOUD_ML_REGION:-us-east5}-aiplatform.googleapis.com
    - https://aiplatform.googleapis.com
    - https://oauth2.googleapis.com
  CLAUDE_CODE_USE_FOUNDRY: https://${ANTHROPIC_FOUNDRY_RESOURCE}.services.ai.azure.com
editor_port_var: CLAUDE_CODE_SSE_PORT

home_dir: ~/.claude
moved_by: {CLAUDE_CONFIG_DIR: ~/.claude, XDG_STATE_HOME: ~/.local/state, XDG_CACHE_HOME: ~/.cache}
state_paths: [~/.claude/, ~/.local/state/claude/, ~/.cache/claude-cli-nodejs/]
state_names:
  ["*.jsonl", "*.log", "*.lock", "*cache*", "*-history", "*-guard", "*-data", "*-reports", "*-memory",
   ".last-*", .credentials.json, .claude.json*, backups, debug, downloads, dump-prompts, feedback*, jobs,
   locks, logs, plans, projects, session*, shares, shell-snapshots, startup-perf, state, statsig, tasks,
   teams, telemetry, tmp, todos, traces, uploads]
scratch_paths:
  [~/.claude/shell-snapshots, ~/.claude/plugins/*/*, ~/.cache/claude-cli-nodejs,
   ~/.claude.json.lock, ~/.claude.json.tmp.*]
settings_paths:
  - ~/.claude.json
  - ~/.claude/settings.json
  - ~/.claude/settings.local.json
  - ~/.claude/CLAUDE.md
  - ~/.claude/hooks/
  - ~/.claude/commands/
  - ~/.claude/agents/
  - ~/.claude/skills/
  - ~/.claude/rules/
  - ~/.claude/output-styles/
  - ~/.claude/plugins/
  - ~/.claude/local/
  - .claude/settings.json
  - .claude/settings.local.json
  - .claude/hooks/
  - .mcp.json
saved_settings:
  ~/.claude.json:
    [oauthAccount, userID, primaryApiKey, customApiKeyResponses, hasCompletedOnboarding,
     lastOnboardingVersion, projects.PROJECT.hasTrustDialogAccepted]
sign_in_paths: ~/.claude/.credentials.json
# It keeps an API key among its settings, and copies of those.
private_paths: [~/.claude.json, ~/.claude/backups]
per_session_paths:
  - ~/.claude/shell-snapshots/
  - ~/.claude/session-env/
  - ~/.claude/backups/
  # It runs no hook of ours until it has made this.
  - ~/.claude/plugins/data/shadow-wrap-inline/
update_paths: [~/.local/share/claude/, ~/.local/bin/claude]
installed_paths: ~/.claude/plugins/

config_files:
  - /etc/claude-code/managed-mcp.json
  - /etc/claude-code/managed-settings.json
  - ~/.claude.json
  - ~/.claude/settings.json
  - .mcp.json
config_options: {--mcp-config...: json, --settings: json}
mcp_keys: [mcpServers, projects.PROJECT.mcpServers]
environment_keys: env

elsewhere: [--remote, --cloud, --environment, --desktop]
directory_options: --add-dir...
batch_options: [-p, --print]

prelude_marks: [/shell-snapshots/, __cc_lib_, "&& pwd -P >|"]
hooks: claude
tools:
  shell: [Bash, Monitor]
  read: Read
  write: [Write, Edit, MultiEdit, NotebookEdit]
  fetch: WebFetch
  search: WebSearch
  mcp: mcp__*
project_hook_files:
  [.claude/settings*.json, .claude/agents/*.md, .claude/commands/*.md, .claude/skills/*/SKILL.md]
