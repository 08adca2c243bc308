# Nothing can be changed, created or removed.
rules:
  - path: "**"
    deny: [change]
    final: true
    id: library/read-only/files
    reason: "this sandbox is read-only"
  # git status tries this lock and does without it, which should not read as a failure.
  - path: "**/.git/**/index.lock"
    deny: [change]
    final: true
    id: library/read-only/git-index
    reason: "this sandbox is read-only, so git cannot update its index"
    alternative: "git status and git diff are right without it; set GIT_OPTIONAL_LOCKS=0 and git status will not try"
