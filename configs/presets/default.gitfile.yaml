# The part of the default preset that applies where the root is a linked worktree
# or a submodule: its .git is a file that says where the hooks and config are.
rules:
  - path: "sandbox/.git"
    except: "sandbox/.git/{objects,refs}/**"   # what the other rules say of these holds for a worktree's git directory
    deny: [mutate-content, mutate-structure]
    final: true
    id: library/default/git-pointer
    reason: "this file tells git where its hooks and config are, so it cannot be changed"
