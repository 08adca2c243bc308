# The definitions of CI pipelines can be read, but not changed.
rules:
  - path:
      - ".{github,gitea,forgejo}/{workflows,actions}"
      - "{.gitlab-ci.yml,.gitlab/ci}"
      - "{.ci,.circleci,.buildkite,.semaphore,.teamcity,.tekton,.woodpecker,.azure-pipelines}"
      - "{.travis,.drone,.woodpecker,.cirrus,.appveyor,appveyor}.{yml,yaml}"
      - "{azure-pipelines,bitbucket-pipelines,cloudbuild,buildspec}.{yml,yaml}"
      - "./Jenkinsfile{,.*}"
    deny: [change]
    final: true
    id: library/protect-ci/pipelines
    reason: "CI runs this outside the sandbox, with the project's secrets, so it cannot be changed"
    alternative: "tell the user what should change, so that they can make the change outside the sandbox"
