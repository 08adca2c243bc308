default: allow
rules:
  - path: "sandbox/originals/**"
    deny: [mutate-content, mutate-structure]   # an archive: look, don't touch
  - path: "sandbox/.index.json"
    deny: [delete, move]                       # the agent keeps it up to date but cannot remove it
  - path: "sandbox/inbox/**"
    allow: [read, search, move]                # files can be put away, not changed
