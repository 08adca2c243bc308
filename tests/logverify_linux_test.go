package tests

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

const stateFolder = "/.local/state/sandboxfs"

// verifies runs sandboxfs log verify, which must exit with status and print all of parts.
func verifies(t *testing.T, s *testbed.Sandbox, args string, status int, parts ...string) {
	t.Helper()
	r := s.Do(append([]string{"log", "verify"}, strings.Fields(args)...)...)
	if r.Status != status {
		t.Errorf("log verify %s: want status %d, got %+v", args, status, r)
	}
	contains(t, r.Stdout+r.Stderr, parts...)
}

// logged returns a sandbox whose finished session "s" has made n files, and logged them in ../logs/log.
func logged(t *testing.T, n string, flags ...string) *testbed.Sandbox {
	s := testbed.Self().NewSandbox(t, "", files{"../logs/": ""})
	s.Flags = append([]string{"--session", "s", "--log", s.Root + "/../logs/log"}, flags...)
	s.Mount()
	s.Works("for n in $(seq " + n + "); do : > f$n; done")
	s.Unmount()
	s.Host("cp -r ../logs ../pristine")
	return s
}

// tamper restores the original logs, and then runs a script that alters them.
func tamper(s *testbed.Sandbox, script string) {
	s.Host("cd ../logs; rm -f log*; cp ../pristine/* .; " + script)
}

func TestVerifyCatchesTampering(t *testing.T) {
	for name, flags := range map[string][]string{"one file": nil, "rotated": {"--log-max-size", "2k"}} {
		t.Run(name, func(t *testing.T) {
			s := logged(t, "30", flags...)
			verifies(t, s, "", 0, "session s: verified: 30 records, signed and closed\n")
			for script, want := range map[string][]string{
				`sed -i 's/"f12"/"g12"/' log*`: {"record 12 was changed"},
				`sed -i '/"f12"/d' log*`:       {"record 12 went missing"},
				`grep -h '"f12"' log* > ../moved; sed -i -e '/"f12"/d' -e '/"f20"/r ../moved' log*`: {"record 12 is out of order"},
				`sed -i -E '/"f30"|"records":(29|30)/d' log*`:                                       {"cut short after 29 records", "no signature covers", "has ended"},
				`sed -i '$d' log`:       {"cut short after 30 records"},
				`sed -i '/"f1"/d' log*`: {"the beginning is missing (record 1), and no seal says"},
				`echo '{"v":0}' >> log`: {"a line is neither a record nor a seal"},
				`rm -f log.*; : > log`:  {"the log has no line of it"},
			} {
				tamper(s, script)
				verifies(t, s, "", 1, append(want, "not verified")...)
				verifies(t, s, "../logs/log", 1, "not verified")
			}
		})
	}
}

func TestVerifyNeedsEveryPartThatWasKept(t *testing.T) {
	s := logged(t, "30", "--log-max-size", "2k")
	for script, want := range map[string]string{
		"rm log.2": "went missing", "rm log.1": "the beginning is missing", "rm log": "cut short",
		"mv log.2 x; mv log.3 log.2; mv x log.3": "out of order", "sed -i '2s/allow/deny/' log.2": "log.2:",
	} {
		tamper(s, script)
		verifies(t, s, "", 1, want)
	}
	s = logged(t, "40", "--log-max-size", "2k", "--log-keep", "2")
	verifies(t, s, "", 0, "the beginning is missing (records 1 to ", "--log-keep deleted it, as a seal confirms")
	for _, script := range []string{"rm $(ls -v log.* | head -1)", "sed -i 1,2d $(ls -v log.* | head -1)"} {
		tamper(s, script)
		verifies(t, s, "", 1, "no seal says that --log-keep deleted it")
	}
}

func TestALogIsVerifiedAwayFromItsMachine(t *testing.T) {
	s := logged(t, "12", "--log-max-size", "2k")
	s.Host("cp ~" + stateFolder + "/signing.* ..; sandboxfs log --json > ../plain; sandboxfs log --signed > ../signed; rm -r ~/.local")
	verifies(t, s, "../logs/log", 2, "give --key the signing.pub")
	s.Host("sandboxfs run -- true")
	verifies(t, s, "../logs/log", 1, "names the key", "--key")
	verifies(t, s, "--key ../signing.key ../logs/log", 2, "is a private key")
	verifies(t, s, "--key ../plain ../logs/log", 2, "is not an Ed25519 public key")
	verifies(t, s, "../absent", 2, "no such file")
	verifies(t, s, "../logs", 2, "is a folder")
	verifies(t, s, "--key ../signing.pub ../plain", 1, "'log --signed'")
	verifies(t, s, "--key ../signing.pub ../signed", 0, "12 records")
	contains(t, s.Host("sandboxfs log verify --key ../signing.pub - < ../signed"), "verified: 12 records")
	tamper(s, `sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' log* ../signing.pub; sed -i G log; truncate -s -2 log.1`)
	verifies(t, s, "--key ../signing.pub ../logs/log", 0, "12 records")
	tamper(s, `printf '%s\n' '{"v":1,"seal":1,"session":"\u001b[2J","key":"\u001b[2J"}' >> log`)
	omits(t, s.Do("log", "verify", "../logs/log").Stdout, "\x1b")
}

