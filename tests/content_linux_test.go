package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

const secretLeak = "guards: {secret_leak: {}}"

// keepsOut runs a script whose content must be refused, and checks that every file is as it was.
// The script's exit status is not checked, because many programs ignore an error from close.
func keepsOut(t *testing.T, s *testbed.Sandbox, script, reason string) {
	t.Helper()
	const files = `find . ! -type d -printf '%p %m %T@\n' -exec cksum {} + | sort`
	before := s.Host(files)
	r := s.Sh(script)
	contains(t, r.Stderr, "sandboxfs: policy denied ", reason)
	equal(t, "the files after "+script, s.Host(files), before)
}

func withToken(s *testbed.Sandbox) string {
	token := testbed.Token()
	passSecret(s, "token", token)
	return token
}

func TestEveryWriterWhoseContentIsRefusedLeavesTheEarlierFile(t *testing.T) {
	guards := []struct{ name, policy, reason string }{
		{"secret", `guards: {secret_leak: {patterns: 'new|^package p$|^o\z'}}`, "it would bring a match for the pattern"},
		{"additions", `guards: {patch_integrity: {max_additions: 0}}`, "may add at most 0 lines"},
		{"deletions", `guards: {patch_integrity: {max_deletions: 0}}`, "may remove at most 0 lines"},
	}
	for i, w := range writers {
		for j, g := range guards {
			// Skip guards that cannot apply: git's objects are compressed, a database has no lines, and an append removes no line.
			if w.name == "git-object" || w.name == "sqlite" && g.name != "secret" || w.name == "append" && g.name == "deletions" {
				continue
			}
			t.Run(w.name+"/"+g.name, func(t *testing.T) {
				t.Parallel()
				s := w.sandbox(t, []testbed.User{testbed.Ordinary(), testbed.Self()}[(i+j)%2], g.policy)
				before := w.content(s)
				script := w.save
				if g.name == "secret" {
					script = untilTold(script, g.reason)
				}
				r := s.Sh(script)
				equal(t, "content", w.content(s), before)
				contains(t, fmt.Sprint(s.Log()), g.reason)
				if g.name == "secret" {
					equal(t, "what holds the secret", s.Host("grep -rl new w || true"), "")
					contains(t, r.Stderr, g.reason)
				}
			})
		}
	}
}

// untilTold keeps a script's shell alive until a reason has reached its standard error. A save may be refused only after its close has returned.
func untilTold(script, reason string) string {
	return `said=$(mktemp); {` + "\n" + script + `
	timeout 30 sh -c 'until grep -qF "$0" "$1"; do sleep 0.02; done' "` + reason + `" $said
	} 2>> $said; cat $said >&2; rm $said`
}

func TestASecretIsRefusedHoweverItArrives(t *testing.T) {
	testbed.NeedPrograms(t, "python3")
	python := func(code string) string {
		return `python3 -c '` + "import mmap, os, sys\nt = os.environ[\"token\"].encode()\nfd = os.open(sys.argv[1], os.O_RDWR | os.O_CREAT)\n" + code + `' $f`
	}
	ways := []string{
		`echo "key = $token" > $f`, `echo $token >> $f`, `echo $token | dd of=$f bs=1 conv=notrunc,fsync`, `cp source $f`, `cat source > $f`,
		`rm -f $f; echo $token > $f`, `head -c 3000000 /dev/zero | cat - source > $f`, `echo "$key" > $f`,
		python(`os.pwrite(fd, t[20:], 4100); os.pwrite(fd, t[:10], 4080); os.pwrite(fd, t[10:20], 4090)`),
		python(`os.ftruncate(fd, 8192); m = mmap.mmap(fd, 0); m[4080:4096] = t[:16]; m.flush(); m[4096:4120] = t[16:]; m.flush()`),
		python(`os.ftruncate(fd, 8192); m = mmap.mmap(fd, 0); os.close(fd); m[100:140] = t; m.close()`),
		python(`os.copy_file_range(os.open("source", os.O_RDONLY), fd, 100)`),
		`mv testdata/secret $f`, `mv testdata moved`,
	}
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(secretLeak, files{"old": "earlier content\n"})
		token := withToken(s)
		passSecret(s, "key", testbed.PrivateKey(t))
		s.Host("echo $token > source")
		s.Works("mkdir testdata; echo $token > testdata/secret")
		for _, f := range []string{"old", "new"} {
			for _, way := range ways {
				keepsOut(t, s, "f="+f+"; "+way, "it would bring a")
			}
			equal(t, "what is read inside", s.Works("cat old; ls"), "earlier content\nold\nsource\ntestdata\n")
		}
		keepsOut(t, s, "ln testdata/secret alias", "would not treat its two names alike")
		s.Works("echo harmless > testdata/a; ln testdata/a testdata/b")
		keepsOut(t, s, "mv testdata/a a", "it has another hard link")
		keepsOut(t, s, "rm testdata/b; exec 3>>testdata/a; mv testdata/a a; echo $token >&3 || true; exec 3>&-; mv a testdata; ln testdata/a testdata/b",
			"it would bring a")
		omits(t, fmt.Sprint(s.Log()), token)
	})
}

