package home

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// rootFile is the file in a store that holds the root's path. Its mtime is the store's last use.
const rootFile = "root"

// legacyLayers name the layers that covered a tool's or an agent's whole folder in releases without a private home.
// The next run that needs one migrates it. Until then it may hold conversations.
var legacyLayers = []string{"cargo", "claude", "codex", "gemini"}

// CarriedOverSuffix is appended to a legacy layer's name once it is migrated. The layer keeps any files that a newer set of layers also had.
const CarriedOverSuffix = ".carried-over"

func isLegacyLayer(name string) bool {
	return slices.Contains(legacyLayers, strings.TrimSuffix(name, CarriedOverSuffix))
}

// isCacheLayer reports whether a layer holds a cache, and not installed software.
// An installation's layer is named after its escaped path, or after the hash of that path.
func isCacheLayer(name string) bool {
	const hashLength = 64
	return !strings.Contains(name, "%") && len(name) != hashLength && !slices.Contains(legacyLayers, name)
}

// Folders returns the two directories that contain the stores.
func Folders(stateDir string) (homes, layers string) {
	return filepath.Join(stateDir, "homes"), filepath.Join(stateDir, "layers")
}

// All gives each root's store.
func All(stateDir string) (stores []*Store) {
	homes, layers := Folders(stateDir)
	var names []string
	for _, dir := range []string{homes, layers} {
		entries, _ := os.ReadDir(dir) // absent until the first run
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		s := &Store{dir: filepath.Join(homes, name), layers: filepath.Join(layers, name)}
		root, _ := os.ReadFile(filepath.Join(s.dir, rootFile))
		s.root = string(root)
		stores = append(stores, s)
	}
	return stores
}

// Name returns the base name of the store's two directories.
func (s *Store) Name() string { return filepath.Base(s.dir) }

// Root returns the root's path, or "" if the store is from before private homes and no run has used it since.
func (s *Store) Root() string { return s.root }

// Parts are the store's two folders.
func (s *Store) Parts() []string { return []string{s.dir, s.layers} }

// IsOrphan reports whether the root is known to be gone.
func (s *Store) IsOrphan() bool {
	_, err := os.Lstat(s.root)
	return s.root != "" && errors.Is(err, fs.ErrNotExist)
}

// recordUse records the root's path and the time of use. It ignores errors, since their only effect is that the home is never pruned.
func (s *Store) recordUse() {
	path := filepath.Join(s.dir, rootFile)
	if err := os.Chtimes(path, time.Time{}, time.Now()); err == nil {
		return
	}
	if err := os.WriteFile(path+".new", []byte(s.root), 0o600); err != nil {
		return
	}
	_ = os.Rename(path+".new", path)
}

// LastUse is when a run last started or ended.
func (s *Store) LastUse() (last time.Time) {
	if info, err := os.Stat(filepath.Join(s.dir, rootFile)); err == nil {
		return info.ModTime()
	}
	// Without rootFile, use the mtime of overlayfs's work directories, which changes at each mount.
	for _, layer := range s.allLayers() {
		if info, err := os.Stat(filepath.Join(layer, "work")); err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}

func (s *Store) allLayers() (paths []string) {
	sets, _ := os.ReadDir(s.layers) // a store may have no layers
	for _, set := range sets {
		layers, _ := os.ReadDir(filepath.Join(s.layers, set.Name()))
		for _, layer := range layers {
			paths = append(paths, filepath.Join(s.layers, set.Name(), layer.Name()))
		}
	}
	return paths
}

// CacheLayers gives the layers that hold nothing but what can be fetched or built again.
func (s *Store) CacheLayers() []string {
	return slices.DeleteFunc(s.allLayers(), func(path string) bool { return !isCacheLayer(filepath.Base(path)) })
}

// IfUnused calls act unless a run is using the store, and reports whether it did. New runs wait until act returns.
func (s *Store) IfUnused(act func()) bool {
	locks := []string{filepath.Join(s.dir, inUseLockFile)}
	sets, _ := os.ReadDir(s.layers) // an earlier release locks only its set
	for _, set := range sets {
		locks = append(locks, filepath.Join(s.layers, set.Name()))
	}
	for _, path := range locks {
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			file, err = flock(file, unix.LOCK_EX|unix.LOCK_NB)
		}
		if err != nil {
			return false
		}
		defer unlock(file)
	}
	act()
	return true
}
