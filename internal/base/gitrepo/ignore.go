package gitrepo

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxFolders bounds the folders that an Ignorer remembers.
const maxFolders = 100_000

// Ignorer tells which paths beneath a root git ignores, in nested repositories too.
// It reads each ignore file once. It is not safe for concurrent use.
type Ignorer struct {
	root string
	// Access, if not "", is the path by which to read the root, because a mount covers it.
	Access string
	// Trust, if not nil, is asked about each ignore file. If it refuses one, nothing in or beneath that file's folder counts
	// as ignored.
	Trust func(os.FileInfo) bool
	// Removed has the content of ignore files that are gone, by their paths from the root.
	Removed map[string][]byte

	folders map[string]*folder
}

// folder holds the ignore rules that apply to the entries of one directory.
type folder struct {
	repository *repository
	// files are the ignore files that apply, from the lowest precedence to the highest.
	files []ignoreFile
	// ignoredAs is the topmost ignored folder among this one and its ancestors, or "".
	ignoredAs string
}

type ignoreFile struct {
	dir      string
	patterns []pattern
}

type repository struct {
	top string
	// tracked is sorted, and is read at its first use.
	tracked []string
	isRead  bool
}

// NewIgnorer takes an absolute root with no symlink in it.
func NewIgnorer(root string) *Ignorer { return &Ignorer{root: root, folders: map[string]*folder{}} }

// Ignored returns the topmost ignored path among path and its ancestors. Both paths are relative to the root. A file
// that git tracks is never ignored.
func (i *Ignorer) Ignored(path string, isDir bool) (highest string, ok bool) {
	if path == "." || !filepath.IsLocal(path) {
		return "", false
	}
	absolute := filepath.Join(i.root, path)
	above := i.folder(filepath.Dir(absolute))
	switch {
	case isDir:
		highest = i.folder(absolute).ignoredAs
	case above.ignoredAs != "":
		highest = above.ignoredAs
	case above.ignores(absolute, isDir):
		highest = absolute
	}
	if highest == "" || i.tracks(above.repository, absolute) {
		return "", false
	}
	return strings.TrimPrefix(highest, i.root+"/"), true
}

// ReadIndex reads the index of the root's repository now, and not at its first use.
func (i *Ignorer) ReadIndex() { i.tracks(i.folder(i.root).repository, i.root) }

// folder returns the ignore rules for the absolute path dir, and caches them.
func (i *Ignorer) folder(dir string) *folder {
	if f := i.folders[dir]; f != nil {
		return f
	}
	f := &folder{}
	_, err := os.Lstat(i.access(filepath.Join(dir, ".git")))
	isTop := err == nil
	isBeneathRoot := strings.HasPrefix(dir, i.root+"/")
	if isBeneathRoot || !isTop && dir != "/" {
		*f = *i.folder(filepath.Dir(dir))
	}
	// The root itself never counts as ignored, even if the repository around it ignores it.
	const isDir = true
	if isBeneathRoot && f.ignoredAs == "" && f.ignores(dir, isDir) {
		f.ignoredAs = dir
	}
	if isTop {
		f.repository = &repository{top: dir}
		f.files = []ignoreFile{i.read(dir, globalIgnoreFile()), i.read(dir, i.excludeFile(dir))}
	}
	if f.ignoredAs == "" && (f.repository != nil || isBeneathRoot || dir == i.root) {
		own := i.read(dir, filepath.Join(dir, ".gitignore"))
		if len(own.patterns) > 0 {
			f.files = append(slices.Clip(f.files), own)
		}
		if isBeneathRoot && own.ignoresAll() {
			f.ignoredAs = dir
		}
	}
	if len(i.folders) == maxFolders {
		clear(i.folders)
	}
	i.folders[dir] = f
	return f
}