func TestAFileThatAlreadyHoldsAKeyCanBeEditedButNotGivenAnother(t *testing.T) {
	testbed.NeedPrograms(t, "python3", "perl", "vim", "git", "rsync")
	s := testbed.Ordinary().NewSandbox(t, secretLeak, nil)
	withToken(s)
	passSecret(s, "key", testbed.PrivateKey(t))
	s.Host(`{ echo 0; echo $token; seq 100 900; echo "$key"; } > f; git init -q; git add f; git commit -qm first`)
	s.Works(`sed -i 1s/0/1/ f; perl -i -pe 's/^1$/2/' f; vim -Nes -u NONE -i NONE -c 'set backupskip= updatecount=1' -c 1s/2/3/ -c wq f
		text=$(sed 1s/3/4/ f); echo "$text" | dd of=f bs=7 status=none; sed 1s/4/5/ f > f.tmp; mv f.tmp f
		sed 1s/5/6/ f > /tmp/f; rsync -I /tmp/f f; git stash -q; git stash pop -q; echo end >> f; mv f g; mv g f`)
	equal(t, "the first line", s.Host("head -n 1 f; ls"), "6\nf\n")
	passSecret(s, "other", testbed.Token())
	keepsOut(t, s, `sed -i "1s/6/$other/" f`, "GitHub")
	s.Works("echo plain > plain")
	keepsOut(t, s, `sed -i "s/plain/$token/" plain || rm -f sed*`, "GitHub")
}

func TestASecretThatCannotBeReadCannotBeGuessedByWriting(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "guards: {secret_leak: {patterns: 'pin-[0-9]+'}}\nrules: [{path: drop, deny: read}]", files{"drop": "pin-4711\n"})
	keepsOut(t, s, "echo pin-4 >> drop", "it would bring")
	keepsOut(t, s, "echo pin-4711 > drop.tmp", "it would bring")
	s.Works("echo more >> drop")
}

func TestARefusalTakesNothingFromOtherWritersOrFromADatabase(t *testing.T) {
	testbed.NeedPrograms(t, "sqlite3")
	s := testbed.Self().NewSandbox(t, secretLeak, nil)
	withToken(s)
	contains(t, s.Sh(`exec 3>>log; echo one >&3; sh -c 'echo two >> log; echo $token >> log'; echo three >&3`).Stderr, "GitHub")
	s.Holds("log", "one\ntwo\nthree\n")
	for _, mode := range []string{"wal", "delete"} {
		contains(t, s.Sh(`printf '%s;\n' 'pragma journal_mode=`+mode+`' 'create table t(v)' 'insert into t values(1)' `+
			`"insert into t values(' $token ')" | sqlite3 `+mode).Stderr, "GitHub")
		equal(t, mode, s.Host("sqlite3 "+mode+" 'pragma integrity_check; select v from t'"), "ok\n1\n")
	}
}

