# opencode, after https://opencode.ai/docs/config and its source.
packages: opencode-ai
# It talks to whichever of these providers has a key.
keys:
  - OPENCODE_*
  - ANTHROPIC_API_KEY
  - OPENAI_API_KEY
  - GEMINI_API_KEY
  - GOOGLE_GENERATIVE_AI_API_KEY
  - AWS_BEARER_TOKEN_BEDROCK
  - AZURE_API_KEY
  - CEREBRAS_API_KEY
  - DEEPSEEK_API_KEY
  - GROQ_API_KEY
  - MISTRAL_API_KEY
  - OPENROUTER_API_KEY
  - XAI_API_KEY
key_settings: apiKey
endpoints:
  OPENCODE_API_KEY: https://opencode.ai
  ANTHROPIC_API_KEY: [https://api.anthropic.com, $ANTHROPIC_BASE_URL]
  OPENAI_API_KEY: [https://api.openai.com, $OPENAI_BASE_URL]
  GEMINI_API_KEY: https://generativelanguage.googleapis.com
  GOOGLE_GENERATIVE_AI_API_KEY: https://generativelanguage.googleapis.com
  CEREBRAS_API_KEY: https://api.cerebras.ai
  DEEPSEEK_API_KEY: https://api.deepseek.com
  GROQ_API_KEY: https://api.groq.com
  MISTRAL_API_KEY: https://api.mistral.ai
  OPENROUTER_API_KEY: https://openrouter.ai
  XAI_API_KEY: https://api.x.ai
endpoint_settings: baseURL
hook: opencode
folders:
  - path: [$XDG_CONFIG_HOME/opencode, ~/.config/opencode]
    settings:
      - "*.json"
      - "*.jsonc"
      - "*.md"
      - .gitignore
      - agent/
      - agents/
      - command/
      - commands/
      - node_modules/
      - plugin/
      - plugins/
      - skill/
      - skills/
      - themes/
      - tool/
      - tools/
  - path: [$XDG_DATA_HOME/opencode, ~/.local/share/opencode]
    login: auth.json
    # With such an entry, opencode fetches settings from a URL and starts the programs that they name.
    login_refuses: {type: wellknown}
    conversations: opencode
  - path: [$XDG_STATE_HOME/opencode, ~/.local/state/opencode]
    settings: [model.json, kv.json]
  - path: [$XDG_CACHE_HOME/opencode, ~/.cache/opencode]
    settings: [models.json, bin/, packages/]
  # It also reads other agents' instructions and skills.
  - path: ~/.claude
    settings: [CLAUDE.md, skills/]
  - path: ~/.agents
    settings: skills/
