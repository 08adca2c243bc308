# The definitions of CI pipelines can be read, but not changed.
extends: default
rules:
  - path:
      - "sandbox/.{github,gitea,forgejo}/{workflows,actions}"
      - "sandbox/{.gitlab-ci.yml,.gitlab/ci}"
      - "sandbox/{.ci,.circleci,.buildkite,.semaphore,.teamcity,.tekton,.woodpecker,.azure-pipelines}"
      - "sandbox/{.travis,.drone,.woodpecker,.cirrus,.appveyor,appveyor}.{yml,yaml}"
      - "sandbox/{azure-pipelines,bitbucket-pipelines,cloudbuild,buildspec}.{yml,yaml}"
      - "sandbox/Jenkinsfile{,.*}"
    deny: [mutate-content, mutate-structure]
    final: true
    id: library/protect-ci/pipelines
    reason: "CI runs this outside the sandbox, with the project's secrets, so it cannot be changed"
    alternative: "tell the user what should change, so that they can make the change outside the sandbox"
