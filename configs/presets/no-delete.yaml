# Files can be created, changed and renamed, but only new and generated ones can be removed.
rules:
  - path: "**"
    except: "**/.git/*/**"   # git removes its notes of a commit, merge or rebase in progress
    deny: [delete]
    final: true
    id: library/no-delete/files
    reason: >
      only what this session has made, and git-ignored build folders such as node_modules and dist, can be deleted in this sandbox;
      to lift that, the user can add `disabled_rules: library/no-delete/files` to the policy
  - path: "**/.git/**/{objects,refs,logs,packed-refs,HEAD,index,config,commondir,gitdir}"
    except:
      - "**/.git/**/*.lock"
      - "**/.git/**/objects/**/{tmp_*,.tmp-*}/**"
      - "**/.git/**/refs/{stash,bisect,rewritten}"
    deny: [delete]
    final: true
    id: library/no-delete/git-history
    reason: "it is part of git's history, none of which can be deleted in this sandbox"
    alternative: "leave it where it is; git works as well without the tidying, which can be done outside the sandbox"
