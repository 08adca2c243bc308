# No credential is written into a file, no save is huge, and a burst of deletes is recorded.
guards:
  secret_leak: {}
  patch_integrity: {skip_git: true}
  velocity:
    delete: {max: 500, window: 1m}
    skip_paths: ["**/.git", "**/{node_modules,.venv,__pycache__,build,dist,target}"]
    advisory: high
