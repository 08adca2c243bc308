# Codex, after https://developers.openai.com/codex/environment-variables and its source.
packages: "@openai/codex"
keys: [OPENAI_*, CODEX_API_KEY, CODEX_ACCESS_TOKEN]
key_settings: env_key
hook: codex
folders:
  - path: [$CODEX_HOME, ~/.codex]
    # The host's value may name a folder that is out of sight.
    env: {CODEX_SQLITE_HOME: sandboxfs-sqlite}
    login: auth.json
    settings: ["*.toml", hooks.json, .env, "*.md", agents/, plugins/, prompts/, rules/, skills/, themes/]
    conversations: codex
  - path: ~/.agents
    settings: [skills/, plugins/]
project:
  locked: [.codex]
  # Before each command, its sandbox's launcher checks whether these are empty.
  probes: ["**/{.git,.codex,.agents,.aws}"]
  helpers: codex-linux-sandbox
