version: 1
name: opencode
programs: opencode
packages: opencode-ai
images: ["*/bin/.opencode", "*/bin/opencode.exe"]
hangs_on_kill: true

model_hosts:
  [api.openai.com, api.anthropic.com, generativelanguage.googleapis.com, openrouter.ai, api.deepseek.com,
   api.groq.com, api.mistral.ai, api.x.ai, api.githubcopilot.com, opencode.ai, models.opencode.ai, models.dev]
housekeeping_hosts: [api.github.com, "registry.*"]
base_url_vars: [OPENAI_BASE_URL, ANTHROPIC_BASE_URL]
sign_in_vars:
  [OPENAI_API_KEY, ANTHROPIC_API_KEY, GEMINI_API_KEY, GOOGLE_GENERATIVE_AI_API_KEY, OPENROUTER_API_KEY,
   DEEPSEEK_API_KEY, GROQ_API_KEY, MISTRAL_API_KEY, XAI_API_KEY, AZURE_API_KEY, OPENCODE_API_KEY,
   OPENCODE_CONFIG_CONTENT]

moved_by:
  XDG_CONFIG_HOME: ~/.config
  XDG_DATA_HOME: ~/.local/share
  XDG_STATE_HOME: ~/.local/state
state_paths: [~/.local/share/opencode/, ~/.local/state/opencode/]
settings_paths: [~/.config/opencode/, ~/.opencode/, opencode.json, opencode.jsonc, .opencode/]
sign_in_paths: [~/.local/share/opencode/auth.json, ~/.local/share/opencode/mcp-auth.json]
private_paths: ~/.local/share/opencode/opencode.db*
installed_paths: [~/.local/share/opencode/bin, ~/.config/opencode/]
# It stops if it can neither find nor write these.
needed_files:
  ~/.config/opencode/.gitignore: &ignored "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore"
  ~/.opencode/.gitignore: *ignored
  .opencode/.gitignore: *ignored

config_files:
  - ~/.config/opencode/config.json
  - ~/.config/opencode/opencode.json
  - ~/.config/opencode/opencode.jsonc
  - opencode.json
  - opencode.jsonc
  - .opencode/opencode.json
  - .opencode/opencode.jsonc
config_options: {$OPENCODE_CONFIG: json, $OPENCODE_CONFIG_CONTENT: json}
mcp_keys: mcp
url_keys: provider.*.options.baseURL
sign_in_keys: [provider.*.options, provider.*.env.*]

elsewhere: [--attach, attach]
batch_options: [run, serve, acp]

hooks: opencode
tools:
  shell: bash
  read: read
  write: [write, edit, multiedit]
  patch: [apply_patch, patch]
  fetch: webfetch
  search: [websearch, codesearch]
  other: plan_*
  # SERVER_TOOL
  mcp: "*_*"
