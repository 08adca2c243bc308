package mountplan

import (
	"cmp"
	"crypto/rand"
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

// Earlier versions had no private home. They kept the agent's directory and cargo's in one overlay layer each, named for the program.
// This file migrates the content of those layers to the current layout.

// migrateLayers moves the agent's files out of its old layers. The most recently used layer goes first, so its files win.
func (f *agentFolder) migrateLayers() error {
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
	// Earlier versions copied these files whole, so remove the other projects' entries.
	for _, name := range f.HomeSettings {
		text, _ := f.private.Read(name)
		d, err := document.Parse(name, text)
		if err != nil || !f.dropOtherProjects(d) {
			continue
		}
		text, err = d.Render()
		if err != nil {
			return err
		}
		return f.private.Write(name, text)
	}
	return nil
}

// lastUse returns when a layer was last mounted. Each mount recreates a directory in "work", which updates the mtime of "work".
func lastUse(layer string) int64 {
	info, err := os.Stat(filepath.Join(layer, "work"))
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano()
}

// migrateCargoCaches splits the old layer for cargo. The caches are large, so each becomes a layer of its own with a single rename.
func (p *planner) migrateCargoCaches() {
	layer := p.Store.Layer("cargo")
	if !exists(layer) {
		return
	}
	for _, name := range []string{"registry", "git"} {
		cache := filepath.Join(jail.Upper(layer), name)
		info, err := os.Lstat(cache)
		if err != nil || !info.IsDir() {
			continue
		}
		newLayer := p.Store.Layer("cargo-" + name)
		if err := os.Mkdir(newLayer, 0o700); err != nil {
			continue
		}
		_ = os.Rename(cache, jail.Upper(newLayer)) // on failure, moveLayer moves it file by file
	}
	p.beforeCopies = append(p.beforeCopies, func() error { return p.moveLayer(layer, p.inView(p.cargoHome())) })
}

// moveLayer moves a layer's files into the storage behind dir, a directory in the view. It overwrites nothing.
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
		// Skip what has no size: empty files were mountpoints, and device nodes are overlayfs whiteouts.
		if info.Size() == 0 || isLogOfUnmovedDatabase(path) {
			return nil
		}
		return p.moveIntoView(path, filepath.Join(dir, relative(upper, path)))
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	kept := layer + home.CarriedOverSuffix
	if exists(kept) {
		kept = filepath.Join(kept, rand.Text()) // an earlier release has run since, and made the layer again
	}
	return os.Rename(layer, kept)
}

// isLogOfUnmovedDatabase reports whether path is a SQLite log whose database, which sorts before it, was not moved.
func isLogOfUnmovedDatabase(path string) bool {
	for _, suffix := range []string{"-wal", "-shm", "-journal"} {
		if database, ok := strings.CutSuffix(path, suffix); ok {
			return exists(database)
		}
	}
	return false
}

// moveIntoView moves file into the private directory or upper layer that backs path in the view, unless a file is already there.
func (p *planner) moveIntoView(file, path string) error {
	g, _ := p.grantAt(path)
	var source string
	switch g.Access {
	case jail.Private:
		source = g.Source
	case jail.Layered:
		source = jail.Upper(g.Layer)
	}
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
	err = unix.Renameat2(unix.AT_FDCWD, file, int(dir.Fd()), filepath.Base(path), unix.RENAME_NOREPLACE)
	if err == unix.EEXIST {
		return nil
	}
	return err
}
