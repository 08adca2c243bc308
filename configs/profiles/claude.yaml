# Claude Code, after https://code.claude.com/docs/en/claude-directory
variable: CLAUDE_CONFIG_DIR
folder: .claude
# .claude.json mixes MCP servers with state that is saved at every start, through a
# lock and a temporary beside it. With the variable set, all three lie in the folder.
env: {CLAUDE_CONFIG_DIR: .}
seeds: [.claude.json]
shared: [.credentials.json, history.jsonl, projects/, plans/]
settings: [settings.json, CLAUDE.md, agents/, commands/, hooks/, plugins/, rules/, skills/]
project:
  - .mcp.json
  - .claude/settings.json
  - .claude/settings.local.json
  - .claude/agents
  - .claude/commands
  - .claude/hooks
  - .claude/skills
