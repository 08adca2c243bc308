# Files can be created, changed and renamed, but not removed.
rules:
  - path: "**"
    except: "**/.git/*/**"   # git removes its notes of a commit, merge or rebase in progress
    deny: [delete]
    final: true
    id: library/no-delete/files
    reason: "nothing can be deleted in this sandbox"
  - path: "**/.git/**/{objects,refs,logs,packed-refs,HEAD,index,config,commondir,gitdir}"
    except:
      - "**/.git/**/*.lock"
      - "**/.git/**/objects/**/{tmp_*,.tmp-*}/**"
      - "**/.git/**/refs/{stash,bisect,rewritten}"
    deny: [delete]
    final: true
    id: library/no-delete/git-history
    reason: "nothing can be deleted in this sandbox, and this is part of git's history"
    alternative: "leave it where it is; git works as well without the tidying, which can be done outside the sandbox"
