# Gemini CLI, after packages/core/src/config/storage.ts in its source.
packages: "@google/gemini-cli"
keys: [GEMINI_*, GOOGLE_API_KEY, GOOGLE_CLOUD_ACCESS_TOKEN]
endpoints:
  GEMINI_API_KEY: [https://generativelanguage.googleapis.com, $GOOGLE_GEMINI_BASE_URL]
  GOOGLE_API_KEY:
    [https://generativelanguage.googleapis.com, https://aiplatform.googleapis.com, $GOOGLE_GEMINI_BASE_URL, $GOOGLE_VERTEX_BASE_URL]
hook: gemini
folders:
  - path: [$GEMINI_CLI_HOME/.gemini, ~/.gemini]
    login: [oauth_creds.json, google_accounts.json, gemini-credentials.json]
    settings:
      - .env # first, since settings.json can refer to its variables
      - settings.json
      - trustedFolders.json
      - trusted_hooks.json
      - keybindings.json
      - state.json
      - installation_id
      - "*.md"
      - agents/
      - commands/
      - extensions/
      - policies/
      - skills/
    conversations: gemini
  - path: [$GEMINI_CLI_HOME/.agents, ~/.agents]
    settings: skills/
project:
  probes: "**/.env"
