package policy

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

const (
	// maxNamedFile bounds the size of a file that a section names, and maxNamedEntries the entries in a folder that it
	// names.
	maxNamedFile    = 32 << 20
	maxNamedEntries = 10_000
)

// Section is one top-level key of one policy file, left for the package that owns the key to decode.
type Section struct {
	origin
	Value strictyaml.Value

	// dir is the folder of the policy file, and root is the sandbox's root.
	dir, root string
}

func (l *loader) section(src source, v strictyaml.Value) Section {
	return Section{origin: src.origin, Value: v, dir: filepath.Dir(src.path), root: l.root}
}

// File is a file that ReadFiles has read. Its Path is absolute, and its Name is for messages.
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
// Such a file is code, so call Loosens first.
func (s *Section) ReadFile(v strictyaml.Value) (path string, content []byte, err error) {
	if path, err = s.pathOf(v); err == nil {
		content, err = s.read(v, path)
	}
	return path, content, err
}

// ReadFiles is ReadFile for a value that may also name a folder. Beneath a folder it reads each file whose name wanted
// accepts, and skips files and folders whose names start with a dot.
func (s *Section) ReadFiles(v strictyaml.Value, wanted func(name string) bool, budget *FileBudget) (top string, files []File, err error) {
	if top, err = s.pathOf(v); err != nil {
		return "", nil, err
	}
	read := func(path string) error {
		content, err := s.read(v, path)
		budget.files++
		budget.bytes += len(content)
		if budget.files > budget.Files || budget.bytes > budget.Bytes {
			return v.Errorf("with this there are more than %d such files, or %s of them; name fewer", budget.Files, strictyaml.SizeText(int64(budget.Bytes)))
		}
		files = append(files, File{path, strings.TrimPrefix(path, s.dir+"/"), content})
		return err
	}
	if info, err := os.Stat(top); err != nil || !info.IsDir() {
		err = read(top)
		return top, files, err
	}
	entries := 0
	err = fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(top, name)
		entries++
		switch {
		case err != nil:
			return v.Errorf("cannot read %s: %v; check its permissions", quote.Single(path), errors.Unwrap(err))
		case entries > maxNamedEntries:
			return v.Errorf("%s holds more than %d entries; name a folder that has only these files", quote.Single(top), maxNamedEntries)
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case !entry.IsDir() && wanted(entry.Name()):
			return read(path)
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() && !entry.IsDir() {
			return v.Errorf("%s is a symlink to a folder, which is not followed; name it by itself", quote.Single(path))
		}
		return nil
	})
	if err != nil {
		return top, nil, err
	}
	// The folder counts as a file too, so that removing one from it ends the trust.
	return top, files, s.trust.check(trustKey(s.root, top), []byte(strconv.Itoa(len(files))))
}

func (s *Section) pathOf(v strictyaml.Value) (string, error) {
	path, err := v.Text()
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.dir, path)
	}
	return filepath.Clean(path), err
}

func (s *Section) read(v strictyaml.Value, path string) (content []byte, err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, v.Errorf("%s is not a plain file", quote.Single(path))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, v.Errorf("cannot read %s: %v; check its path", quote.Single(path), errors.Unwrap(err))
	}
	defer file.Close() //nolint:errcheck // only read
	content, err = io.ReadAll(io.LimitReader(file, maxNamedFile+1))
	if len(content) > maxNamedFile {
		return nil, v.Errorf("%s is larger than %s", quote.Single(path), strictyaml.SizeText(maxNamedFile))
	}
	if err != nil {
		return nil, err
	}
	return content, s.trust.check(trustKey(s.root, path), content)
}
