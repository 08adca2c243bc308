# Codex, after https://developers.openai.com/codex/environment-variables and its source.
packages: "@openai/codex"
keys: [OPENAI_*, CODEX_API_KEY, CODEX_ACCESS_TOKEN]
key_settings: env_key
endpoints:
  OPENAI_API_KEY: [https://api.openai.com, $OPENAI_BASE_URL]
  CODEX_API_KEY: [https://api.openai.com, $OPENAI_BASE_URL]
endpoint_settings: [base_url, openai_base_url]
hook: codex
folders:
  - path: [$CODEX_HOME, ~/.codex]
    # The host's value may name a folder that is out of sight. The import of conversations updates the index in this one.
    env: {CODEX_SQLITE_HOME: .}
    login: auth.json
    # .env comes first, since the others can refer to its variables.
    settings: [.env, "*.toml", hooks.json, "*.md", agents/, plugins/, prompts/, rules/, skills/, themes/]
    conversations: codex
  - path: ~/.agents
    settings: [skills/, plugins/]
project:
  probes:
    # Before each command, its sandbox's launcher checks whether these are empty.
    - "**/{.git,.codex,.agents,.aws}"
    # Before each turn, it asks git about the repository.
    - "**/.git/**"
  helpers: [codex-linux-sandbox, git]
