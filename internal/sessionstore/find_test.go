package sessionstore

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestTheNearestRootWinsAndThenTheNewest(t *testing.T) {
	dir, top := t.TempDir(), resolve(t.TempDir())
	at := func(path string) quote.Text { return quote.Text(filepath.Join(top, path)) }
	begin(t, dir, Session{ID: "inner", Root: at("p/sub")})
	begin(t, dir, Session{ID: "old", Root: at("p"), Mountpoint: at("mnt")})
	begin(t, dir, Session{ID: "new", Root: at("p")})
	testbed.Must(t, os.Mkdir(top+"/p", 0o700))
	testbed.Must(t, os.Symlink("p", top+"/link"))
	t.Chdir(top)
	for root, want := range map[string]string{
		"p": "new", "p/subway": "new", "p/sub/x": "inner", "mnt/x": "old", "link/sub": "inner", ".": "", "pp": "",
	} {
		if s, err := Newest(dir, root); s.ID != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", root, s.ID, err, want)
		}
	}
}

func TestADamagedSessionHidesNoOther(t *testing.T) {
	dir := t.TempDir()
	begin(t, dir, Session{ID: "good"})
	testbed.Must(t, os.WriteFile(filepath.Join(begin(t, dir, Session{ID: "bad"}).folder, sessionFile), nil, 0o600))
	testbed.Must(t, os.Mkdir(sessionDir(dir, "starting"), privateMode))
	if sessions, err := List(dir); err != nil || len(sessions) != 1 {
		t.Errorf("listed %v, %v", sessions, err)
	}
	for id, want := range map[string]string{"bad": "damaged", "absent": "--root", "../x": "cannot be"} {
		if _, err := Find(dir, id); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", id, err)
		}
	}
}
