package testbed

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// User is who runs a program in a test.
type User struct{ UID, GID int }

// ordinaryID is the first id that distributions give to a person.
const ordinaryID = 1000

// Self is the user who started the tests.
func Self() User { return User{os.Geteuid(), os.Getegid()} }

// Ordinary is a user who is not root.
func Ordinary() User {
	if os.Geteuid() == 0 {
		return User{ordinaryID, ordinaryID}
	}
	return Self()
}

// NeedRoot skips the test unless root started the tests. Unlike Missing, it skips in CI too,
// which runs the tests once as root and once as an ordinary user.
func NeedRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
}

// ForEachUser runs test once as root and once as an ordinary user.
func ForEachUser(t *testing.T, test func(*testing.T, User)) {
	t.Run("root", func(t *testing.T) {
		NeedRoot(t)
		test(t, Self())
	})
	t.Run("user", func(t *testing.T) { test(t, Ordinary()) })
}

// Runs makes cmd run as u, and returns it.
func (u User) Runs(cmd *exec.Cmd) *exec.Cmd {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	if u != Self() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(u.UID), Gid: uint32(u.GID)}
	}
	return cmd
}

// TempDir makes a directory that u owns. t.TempDir does not suit, because only the user who started the tests can enter its parent.
func (u User) TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp(os.Getenv(scratchVar), "t")
	Must(t, err)
	t.Cleanup(func() { removeAll(dir) })
	Must(t, os.Chmod(dir, 0o755))
	u.Own(t, dir)
	return dir
}

// Own makes u the owner of dir and of everything beneath it.
func (u User) Own(t testing.TB, dir string) {
	t.Helper()
	if u == Self() {
		return
	}
	Must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, u.UID, u.GID)
	}))
}

// removeAll is like os.RemoveAll, but also removes directories that a test left read-only.
func removeAll(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
