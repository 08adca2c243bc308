version: "2"

run:
  tests: true
  allow-serial-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk # characters that make source read differently from how it runs
    - depguard # the import rules below
    - durationcheck # a duration multiplied by a duration
    - forbidigo # who may write to the tree, or read it for a caller
    - gocheckcompilerdirectives # a misspelt //go: line, which is silently ignored
    - lll
    - makezero # append to a slice that was made with a length
    - nilnesserr # returning an error that is known to be nil
    - reassign # assigning to another package's error variable
    - wastedassign
  settings:
    lll:
      line-length: 160
    # Each rule lists all of this module's packages that its files may import. docs/architecture.md describes them.
    depguard:
      rules:
        base:
          list-mode: lax
          files: ["**/internal/base/**", "!$test"]
          deny: [{pkg: github.com/sandboxfs/sandboxfs, desc: "helpers know nothing of a session"}]
          allow:
            - github.com/sandboxfs/sandboxfs/groups
            - github.com/sandboxfs/sandboxfs/index
            - github.com/sandboxfs/sandboxfs/internal/base
        fusefs:
          list-mode: lax
          files: ["**/fusefs/*.go", "!$test"]
          deny: [{pkg: github.com/sandboxfs/sandboxfs, desc: "the protocol knows neither the policy nor the tree"}]
          allow:
            - github.com/sandboxfs/sandboxfs/internal/base
            - github.com/sandboxfs/sandboxfs/internal/replay
            - github.com/sandboxfs/sandboxfs/internal/vfs
        tree:
          list-mode: lax
          files: ["**/internal/tree/*.go", "**/internal/vfs/*.go", "!$test"]
          deny: [{pkg: github.com/sandboxfs/sandboxfs, desc: "the tree knows nothing of the policy"}]
          allow:
            - github.com/sandboxfs/sandboxfs/internal/base
            - github.com/sandboxfs/sandboxfs/internal/vfs
        policy:
          list-mode: lax
          files: ["**/policy/*.go", "**/index/*.go", "**/groups/*.go", "!$test"]
          deny: [{pkg: github.com/sandboxfs/sandboxfs, desc: "the rules know nothing of a session"}]
          allow:
            - github.com/sandboxfs/sandboxfs/configs
            - github.com/sandboxfs/sandboxfs/groups
            - github.com/sandboxfs/sandboxfs/index
            - github.com/sandboxfs/sandboxfs/internal/base
        guard:
          list-mode: lax
          files: ["**/internal/guard/**", "!$test"]
          deny: [{pkg: github.com/sandboxfs/sandboxfs, desc: "a guard sees only its event"}]
          allow:
            - github.com/sandboxfs/sandboxfs/groups
            - github.com/sandboxfs/sandboxfs/index
            - github.com/sandboxfs/sandboxfs/internal/base
            - github.com/sandboxfs/sandboxfs/internal/guard
            - github.com/sandboxfs/sandboxfs/internal/hook/shellparse
            - github.com/sandboxfs/sandboxfs/policy
        authz:
          list-mode: lax
          files: ["**/internal/authz/*.go", "!$test"]
          deny: [{pkg: github.com/sandboxfs/sandboxfs, desc: "a decision neither asks, logs nor writes"}]
          allow:
            - github.com/sandboxfs/sandboxfs/groups
            - github.com/sandboxfs/sandboxfs/internal/audit$
            - github.com/sandboxfs/sandboxfs/internal/base
            - github.com/sandboxfs/sandboxfs/internal/guard$
            - github.com/sandboxfs/sandboxfs/internal/staging/tempname
            - github.com/sandboxfs/sandboxfs/internal/tree
            - github.com/sandboxfs/sandboxfs/internal/vfs
            - github.com/sandboxfs/sandboxfs/policy
        history:
          list-mode: lax
          files: ["**/internal/history/*.go", "!$test"]
          deny: [{pkg: github.com/sandboxfs/sandboxfs, desc: "history does not depend on the guards"}]
          allow:
            - github.com/sandboxfs/sandboxfs/index
            - github.com/sandboxfs/sandboxfs/internal/base
            - github.com/sandboxfs/sandboxfs/internal/history
            - github.com/sandboxfs/sandboxfs/internal/sessionstore$
            - github.com/sandboxfs/sandboxfs/internal/tree
            - github.com/sandboxfs/sandboxfs/internal/vfs
            - github.com/sandboxfs/sandboxfs/policy
        enforce:
          list-mode: lax
          files: ["**/internal/enforce/**", "**/internal/staging/**", "!$test"]
          deny: [{pkg: github.com/sandboxfs/sandboxfs, desc: "the enforcer does not depend on its callers"}]
          allow:
            - github.com/sandboxfs/sandboxfs/groups
            - github.com/sandboxfs/sandboxfs/internal/audit$
            - github.com/sandboxfs/sandboxfs/internal/authz
            - github.com/sandboxfs/sandboxfs/internal/base
            - github.com/sandboxfs/sandboxfs/internal/enforce
            - github.com/sandboxfs/sandboxfs/internal/guard$
            - github.com/sandboxfs/sandboxfs/internal/history$
            - github.com/sandboxfs/sandboxfs/internal/history/generated
            - github.com/sandboxfs/sandboxfs/internal/history/patch
            - github.com/sandboxfs/sandboxfs/internal/history/timeline
            - github.com/sandboxfs/sandboxfs/internal/staging
            - github.com/sandboxfs/sandboxfs/internal/tree
            - github.com/sandboxfs/sandboxfs/internal/vfs
            - github.com/sandboxfs/sandboxfs/policy
        fsops:
          list-mode: lax
          files: ["**/internal/fsops/*.go", "!$test"]
          deny: [{pkg: github.com/sandboxfs/sandboxfs, desc: "history, the guards and approvals are reached through the enforcer"}]
          allow:
            - github.com/sandboxfs/sandboxfs/groups
            - github.com/sandboxfs/sandboxfs/internal/audit$
            - github.com/sandboxfs/sandboxfs/internal/authz
            - github.com/sandboxfs/sandboxfs/internal/enforce$
            - github.com/sandboxfs/sandboxfs/internal/tree
            - github.com/sandboxfs/sandboxfs/internal/vfs
        inspect:
          list-mode: lax
          files: ["**/internal/inspect/*.go", "!$test"]
          deny: [{pkg: github.com/sandboxfs/sandboxfs, desc: "a question changes nothing"}]
          allow:
            - github.com/sandboxfs/sandboxfs/groups
            - github.com/sandboxfs/sandboxfs/index
            - github.com/sandboxfs/sandboxfs/internal/audit$
            - github.com/sandboxfs/sandboxfs/internal/authz
            - github.com/sandboxfs/sandboxfs/internal/base
            - github.com/sandboxfs/sandboxfs/internal/guard$
            - github.com/sandboxfs/sandboxfs/internal/vfs
            - github.com/sandboxfs/sandboxfs/policy
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^tree\.NewWriter$
          msg: only the enforcer and undo may write to the tree
        - pattern: ^tree\.(File\.(ReadAt|OpenToRead|OpenAsOwner|Descriptor|GetXattr)|Tree\.(ReadDir|OpenReader|OpenContent|Path))$
          msg: content and listings come from the enforcer
        - pattern: ^enforce\.Options\.AuditOnly$|^e\.options\.AuditOnly$
          msg: audit-only belongs in auditonly_linux.go
    staticcheck:
      checks: [all, -ST*, -QF*] # matters of taste
  exclusions:
    rules:
      - path: _test\.go$
        linters: [errcheck]
        text: Close
      - path: _test\.go$|^internal/enforce/enforcer_linux\.go$|^internal/history/undo_linux\.go$
        linters: [forbidigo]
        text: may write to the tree
      - path-except: ^internal/fsops/[^/]+$
        linters: [forbidigo]
        text: come from the enforcer
      - path: ^internal/enforce/auditonly_linux\.go$
        linters: [forbidigo]
        text: audit-only belongs

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
