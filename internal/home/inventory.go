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

// rootFile names the root whose store it lies in. Its time is that of the store's last use.
const rootFile = "root"

// formerLayers were the layers of a whole tool's or agent's folder, before there was a private home.
// The next run that needs one carries it over, and until then it may hold conversations.
var formerLayers = []string{"cargo", "claude", "codex", "gemini"}

// CarriedOverSuffix ends the name of such a layer once it is done. It keeps what a newer set of layers had too.
const CarriedOverSuffix = ".carried-over"

func isFormerLayer(name string) bool {
	return slices.Contains(formerLayers, strings.TrimSuffix(name, CarriedOverSuffix))
}

// isCacheLayer tells a cache's layer from one that holds what was installed, which is named for its path or for the hash of that.
func isCacheLayer(name string) bool {
	const hashLength = 64
	return !strings.Contains(name, "%") && len(name) != hashLength && !slices.Contains(formerLayers, name)
}

// Folders gives the two in which the stores lie.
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

// Name is that of the store's folders.
func (s *Store) Name() string { return filepath.Base(s.dir) }

// Root is "" if no run has used the store since it has had a home.
func (s *Store) Root() string { return s.root }

// Parts are the store's two folders.
func (s *Store) Parts() []string { return []string{s.dir, s.layers} }

// IsOrphan reports whether the root is known to be gone.
func (s *Store) IsOrphan() bool {
	_, err := os.Lstat(s.root)
	return s.root != "" && errors.Is(err, fs.ErrNotExist)
}

// noteUse records the root and the time. Without that, the home would only never be pruned.
func (s *Store) noteUse() {
	path := filepath.Join(s.dir, rootFile)
	if os.Chtimes(path, time.Time{}, time.Now()) != nil && os.WriteFile(path+".new", []byte(s.root), 0o600) == nil {
		_ = os.Rename(path+".new", path)
	}
}

// LastUse is when a run last started or ended.
func (s *Store) LastUse() (last time.Time) {
	if info, err := os.Stat(filepath.Join(s.dir, rootFile)); err == nil {
		return info.ModTime()
	}
	// Mounting a layer remakes a folder in its work folder.
	for _, layer := range s.allLayers() {
		if info, err := os.Stat(filepath.Join(layer, "work")); err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}

func (s *Store) allLayers() (paths []string) {
	sets, _ := os.ReadDir(s.layers) // a store need have none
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

// IfUnused calls act unless a run is using the store, and keeps new ones waiting meanwhile. It reports whether it did.
func (s *Store) IfUnused(act func()) bool {
	locks := []string{filepath.Join(s.dir, inUse)}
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