func TestPatchIntegrityCountsTheLinesOfOneSave(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(`guards: {patch_integrity: {forbidden_patterns: ['verify *= *False']}}`, nil)
		s.Host("seq 2000 > f; echo 'verify = False # was here' >> f; seq 2000 > package-lock.json; mkdir dist; seq 2000 > dist/app.js")
		keepsOut(t, s, "seq 5000 6000 >> f", "may add at most 1000 lines, and this adds 1001")
		keepsOut(t, s, "sed -i 1,501d f || rm -f sed*", "may remove at most 500 lines, and this removes 501")
		keepsOut(t, s, "perl -e 'truncate q(f), 10'", "may remove at most 500 lines")
		keepsOut(t, s, "echo 'get(verify=False)' >> f", "forbidden line")
		keepsOut(t, s, "echo 'get(verify=False)' > new", "forbidden line")
		equal(t, "after emptying it", s.Sh(": > f; cat f | wc -l").Stdout, "2001\n")
		s.Works("sed -i 1,500d f; seq 5000 5999 >> f; sed -i 's/$/\\r/' f; seq 9000 > large; : > package-lock.json; seq 7000 9000 > dist/app.js")
		equal(t, "lines", s.Host("cat f large package-lock.json | wc -l"), "11501\n")
	})
}

func TestSlowRealTreesAndToolsRaiseNoAlarmUnderTheStrictPreset(t *testing.T) {
	testbed.NeedPrograms(t, "go", "npm", "git", "tar")
	s := testbed.Ordinary().NewSandbox(t, "extends: strict", files{"app/package.json": "{}", "lib/package.json": `{"name":"lib","version":"1.0.0"}`})
	s.Env = append(s.Env, "goroot="+strings.TrimSpace(s.Host("go env GOROOT")))
	s.Works(`tar c -C $goroot src/ | tar x; cp -rL "$(dirname "$(readlink -f "$(command -v npm)")")/../lib" lib/code
		cd app; ` + quietNpm + ` install --install-links ../lib; ` + quietNpm + ` uninstall lib; git init -q; git add -A; git commit -qm first; git gc -q`)
	s.Host("diff -r $goroot/src src")
}

func TestOutputBlocksOrMasksWhatAReadWouldShow(t *testing.T) {
	testbed.NeedPrograms(t, "python3")
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		blocked := open("guards: {output: {paths: logs}}", nil)
		masked := open("guards: {output: {paths: logs, action: redact}}", nil)
		for _, s := range []*testbed.Sandbox{blocked, masked} {
			withToken(s)
			s.Host(`mkdir logs; echo plain > logs/a; { head -c 1048560 /dev/zero | tr '\0' ' '; echo "key $token end"; } > logs/b`)
			equal(t, "a plain file", s.Works("cat logs/a; echo more >> logs/a"), "plain\n")
			for _, script := range []string{"mv logs/b b", "ln logs/b b", "mv logs l"} {
				s.Refuses(script, "its new name would reveal")
			}
			omits(t, s.Sh(".sandboxfs/bin/sandboxfs grep ghp_").Stdout, "logs/b")
		}
		blocked.Refuses("cat logs/b", "it holds a GitHub")
		r := blocked.Sh("exec 3<logs/a; cat <&3; echo $token >> logs/a; cat <&3")
		omits(t, r.Stdout, "ghp_")
		contains(t, r.Stderr, "it holds a GitHub", "cat: -: Permission denied")
		for _, read := range []string{"cat logs/b", "cp logs/b copy; cat copy",
			`python3 -c 'import mmap; print(mmap.mmap(3, 0, prot=1)[:].decode(), end="")' 3<logs/b`} {
			equal(t, read, strings.TrimSpace(masked.Works(read)), "key "+strings.Repeat("*", 40)+" end")
		}
		for _, script := range []string{"cp copy logs/b", "sed -i s/end/x/ logs/b || rm -f logs/sed*", "rm logs/b", "mv logs/b logs/c"} {
			keepsOut(t, masked, script, "so it is read-only")
		}
	})
}

func TestOneGuardDoesNotVouchForAPlaceThatAnotherSkips(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "extends: strict", files{"src/a": "a\n", "testdata/b": "b\n"})
	withToken(s)
	s.Works("ln testdata/b testdata/c; echo $token > a_test.go")
	keepsOut(t, s, "ln src/a testdata/a && echo $token >> testdata/a", "would not treat its two names alike")
	keepsOut(t, s, "mv testdata/b src/b && echo $token >> testdata/c", "it has another hard link")
	keepsOut(t, s, "echo $token > a_test.go.txt", "it would bring")
}

