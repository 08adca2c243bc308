package generated

import (
	"io"
	"os"
	"path"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/tree"
)

var (
	// knownNames are folder names that one tool each uses, and only for its output.
	knownNames = []string{
		"node_modules", "__pycache__", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".gradle", ".tox", ".dart_tool",
	}
	// markersInside are files that a tool puts at the top of a virtual environment or a build folder.
	markersInside = []string{"pyvenv.cfg", "CMakeCache.txt", "meson-private"}
	// markersBeside maps a build folder's usual name to the files beside it that show which tool fills it.
	markersBeside = map[string][]string{
		"target": {"Cargo.toml", "pom.xml"},
		"build":  {"build.gradle", "build.gradle.kts"},
		"_build": {"mix.exs", "dune-project"},
	}
)

// The file that marks a cache, as specified at https://bford.info/cachedir/.
const (
	cacheTag       = "CACHEDIR.TAG"
	cacheSignature = "Signature: 8a477f597d28d172789f06886806bc55"
)

// maxFolders bounds the size of Folders.cache.
const maxFolders = 200_000

// Folders finds the generated folders of one root. It is safe for concurrent use.
type Folders struct {
	tree    *tree.Tree
	started time.Time

	mu      sync.Mutex // guards all below
	ignorer *gitrepo.Ignorer
	// cache remembers each answer, so that a folder still counts as generated while rm -r removes its marker files.
	cache map[string]bool
}

// New finds the generated folders in t, which lies at root.
// Only a marker or an ignore file that is unchanged since started counts, so a sandbox cannot declare a folder generated.
func New(t *tree.Tree, root string, started time.Time) *Folders {
	f := &Folders{tree: t, started: started, ignorer: gitrepo.NewIgnorer(root), cache: map[string]bool{}}
	f.ignorer.Access = t.Path()
	f.ignorer.Trust = func(info os.FileInfo) bool {
		return !time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix()).After(started)
	}
	return f
}

// Contains reports whether the file at a path from the root lies in a generated folder. A nil Folders contains nothing.
func (f *Folders) Contains(file string) bool {
	if f == nil {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.covers(path.Dir(file))
}

// covers reports whether dir is generated, or lies in a folder that is.
func (f *Folders) covers(dir string) bool {
	if dir == "." {
		return false
	}
	covered, isKnown := f.cache[dir]
	if !isKnown {
		covered = f.covers(path.Dir(dir)) || f.isGenerated(dir)
		if len(f.cache) < maxFolders {
			f.cache[dir] = covered
		}
	}
	return covered
}

func (f *Folders) isGenerated(dir string) bool {
	const isDir = true
	if _, isIgnored := f.ignorer.Ignored(dir, isDir); !isIgnored {
		return false
	}
	parent, name := path.Split(dir)
	return slices.Contains(knownNames, name) || f.hasMarker(dir, markersInside) || f.hasMarker(parent, markersBeside[name]) || f.isTaggedCache(dir)
}

func (f *Folders) hasMarker(dir string, markers []string) bool {
	return slices.ContainsFunc(markers, func(marker string) bool {
		attr, err := f.tree.Stat(path.Join(dir, marker))
		return err == nil && !time.Unix(attr.Ctime.Sec, attr.Ctime.Nsec).After(f.started)
	})
}

func (f *Folders) isTaggedCache(dir string) bool {
	if !f.hasMarker(dir, []string{cacheTag}) {
		return false
	}
	file, _, err := f.tree.OpenContent(path.Join(dir, cacheTag))
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // only read
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(cacheSignature))))
	return string(start) == cacheSignature
}
