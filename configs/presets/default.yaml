# Everything is allowed but credential files, and changes to what the host runs unasked are held.
guards:
  forbidden_path: {}
rules:
  # These names are held in every git directory, whatever it is called.
  - path:
      - "**/.git/{hooks,config,config.worktree,commondir}"
      - "**/.git/{remotes,branches,objects/info/alternates,objects/info/http-alternates}"
      - "**/.git/{rebase-merge/git-rebase-todo,rebase-merge/strategy,rebase-apply/apply-opt,sequencer/opts}"
      - "**/.git/{index,sharedindex.*,MERGE_RR}"
    hold: true
    id: library/default/git-hooks-and-config
    reason: "git on the host would obey it, and can be made to run programs"

  # Gemini CLI takes commands to run from the variables in .env. A folder of that name is a virtual environment.
  - path: "**/{.claude,.env}"
    except:
      - "**/.claude/worktrees"
      - "**/.claude/{.cc-writes,scheduled_tasks.lock,CLAUDE.md,CLAUDE.local.md,AGENTS.md,plans,agent-memory,agent-memory-local}"
      - "**/.env/*"
    hold: true
    id: library/default/agent-folder
    reason: &agent "an agent on the host would obey it, and can be made to run programs"
  # The scripts that these files name are held too.
  - path:
      - "**/{.mcp.json,.agents,.codex,.gemini,.opencode,.opencode.json,opencode.json,opencode.jsonc,tui.json,tui.jsonc}"
      - "**/.claude/{settings.json,settings.local.json,launch.json,scheduled_tasks.json,loop.md}"
      - "**/.claude/{agents,commands,hooks,output-styles,rules,skills,workflows}"
      - "**/{.amazonq,.clinerules/hooks,.continue,.cursor,.factory,.kiro,.qwen,.roo,.windsurf}"
      - "**/{.aider.conf.yml,.crush.json,crush.json,.github/copilot,.github/hooks,.github/mcp.json,.vscode/mcp.json}"
    except: "**/{.cursor/rules,.kiro/specs,.kiro/steering,.opencode/plans}"
    hold: true
    id: library/default/agent-settings
    reason: *agent

  - path:
      - "**/{.vscode,.idea,.run/*.xml,.fleet,.zed,.helix,.theia,*.code-workspace,*.sublime-project}"
      - "**/{.nvim.lua,.nvimrc,.exrc,.lazy.lua,.dir-locals.el,.dir-locals-2.el}"
      - "**/{.devcontainer,.devcontainer.json}"
    hold: true
    id: library/default/editor-settings
    reason: "an editor on the host would obey it, and can be made to run programs"

  - path:
      - "**/{.husky,.huskyrc,.huskyrc.*,.pre-commit-config.yaml,.pre-commit-config.yml,prek.toml,.lefthook,.lefthook-local}"
      - "**/{,.,.config/}lefthook{,-local}.{yml,yaml,toml,json,jsonc}"
      - "**/{.envrc,.direnv,.tool-versions,.rtx.toml,.miserc.toml}"
      - "**/{,.,.config/}mise{.toml,.*.toml,/config.toml,/config.*.toml,/conf.d}"
    hold: true
    id: library/default/hooks-and-environments
    reason: "a hook manager or a shell on the host would run it"
