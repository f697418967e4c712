version: 1
name: Gemini CLI
programs: gemini
packages: "@google/gemini-cli"
# No images: its script starts a second copy of itself, so no link is known to be the last.

model_hosts:
  - generativelanguage.googleapis.com
  - cloudcode-pa.googleapis.com
  - aiplatform.googleapis.com
  - oauth2.googleapis.com
  - accounts.google.com
housekeeping_hosts: [play.googleapis.com, www.googleapis.com, "registry.*"]
# It looks there for the registry to ask about updates, and needs no token for that.
housekeeping_reads: .npmrc
base_url_vars: [GOOGLE_GEMINI_BASE_URL, GOOGLE_VERTEX_BASE_URL]
sign_in_vars: [GEMINI_API_KEY, GOOGLE_API_KEY, GOOGLE_APPLICATION_CREDENTIALS, GEMINI_CLI_IDE_*]
provider_urls:
  GOOGLE_CLOUD_LOCATION: https://${GOOGLE_CLOUD_LOCATION}-aiplatform.googleapis.com
editor_port_var: GEMINI_CLI_IDE_SERVER_PORT

home_dir: ~/.gemini
moved_by: {GEMINI_CLI_HOME: "~"}
state_paths: ~/.gemini/
state_names:
  ["*.lock", "*.tmp", "*.bak", "*cache*", "*_id", "*-tokens.json", oauth_creds.json, gemini-credentials.json,
   google_accounts.json, projects.json, state.json, history, tmp]
scratch_paths: ~/.gemini/tmp
settings_paths:
  - ~/.gemini/settings.json
  - ~/.gemini/trustedFolders.json
  - ~/.gemini/trusted_hooks.json
  - ~/.gemini/GEMINI.md
  - ~/.gemini/.env
  - ~/.gemini/agents/
  - ~/.gemini/skills/
  - ~/.gemini/extensions/
  - ~/.gemini/commands/
  - ~/.gemini/policies/
  - .gemini/
saved_settings:
  ~/.gemini/settings.json: security.auth.selectedType
  ~/.gemini/trustedFolders.json: PROJECT
sign_in_paths:
  - ~/.gemini/oauth_creds.json
  - ~/.gemini/gemini-credentials.json
  - ~/.gemini/mcp-oauth-tokens.json
  - ~/.gemini/a2a-oauth-tokens.json
private_paths: ~/.gemini/.env
installed_paths: ~/.gemini/tmp/bin/

config_files: [/etc/gemini-cli/settings.json, ~/.gemini/settings.json, .gemini/settings.json]
mcp_keys: mcpServers

elsewhere: [--sandbox, -s]
directory_options: --include-directories
batch_options: [-p, --prompt, --acp, --experimental-acp]

command_wrapper: |-
  shopt -u promptvars nullglob extglob nocaseglob dotglob; _bgpids_file={file}
  (
    trap 'jobs -p > "$_bgpids_file"' EXIT
  {command}
  )
  __code=$?
  exit $__code
hooks: gemini
tools:
  shell: run_shell_command
  read: read_file
  write: [write_file, replace]
  fetch: web_fetch
  search: google_web_search
  mcp: mcp_*