func TestATemporaryIsJudgedAgainWhoeverPutsItInAFilesPlace(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, secretLeak, files{"plain": "plain\n"})
	withToken(s)
	s.Host("echo $token > f")
	s.Works("echo $token > f.tmp")
	keepsOut(t, s, "mv f.tmp plain", "it would bring")
}

func TestGitChangesBranchesUnderTheStrictPresetHoweverMuchTheyDiffer(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	s := testbed.Ordinary().NewSandbox(t, "extends: strict", nil)
	s.Host("git init -qb short; seq 10 > f; git add f; git commit -qm short; git checkout -qb long; seq 2000 > f; git commit -qam long")
	equal(t, "what is modified", s.Works("for b in short long; do git checkout -q $b; cat f | wc -l; git status -s; done"), "10\n2000\n")
	keepsOut(t, s, "rm f; seq 5000 7000 > f", "may add at most 1000 lines")
}

func TestOutputStillSeesAnOpenFileThatWasRemovedBeforeItsFolderMoved(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		for _, remove := range []string{"rm logs/b.log", "echo > logs/a.log; mv logs/a.log logs/b.log; rm logs/b.log", "rm logs/b.log; chmod 600 logs"} {
			s := open(`guards: {output: {paths: "logs/*.log"}}`, nil)
			withToken(s)
			s.Host("mkdir logs; echo plain > logs/b.log; ln logs/b.log feed")
			r := s.Sh("exec 3<logs/b.log; " + remove + "; mv logs moved; echo $token >> feed; cat <&3")
			s.Host("test -d moved")
			omits(t, r.Stdout, "ghp_")
			contains(t, r.Stderr, "it holds a GitHub", "cat: -: Permission denied")
		}
	})
}

func TestAFileThatIsOpenUnderALostNameCannotBeMovedInFromASkippedPlace(t *testing.T) {
	const loseName = "exec 3>testdata/d/a; ln testdata/d/a testdata/d/b; rm testdata/d/a; "
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		for _, move := range []string{
			"mv testdata/d src", "mv testdata/d/b src", "mv testdata/d testdata/e; mv testdata/e src",
			"mv testdata/d/b testdata/d/a; mv testdata/d src", "ln testdata/d/b testdata/d/a; rm testdata/d/b; mv testdata/d/a src",
		} {
			s := open(secretLeak, nil)
			withToken(s)
			s.Host("mkdir -p testdata/d src")
			contains(t, s.Sh(loseName+move+"; echo $token >&3").Stderr, "it is open under another name")
			equal(t, "what is in src", s.Host("ls src"), "")
			s.Works("rm -r testdata/*; mkdir testdata/d; " + loseName + "exec 3>&-; " + move)
		}
	})
}

func TestAnOpenFileFollowsItsFolderPastTheLongestPath(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, secretLeak, nil)
	withToken(s)
	deep := "testdata/" + strings.Repeat(strings.Repeat("x", 250)+"/", 16)
	s.Env = append(s.Env, "deep="+deep, "far="+deep+strings.Repeat("y", 4095-len(deep)))
	r := s.Sh("mkdir -p testdata/d src $deep; exec 3>testdata/d/a; mv -T testdata/d $far; mv $far testdata/e; mv testdata/e src; echo $token >&3")
	contains(t, r.Stderr, "it would bring a")
	s.Holds("src/e/a", "")
}

func TestAHandleWhoseNameWasReplacedIsAnotherNameEvenIfTheFileTakesItBack(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, secretLeak, files{"testdata/other": ""})
	withToken(s)
	const start = "cd testdata; exec 3>a; ln a b; mv other a; mv b a; "
	for _, reopen := range []string{"", "exec 4>>/dev/fd/3 3>&- 3>&4 4>&-; "} {
		contains(t, s.Sh(start+reopen+"mv a ..; echo $token >> /dev/fd/3").Stderr, "it is open under another name")
		equal(t, "what is in the root", s.Host("ls; touch testdata/other"), "testdata\n")
	}
}

// passSecret sets an environment variable, and names it in --env so that sandboxfs run does not withhold it as a credential.
func passSecret(s *testbed.Sandbox, name, value string) {
	s.Env = append(s.Env, name+"="+value)
	s.RunFlags = append(s.RunFlags, "--env", name)
}
