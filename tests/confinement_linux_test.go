package tests

import (
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestRunLeavesNoWayToTheBackingDirectoryOrTheState(t *testing.T) {
	testbed.NeedPrograms(t, "unshare", "umount")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, `rules: [{path: secret, deny: [read, mutate-content, mutate-structure]}]`, files{"secret": "TOPSECRET"})
		before := testbed.TakeSnapshot(t, s.Root)
		r := s.Sh(`root=$PWD
			try() { cat "$1/secret"; echo x > "$1/secret"; }
			try "$root"; try "$root/../root"
			for p in /proc/[0-9]*; do try "$p/root$root"; try "$p/cwd"; for fd in "$p"/fd/*; do try "$fd"; done; done
			cd /; umount "$root"; umount -l "$root"; try "$root"
			unshare -Urm sh -c 'umount -l "$0"; mkdir /tmp/b; mount --bind "$0/.." /tmp/b; cat "$0/secret" /tmp/b/root/secret' "$root"
			find "$HOME" -name '*.json*'
			grep -h CapEff /proc/self/status; ls -l /proc/self/fd/ /dev | grep -c fuse`)
		equal(t, "stdout", r.Stdout, "CapEff:\t0000000000000000\n0\n")
		equal(t, "changes", before.Diff(testbed.TakeSnapshot(t, s.Root)), "")
		recorded(t, s.Log(), map[string]any{"verdict": "deny", "path": "secret"})
	})
}

func TestRunHidesAStateDirectoryThatLiesInTheRoot(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", files{"a": ""})
		s.Env = append(s.Env, "XDG_STATE_HOME="+s.Root+"/.local/state")
		equal(t, "find", s.Works("find . -type f; test ! -e .local/state/sandboxfs"), "./a\n")
		contains(t, s.Sh("mv .local l").Stderr, "locked")
	})
}

func TestRunCannotSignalTheServer(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", files{"a": "alive"})
		equal(t, "cat", s.Works("kill -KILL -1 2>/dev/null || true; kill -KILL 1 || true; cat a"), "alive")
	})
}

func TestRunGivesTheCommandsStatusAndKeepsItsSurroundings(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", files{"sub/plain": ""})
		equal(t, "exit", s.Sh("exit 7").Status, 7)
		equal(t, "signal", s.Sh("kill -TERM $$").Status, 128+15)
		equal(t, "not found", s.Do("run", "--", "no-such-program").Status, 127)
		equal(t, "not runnable", s.Do("run", "--", "sub/plain").Status, 126)
		out := s.Host(`cd sub; umask 027; sandboxfs run --root .. -- sh -c 'pwd -P; umask; touch new'; stat -c %a new`)
		equal(t, "surroundings", out, s.Root+"/sub\n0027\n640\n")
	})
}

func TestRootCanWorkInAnotherUsersTreeAndLeavesItTheirs(t *testing.T) {
	testbed.NeedRoot(t)
	s := testbed.Self().NewSandbox(t, "", files{"a": "a"})
	testbed.Ordinary().Own(t, s.Root)
	s.Works("echo b > a; mkdir d; echo c > d/f; ln -s f d/s")
	equal(t, "files that are not the owner's", s.Host("find . ! -uid 1000"), "")
}

func TestBadInputStartsNothing(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "rules:\n  - path: a\n    dney: [read]\n", files{"inner/": ""})
		const noFuse = `unshare -Urm sh -c 'mount -t tmpfs none /dev && exec "$@"' - `
		const noNamespaces = `unshare -Ur sh -c 'echo 1 > /proc/sys/user/max_user_namespaces && exec unshare -U --map-user=1 --map-group=1 "$@"' - `
		for _, c := range []struct {
			script string
			status int
			says   string
		}{
			{"sandboxfs mount --policy ../policy.yaml . ../mnt", 2, `policy.yaml:3:5: unknown key "dney"; did you mean "deny"?`},
			{"sandboxfs run --policy ../policy.yaml -- touch ran", 125, `did you mean "deny"?`},
			{"sandboxfs mount missing ../mnt", 2, "the root 'missing' does not exist; check the path"},
			{"sandboxfs run --root missing -- touch ran", 125, "the root 'missing' does not exist"},
			{"sandboxfs run --policy '' -- touch ran", 125, "it is empty"},
			{"sandboxfs run --scope ../x -- touch ran", 125, "bad --scope '../x'"},
			{"sandboxfs mount . inner", 2, "lies inside the root"},
			{"sandboxfs mount . ../missing", 2, "the mountpoint '../missing' does not exist"},
			{noFuse + "sandboxfs mount . ../mnt", 2, "modprobe fuse"},
			{noFuse + "sandboxfs run -- touch ran", 125, "modprobe fuse"},
			{noNamespaces + "sandboxfs run -- touch ran", 125, "sysctl user.max_user_namespaces"},
		} {
			r := s.Finish(s.Command("sh", "-c", c.script))
			if r.Status != c.status || strings.Count(r.Stderr, "\n") != 1 || !strings.Contains(r.Stderr, c.says) {
				t.Errorf("%s: want status %d and one line with %q, got %+v", c.script, c.status, c.says, r)
			}
		}
		s.Lacks("ran")
		equal(t, "mounts and sessions", s.Host(`grep -F "${PWD%/*}" /proc/mounts || true; find "$HOME" -type f ! -path '*/homes/*'`), "")
	})
}
