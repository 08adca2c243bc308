package mountplan

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/home/document"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// Before there was a private home, an agent's folder and cargo's each had one layer, named for the program.
// This file moves their content to where it is kept now.

// carryOver moves what the agent stored in such layers, the most recently used first.
func (f *agentFolder) carryOver() error {
	layers := f.Store.Layers(f.Profile.Name)
	slices.SortFunc(layers, func(a, b string) int { return cmp.Compare(lastUse(b), lastUse(a)) })
	for _, layer := range layers {
		if err := f.moveLayer(layer, f.path); err != nil {
			return fmt.Errorf("not all that %s stored in earlier runs is in its private folder: %w; the rest is in %s", f.Profile.Name, err, layer)
		}
	}
	if len(layers) == 0 {
		return nil
	}
	// These were copied whole, with every project's entry.
	for _, name := range f.HomeSettings {
		text, _ := f.private.Read(name)
		if d, err := document.Parse(name, text); err == nil && f.dropOtherProjects(d) {
			if text, err = d.Render(); err != nil {
				return err
			}
			return f.private.Write(name, text)
		}
	}
	return nil
}

// lastUse is when a layer was last mounted, which remakes the folder in its work folder.
func lastUse(layer string) int64 {
	info, err := os.Stat(filepath.Join(layer, "work"))
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano()
}

// carryOverCargoCaches splits this run's layer for cargo. The caches become layers of their own, at once, as they are large.
func (p *planner) carryOverCargoCaches() {
	layer := p.Store.Layer("cargo")
	if !exists(layer) {
		return
	}
	for _, name := range []string{"registry", "git"} {
		cache := filepath.Join(jail.Upper(layer), name)
		if info, err := os.Lstat(cache); err == nil && info.IsDir() && os.Mkdir(p.Store.Layer("cargo-"+name), 0o700) == nil {
			_ = os.Rename(cache, jail.Upper(p.Store.Layer("cargo-"+name))) // otherwise it is moved file by file
		}
	}
	p.beforeCopies = append(p.beforeCopies, func() error { return p.moveLayer(layer, p.inView(p.cargoHome())) })
}

// moveLayer moves a layer's files to where the view's folder dir keeps them. A file that is there already stays.
func (p *planner) moveLayer(layer, dir string) error {
	upper := jail.Upper(layer)
	err := filepath.WalkDir(upper, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		// Empty files were mountpoints, and devices are the overlay's marks for what was removed.
		if info.Size() == 0 || isLogOfStayingDatabase(path) {
			return nil
		}
		return p.moveIntoView(path, filepath.Join(dir, relative(upper, path)))
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(layer, layer+home.CarriedOverSuffix)
}

// isLogOfStayingDatabase tells whether path is a SQLite log whose database, which sorts before it, was not moved.
func isLogOfStayingDatabase(path string) bool {
	for _, suffix := range []string{"-wal", "-shm", "-journal"} {
		if database, ok := strings.CutSuffix(path, suffix); ok {
			return exists(database)
		}
	}
	return false
}

func (p *planner) moveIntoView(file, path string) error {
	g, _ := p.grantAt(path)
	source := map[jail.Access]string{jail.Private: g.Source, jail.Layered: jail.Upper(g.Layer)}[g.Access]
	if source == "" || g.Path == path {
		return nil
	}
	folder, err := p.openFolder(source)
	if err != nil {
		return err
	}
	dirName := filepath.Dir(relative(g.Path, path))
	if err := folder.Root.MkdirAll(dirName, 0o700); err != nil {
		return err
	}
	dir, err := folder.Root.OpenFile(dirName, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close() //nolint:errcheck // only a folder
	if err := unix.Renameat2(unix.AT_FDCWD, file, int(dir.Fd()), filepath.Base(path), unix.RENAME_NOREPLACE); err != unix.EEXIST {
		return err
	}
	return nil
}
