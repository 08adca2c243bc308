# Codex, after https://developers.openai.com/codex/environment-variables and its source.
variable: CODEX_HOME
folder: .codex
# A database that was copied into the layer must never meet the host's write-ahead log.
env: {CODEX_SQLITE_HOME: sandboxfs-sqlite}
shared: [auth.json, history.jsonl, sessions/]
# skills/ is left to the layer, since Codex unpacks its own there.
settings: [config.toml, hooks.json, .env, AGENTS.md, rules/]
project: [.codex]
