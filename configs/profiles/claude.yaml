# Claude Code, after https://code.claude.com/docs/en/claude-directory
packages: "@anthropic-ai/claude-code"
keys: [ANTHROPIC_*, CLAUDE_CODE_*]
keys_if:
  CLAUDE_CODE_USE_BEDROCK: AWS_*
  CLAUDE_CODE_USE_MANTLE: AWS_*
  CLAUDE_CODE_USE_ANTHROPIC_AWS: AWS_*
endpoints:
  ANTHROPIC_API_KEY: [https://api.anthropic.com, $ANTHROPIC_BASE_URL]
  ANTHROPIC_AUTH_TOKEN: [https://api.anthropic.com, $ANTHROPIC_BASE_URL]
  CLAUDE_CODE_OAUTH_TOKEN: [https://api.anthropic.com, $ANTHROPIC_BASE_URL]
hook: claude
folders:
  - path: [$CLAUDE_CONFIG_DIR, ~/.claude]
    # With the variable set, .claude.json lies in the folder, which other commands do not see.
    env: {CLAUDE_CONFIG_DIR: .}
    home_settings: .claude.json
    by_project: [projects, githubRepoPaths]
    login: .credentials.json
    settings:
      [settings.json, keybindings.json, "*.md", agents/, commands/, hooks/, output-styles/, plugins/, rules/, scripts/, skills/, themes/]
    conversations: claude
project:
  # Claude Code makes these for its own sandbox, and never removes them.
  placeholders:
    - "**/.claude{,/.cc-writes}"
    - "**/.git/**/.claude-sandbox-noreplace"
    - "**/.git/{,worktrees/*/,modules/**/}{NOTES_MERGE_WORKTREE,config.worktree,glab-cli}"
    - "**/.git/{,modules/**/}{branches,hooks,info,lfs,lfs/tmp,remotes,worktrees}"
    - "**/.git/{,modules/**/}objects/info{,/alternates,/commit-graphs}"
  # It examines the repository before each command that runs in its own sandbox. exe is its copy of ripgrep.
  # It names itself as a helper because it also reads the branch and the remotes on its worker threads.
  probes: ["**/.git/**", "**/.gitignore"]
  helpers: [git, exe, claude]
