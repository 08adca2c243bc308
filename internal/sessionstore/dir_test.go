package sessionstore

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestDirFollowsTheXDGSpecification(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	fallback := home + "/.local/state/sandboxfs"
	for xdg, want := range map[string]string{"": fallback, "relative": fallback, home + "/x": home + "/x/sandboxfs"} {
		t.Setenv("XDG_STATE_HOME", xdg)
		if got, err := Dir(); err != nil || got != want {
			t.Errorf("with %q: %s, %v", xdg, got, err)
		}
	}
	t.Setenv("XDG_STATE_HOME", "")
	t.Setenv("HOME", "")
	if dir, err := Dir(); err == nil {
		t.Errorf("chose %s with no home", dir)
	}
}

func TestEverythingIsPrivateWhateverTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	base := t.TempDir()
	t.Setenv("XDG_STATE_HOME", base)
	testbed.Must(t, os.Mkdir(base+"/sandboxfs", 0o777))
	dir, err := Dir()
	testbed.Must(t, err)
	begin(t, dir, Session{})
	testbed.Must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}
