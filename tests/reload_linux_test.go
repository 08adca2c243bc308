package tests

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

const allowAll = "default: allow"

func rewritePolicy(t *testing.T, s *testbed.Sandbox, text string) {
	t.Helper()
	must(t, os.WriteFile(s.PolicyFile(), []byte(text), 0o644))
}

func reload(t *testing.T, s *testbed.Sandbox, policy string) string {
	t.Helper()
	rewritePolicy(t, s, policy)
	r := s.Do("policy", "reload")
	if r.Status != 0 {
		t.Fatalf("reload: %+v", r)
	}
	return r.Stdout
}

func TestAReloadHoldsFromTheVeryNextOperation(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, allowAll, files{"d/key": "k", "d/other": "", "vault/in/f": "v"})
		s.Mount()
		const look = "find . -type f | sort | xargs; cat d/key vault/in/f 2>/dev/null; stat -c %n vault/in/f 2>&1 || true"
		before := s.Sh(look).Stdout
		equal(t, "before", before, "./d/key ./d/other ./vault/in/f\nkvvault/in/f\n")

		reload(t, s, "rules: [{path: d/key, deny: [read, search]}, {path: vault, hide: true}]")
		s.Refuses("cat d/key", "rule 'd/key' denies read")
		contains(t, s.Sh(look).Stdout, "./d/other\nstat: ", "No such file")
		contains(t, s.Works("cat .sandboxfs/README"), "d/key")

		reload(t, s, "rules: [{path: elsewhere, hide: true}]")
		equal(t, "after the rules are lifted", s.Sh(look).Stdout, before)
	})
}

func TestAReloadReachesACommandUnderRun(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, allowAll, files{"key": "k"})
		cmd := s.Inside("ls; cat key; touch ready; read _; ls; cat key")
		release, err := cmd.StdinPipe()
		must(t, err)
		ended := make(chan testbed.Result)
		go func() { ended <- s.Finish(cmd) }()
		testbed.Eventually(func() bool { _, err := os.Stat(s.Root + "/ready"); return err == nil })
		reload(t, s, "rules: [{path: key, deny: [read, search]}]")
		must(t, release.Close())
		r := <-ended
		equal(t, "output", r.Stdout, "key\nkready\n")
		contains(t, r.Stderr, "denies read")
	})
}

func TestAReloadListsOpenFilesAndLeavesThemTheirRights(t *testing.T) {
	s, m := mounted(t, allowAll, files{"a\nb": "text", "fine": ""})
	held := openFile(t, m.Path("a\nb"), os.O_RDONLY)
	fine := openFile(t, m.Path("fine"), os.O_RDONLY)
	said := reload(t, s, `rules: [{path: "a*", deny: read}]`)
	contains(t, said, `"a\nb" is open and keeps its right to read`)
	omits(t, said, "fine")
	got, err := io.ReadAll(held)
	must(t, err)
	equal(t, "content", string(got), "text")
	_ = held.Close()
	_ = fine.Close()

	s.Sh("cat a*")
	hash := s.Log()[0]["policy"].(string)
	contains(t, said, hash)
	contains(t, s.Do("status", "--json").Stdout, hash)
}

func TestABadReloadKeepsTheOldPolicy(t *testing.T) {
	s, _ := mounted(t, "rules: [{path: key, deny: read}]", files{"key": "k"})
	for policy, cause := range map[string]string{"rules: [{path: key, deny: raed}]": "policy.yaml:1", "": "empty"} {
		rewritePolicy(t, s, policy)
		r := s.Do("policy", "reload")
		equal(t, "status", r.Status, 2)
		contains(t, r.Stderr, "the old policy stays in force", cause)
		s.Refuses("cat key", "denies read")
	}
	s.Unmount()
	contains(t, s.Do("policy", "reload").Stderr, "has ended")
}

func TestSIGHUPReloadsAMount(t *testing.T) {
	s, m := mounted(t, allowAll, files{"key": "k"})
	rewritePolicy(t, s, "rules: [{path: key, deny: read}]")
	must(t, m.Server.Process.Signal(syscall.SIGHUP))
	if !testbed.Eventually(func() bool { return strings.Contains(s.Sh("cat key").Stderr, "denies read") }) {
		t.Error("the policy never changed")
	}
	must(t, m.Server.Process.Signal(syscall.SIGTERM))
	status, said := m.Wait()
	equal(t, "status", status, 0)
	contains(t, said, "reloaded the policy")
}

func TestNothingInsideCanReload(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, allowAll, nil)
	r := s.Sh(`sandboxfs policy reload; find ~ -name control; exec 3<>.sandboxfs/query; echo '{"op":"reload"}' >&3; cat <&3`)
	contains(t, r.Stderr, "hidden inside a sandbox")
	contains(t, r.Stdout, `{"error":`)
	omits(t, r.Stdout, "control")
}

func TestRaceReloadingUnderWorkLosesNothing(t *testing.T) {
	s, _ := mounted(t, allowAll, nil)
	done := make(chan testbed.Result)
	go func() {
		done <- s.Sh(`set -e; i=0; until [ -e stop ]; do i=$((i+1)); mkdir -p a/b; echo $i > a/b/f; mv a c; [ "$(cat c/b/f)" = $i ]; rm -r c; done`)
	}()
	for i := range 10 {
		reload(t, s, []string{"rules: [{path: other, deny: link}]", "rules: [{path: other, hide: true}]"}[i%2])
	}
	s.Works("touch stop")
	equal(t, "the worker", <-done, testbed.Result{})
}
