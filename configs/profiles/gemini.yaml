# Gemini CLI, after packages/core/src/config/storage.ts in its source.
variable: GEMINI_CLI_HOME
beneath: .gemini
folder: .gemini
# The chats in tmp/ are left to the layer, since tmp/bin holds programs that Gemini runs.
shared: [oauth_creds.json, google_accounts.json]
settings: [settings.json, trustedFolders.json, .env, commands/, extensions/, policies/, skills/]
project: [.gemini]
