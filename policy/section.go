package policy

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

const (
	// maxNamedFile bounds a file that a section names, and maxNamedEntries a folder.
	maxNamedFile    = 32 << 20
	maxNamedEntries = 10_000
)

// Section is one key of one file, for the package that knows it to decode.
type Section struct {
	Value strictyaml.Value
	// Untrusted marks settings that came with the root, and so may only narrow.
	Untrusted bool

	// dir is the folder of its file, and root the sandbox's.
	dir, root string
}

func (l *loader) section(src source, v strictyaml.Value) Section {
	return Section{v, src.untrusted, filepath.Dir(src.path), l.root}
}

// File is one that has been read. Its Path is absolute, and its Name is for messages.
type File struct {
	Path, Name string
	Content    []byte
}

// FileBudget bounds what ReadFiles reads, over all its calls.
type FileBudget struct {
	Files, Bytes int
	files, bytes int
}

// ReadFile reads the file that a value in the section names, relative to the section's own.
// An untrusted section can name only what lies in the root.
func (s *Section) ReadFile(v strictyaml.Value) (path string, content []byte, err error) {
	if path, err = s.pathOf(v); err == nil {
		content, err = s.read(v, path)
	}
	return path, content, err
}

// ReadFiles is ReadFile for a value that may also name a folder. Beneath that it reads the files
// whose names are wanted, but for those under a name that starts with a dot.
func (s *Section) ReadFiles(v strictyaml.Value, wanted func(name string) bool, budget *FileBudget) (top string, files []File, err error) {
	if top, err = s.pathOf(v); err != nil {
		return "", nil, err
	}
	read := func(path string) error {
		content, err := s.read(v, path)
		if budget.files, budget.bytes = budget.files+1, budget.bytes+len(content); budget.files > budget.Files || budget.bytes > budget.Bytes {
			return v.Errorf("with this there are more than %d such files, or %s of them; name fewer", budget.Files, strictyaml.SizeText(int64(budget.Bytes)))
		}
		files = append(files, File{path, strings.TrimPrefix(path, s.dir+"/"), content})
		return err
	}
	if info, err := os.Stat(top); err != nil || !info.IsDir() || s.leaves(top) {
		err = read(top)
		return top, files, err
	}
	entries := 0
	err = fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(top, name)
		switch entries++; {
		case err != nil:
			return v.Errorf("cannot read %s: %v; check its permissions", quote.Single(path), errors.Unwrap(err))
		case entries > maxNamedEntries:
			return v.Errorf("%s holds more than %d entries; name a folder that has only these files", quote.Single(top), maxNamedEntries)
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			return map[bool]error{true: fs.SkipDir}[entry.IsDir()]
		case !entry.IsDir() && wanted(entry.Name()):
			return read(path)
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() && !entry.IsDir() {
			return v.Errorf("%s is a symlink to a folder, which is not followed; name it by itself", quote.Single(path))
		}
		return nil
	})
	return top, files, err
}

func (s *Section) pathOf(v strictyaml.Value) (string, error) {
	path, err := v.Text()
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.dir, path)
	}
	return filepath.Clean(path), err
}

func (s *Section) leaves(path string) bool {
	return s.Untrusted && !(&loader{root: s.root}).insideRoot(path)
}

func (s *Section) read(v strictyaml.Value, path string) (content []byte, err error) {
	if s.leaves(path) {
		return nil, v.Errorf("this leads outside the root, and %s may have come with a cloned repository; if you trust it, pass it with --policy", RootFile)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, v.Errorf("%s is not a plain file", quote.Single(path))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, v.Errorf("cannot read %s: %v; check its path", quote.Single(path), errors.Unwrap(err))
	}
	defer file.Close() //nolint:errcheck // only read
	if content, err = io.ReadAll(io.LimitReader(file, maxNamedFile+1)); len(content) > maxNamedFile {
		return nil, v.Errorf("%s is larger than %s", quote.Single(path), strictyaml.SizeText(maxNamedFile))
	}
	return content, err
}
