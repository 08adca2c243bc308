# Nothing can be changed, created or removed.
extends: default
rules:
  - path: "sandbox/**"
    deny: [mutate-content, mutate-structure]
    final: true
    id: library/read-only/files
    reason: "this sandbox is read-only"
  # git status tries this lock and does without it, which should not read as a failure.
  - path: "sandbox/**/.git/**/index.lock"
    deny: [mutate-content, mutate-structure]
    final: true
    id: library/read-only/git-index
    reason: "this sandbox is read-only, so git cannot update its index"
    alternative: "git status and git diff are right without it; set GIT_OPTIONAL_LOCKS=0 and git status will not try"
