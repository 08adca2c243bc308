# Everything is allowed but credential files, and a git repository's hooks and config.
guards:
  forbidden_path: {}
