# The part of the default preset that applies where the root is a git repository.
# git runs what these files name, later and outside the sandbox.
rules:
  - path:
      - "sandbox/.git/{hooks,config,config.worktree}"
      - "sandbox/.git/commondir"   # would point git at another folder's hooks and config
      - "sandbox/.git/worktrees/*/config.worktree"
      - "sandbox/.git/modules/**/{hooks,config,config.worktree}"
    except: "sandbox/.git/modules/**/refs/{heads,remotes,tags}/**"   # a branch may be called hooks
    deny: [mutate-content, mutate-structure]
    final: true
    id: library/default/git-hooks-and-config
    reason: "git's hooks and config can run programs outside the sandbox, so they cannot be changed"
    alternative: "give a setting for one command with git -c KEY=VALUE, or have it changed outside the sandbox"