func TestTheDocumentedRecipesWorkOnASealedLog(t *testing.T) {
	testbed.NeedPrograms(t, "jq", "openssl")
	s := logged(t, "3")
	s.Host("cp ../logs/log log.jsonl; cp ~" + stateFolder + "/signing.pub .")
	equal(t, "the total", s.Host(`jq -s 'map(.count // 1) | add' log.jsonl`), "3\n")
	equal(t, "the records", s.Host(`jq -c 'select(.seq)' log.jsonl | wc -l`), "3\n")
	equal(t, "the hash", s.Host(`head -n 1 log.jsonl | tr -d '\n' | sha256sum | cut -c-64`), s.Host("sed -n 2p log.jsonl | jq -r .prev"))
	contains(t, s.Host(`tail -n 1 log.jsonl | sed 's/,"sig":"[^"]*"}$//' | tr -d '\n' > message
		tail -n 1 log.jsonl | jq -r .sig | base64 -d > signature
		openssl pkeyutl -verify -pubin -inkey signing.pub -rawin -in message -sigfile signature`), "Verified")
}

func TestALiveSessionIsToldFromAKilledOne(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", nil)
	s.Flags = []string{"--log", s.Home + "/log"}
	m := s.Mount()
	verifies(t, s, "", 2, "is still running, and the log has no line of it")
	s.Works("mkdir a")
	verifies(t, s, "", 0, "1 record so far, and still running\n")
	verifies(t, s, "../home/log", 0, "still running")
	s.Host("cp ~/log ~/copy")
	verifies(t, s, "../home/copy", 1, "cut short", "a copy made while it ran")
	s.Host("head -n 1 ~/copy > ~/log")
	verifies(t, s, "", 1, "a seal is overdue", "no signature covers record 1")
	s.Host("cat ~/copy > ~/log")
	must(t, m.Server.Process.Kill())
	m.Wait()
	verifies(t, s, "", 1, "cut short after 1 record", "its server was killed")
}

func TestEveryKindOfSessionIsSealed(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	s.Host(`sandboxfs run --log ~/log --session empty --writable ~ -- true 2>/dev/null && exit 1
		sandboxfs run --log ~/log --session empty -- true; sandboxfs run --log ~/log --session busy -- mkdir a b; sandboxfs undo`)
	verifies(t, s, "../home/log", 0, "session empty: verified: 0 records", "session busy: verified: 2 records")
	undo := strings.TrimSpace(s.Host("ls ~" + stateFolder + "/sessions | grep '^2'"))
	verifies(t, s, "--session "+undo, 0, "2 records, signed and closed")
	s.Host(`sed -i 's/"path":"a"/"path":"c"/' ~/log`)
	verifies(t, s, "../home/log", 1, "session empty: verified", "session busy: not verified")
	verifies(t, s, "--session empty", 0)
}

func TestALogCapturedFromStandardOutputIsVerified(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", nil)
	captured, err := os.Create(s.Home + "/captured")
	must(t, err)
	defer captured.Close()
	server := s.Command("sandboxfs", "mount", "--log", "-", ".", "../mnt")
	server.Stdout = captured
	foreground(t, server)
	s.Host("mkdir ../mnt/a")
	verifies(t, s, "../home/captured", 0, "still running")
	s.Host("sandboxfs unmount ../mnt")
	testbed.Eventually(func() bool { text, _ := os.ReadFile(captured.Name()); return bytes.Contains(text, []byte(`"closed"`)) })
	verifies(t, s, "../home/captured", 0, "1 record, signed and closed")
	verifies(t, s, "", 2, "standard output")
}

func TestTheSandboxCannotReadTheSigningKey(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open("default: allow", nil, "--history=off")
		if s.Mounted == nil {
			contains(t, s.Sh("cat "+s.Home+stateFolder+"/signing.key").Stderr, "No such file")
			contains(t, s.Host("cat ~"+stateFolder+"/signing.key"), "PRIVATE KEY")
		} else {
			s.Unmount()
		}
		s.Env = append(s.Env, "XDG_STATE_HOME="+s.Root+"/state")
		if s.Mounted != nil {
			s.Mount()
		}
		r := s.Sh("k=sandboxfs/signing.key; cat state/$k; ln state/$k hard; ln -s state/$k soft; mv state moved; cat hard soft moved/$k; grep -r KEY .; env")
		omits(t, r.Stdout, "PRIVATE KEY")
		contains(t, s.Host("cat state/sandboxfs/signing.key"), "PRIVATE KEY")
	})
}

func TestARunCannotReadTheSigningKeyInAHomeThatItSees(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), nil)
	s.Flags = []string{"--readable", s.Home}
	contains(t, s.Sh("ls -A ~; cat ~"+stateFolder+"/signing.key 2>&1").Stdout, ".local\n", "No such file")
	s.Env = append(s.Env, "XDG_STATE_HOME=/srv/state")
	said := s.Sh("cat ~" + stateFolder + "/signing.*").Stdout
	contains(t, said, "PUBLIC KEY")
	omits(t, said, "PRIVATE KEY")
}