// ignores reports whether path is ignored. As in git, the last pattern that matches decides.
func (f *folder) ignores(path string, isDir bool) bool {
	for _, file := range slices.Backward(f.files) {
		names := strings.Split(strings.TrimPrefix(path[len(file.dir):], "/"), "/")
		for _, p := range slices.Backward(file.patterns) {
			if p.matches(names, isDir) {
				return !p.negated
			}
		}
	}
	return false
}

// ignoresAll reports whether the file's only pattern is *, as in the .gitignore that tools put in a virtual environment or a cache.
func (f ignoreFile) ignoresAll() bool {
	if len(f.patterns) != 1 {
		return false
	}
	only := f.patterns[0]
	return !only.negated && !only.foldersOnly && slices.Equal(only.names, []string{"**", "*"})
}

// read gives the patterns in the file at path, which apply beneath dir.
func (i *Ignorer) read(dir, path string) ignoreFile {
	stat := os.Stat
	if filepath.Dir(path) == dir {
		stat = os.Lstat // git follows no symlink in the work tree
	}
	info, err := stat(i.access(path))
	if err != nil {
		return ignoreFile{dir, parsePatterns(i.Removed[strings.TrimPrefix(path, i.root+"/")])}
	}
	if !info.Mode().IsRegular() {
		return ignoreFile{dir: dir}
	}
	if i.Trust != nil && !i.Trust(info) {
		return ignoreFile{dir, parsePatterns([]byte("!*"))} // the untrusted file may once have un-ignored any path
	}
	text, _ := readRegularFile(i.access(path)) // git also skips an ignore file that it cannot read
	return ignoreFile{dir, parsePatterns(text)}
}

// access returns the path by which to read a file, which is through Access if the file is beneath the root.
func (i *Ignorer) access(path string) string {
	if rest, ok := strings.CutPrefix(path, i.root+"/"); ok && i.Access != "" {
		return i.Access + "/" + rest
	}
	return path
}

func (i *Ignorer) excludeFile(top string) string {
	dir, err := gitDir(i.access(filepath.Join(top, ".git")))
	if err != nil {
		return ""
	}
	if common := readPathFile(dir, "commondir"); common != "" {
		dir = common
	}
	return filepath.Join(dir, "info", "exclude")
}

// globalIgnoreFile gives what core.excludesFile names in the user's own config, or else git's default. It gives "" if
// there is no such path.
func globalIgnoreFile() string {
	home, _ := os.UserHomeDir()
	configDir := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), joinIfSet(home, ".config"))
	file := joinIfSet(configDir, "git/ignore")
	for _, config := range []string{joinIfSet(configDir, "git/config"), joinIfSet(home, ".gitconfig"), os.Getenv("GIT_CONFIG_GLOBAL")} {
		text, _ := readRegularFile(config)
		entries, _ := ParseConfig(text)
		for _, e := range entries {
			if e.Name() == "core.excludesfile" {
				file = e.Value
			}
		}
	}
	if rest, ok := strings.CutPrefix(file, "~/"); ok {
		return joinIfSet(home, rest)
	}
	return file
}

// joinIfSet is filepath.Join, but gives "" if dir is "". Otherwise a missing HOME would make the path relative to the
// working directory, where the project could supply the file.
func joinIfSet(dir, name string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, name)
}

// tracks reports whether a repository tracks path, or anything beneath it.
func (i *Ignorer) tracks(r *repository, path string) bool {
	if r == nil {
		return false
	}
	if !r.isRead {
		entries, _ := readEntries(i.access(filepath.Join(r.top, ".git"))) // git cannot use a damaged index either
		for _, e := range entries {
			r.tracked = append(r.tracked, e.path)
		}
		slices.Sort(r.tracked)
		r.isRead = true
	}
	name := strings.TrimPrefix(path[len(r.top):], "/")
	if _, found := slices.BinarySearch(r.tracked, name); found {
		return true
	}
	next, _ := slices.BinarySearch(r.tracked, name+"/")
	return next < len(r.tracked) && strings.HasPrefix(r.tracked[next], name+"/")
}
