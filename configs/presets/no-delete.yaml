# Files can be created, changed and renamed, but not removed.
extends: default
rules:
  - path: "sandbox/**"
    except: "sandbox/**/.git/*/**"   # git removes its notes of a commit, merge or rebase in progress
    deny: [delete]
    final: true
    id: library/no-delete/files
    reason: "nothing can be deleted in this sandbox"
  - path: "sandbox/**/.git/**/{objects,refs,logs,packed-refs,HEAD,index,config,commondir,gitdir}"
    except:
      - "sandbox/**/.git/**/*.lock"
      - "sandbox/**/.git/**/objects/**/{tmp_*,.tmp-*}/**"
      - "sandbox/**/.git/**/refs/{stash,bisect,rewritten}"
    deny: [delete]
    final: true
    id: library/no-delete/git-history
    reason: "nothing can be deleted in this sandbox, and this is part of git's history"
    alternative: "leave it where it is; git works as well without the tidying, which can be done outside the sandbox"
