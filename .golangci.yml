version: "2"

run:
  tests: true
  allow-serial-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk # characters that make source read differently from how it runs
    - durationcheck # a duration multiplied by a duration
    - gocheckcompilerdirectives # a misspelt //go: line, which is silently ignored
    - makezero # append to a slice that was made with a length
    - nilnesserr # returning an error that is known to be nil
    - reassign # assigning to another package's error variable
    - wastedassign
  settings:
    staticcheck:
      checks: [all, -ST*, -QF*] # matters of taste
  exclusions:
    rules:
      - path: _test\.go$
        linters: [errcheck]
        text: Close

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
