package tests

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// withProject fills the root with this project's source, as a git repository
// with its modules vendored, so that any user can build it with no network.
// It leaves out the examples' policies, since changes to them would be held.
func withProject(t *testing.T, s *testbed.Sandbox) {
	t.Helper()
	const script = `tar c --exclude=.git --exclude=./bin --exclude=./dist --exclude=.sandboxfs.yaml . | tar x -C "$0"; cd "$0"; go mod vendor`
	cmd := exec.Command("sh", "-ec", script, s.Root)
	cmd.Dir = testbed.Checkout()
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("copying the project: %v\n%s", err, output)
	}
	s.Own(t, s.Root)
	s.Host("git init -q; git add -A . ':!vendor'; git commit -qm first; echo vendor >> .git/info/exclude")
}

// goEnv returns one of Go's settings, as it is for whoever runs the tests.
func goEnv(t *testing.T, name string) string {
	t.Helper()
	value, err := exec.Command("go", "env", name).Output()
	must(t, err)
	return strings.TrimSpace(string(value))
}

func TestSlowGitGoAndTarWorkInAClone(t *testing.T) {
	testbed.NeedPrograms(t, "git", "go", "tar")
	for _, way := range []string{"run", "mount"} {
		t.Run(way, func(t *testing.T) {
			// The sandbox belongs to whoever runs the tests, so that it can use their Go build cache.
			s := testbed.Self().NewSandbox(t, "", nil)
			withProject(t, s)
			s.Env = append(s.Env, "GOCACHE="+goEnv(t, "GOCACHE"), "GOFLAGS="+goEnv(t, "GOFLAGS"))
			if way == "mount" {
				s.Mount()
			}
			equal(t, "status", s.Works("git status --porcelain"), "")
			s.Works("echo more >> README.md; git checkout -qb topic; git commit -qam second; git checkout -q -; git merge -q topic")
			equal(t, "log", s.Host("git fsck --strict; git status --porcelain; git log --format=%s"), "second\nfirst\n")
			// go reads and hashes every source file through the mount. The edit gives it a package that is in no cache.
			s.Works(`echo "// $PWD" >> cmd/sandboxfs/main.go; CGO_ENABLED=0 go build -mod=vendor -trimpath -buildvcs=false ./...`)
			const archive = "tar c --sort=name --exclude=.git . | cksum"
			equal(t, "archive", s.Works(archive), s.Host(archive))
			s.Works("mkdir copy; tar c docs testdata | tar x -C copy")
			s.Host("diff -r docs copy/docs; diff -r testdata copy/testdata")
			const obeyed = "cat .git/config .git/commondir .git/hooks/pre-commit 2>&1 || true"
			before := s.Host(obeyed)
			for _, name := range []string{".git/hooks/pre-commit", ".git/config", ".git/commondir"} {
				isHeld(t, s, "echo x >> "+name, name)
			}
			equal(t, "on the host", s.Host(obeyed), before)
		})
	}
}
