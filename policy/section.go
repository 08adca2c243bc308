package policy

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/setting"
)

// maxNamedFile bounds a file that a section names.
const maxNamedFile = 32 << 20

// Section is one key of one file, for the package that knows it to decode.
type Section struct {
	Value setting.Value
	// Untrusted marks settings that came with the root, and so may only narrow.
	Untrusted bool

	// dir is the folder of its file, and root the sandbox's.
	dir, root string
}

func (l *loader) section(src source, v setting.Value) Section {
	return Section{v, src.untrusted, filepath.Dir(src.path), l.root}
}

// ReadFile reads the file that a value in the section names, relative to the section's own.
// An untrusted section can name only what lies in the root.
func (s *Section) ReadFile(v setting.Value) (path string, content []byte, err error) {
	if path, err = v.Text(); err != nil {
		return "", nil, err
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(s.dir, path)
	}
	if s.Untrusted && !(&loader{root: s.root}).insideRoot(path) {
		return "", nil, v.Errorf("this leads outside the root, and %s may have come with a cloned repository; if you trust it, pass it with --policy", RootFile)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", nil, v.Errorf("%s is not a plain file", quote.Single(path))
	}
	file, err := os.Open(path)
	if err != nil {
		return "", nil, v.Errorf("cannot read %s: %v; check its path", quote.Single(path), errors.Unwrap(err))
	}
	defer file.Close() //nolint:errcheck // only read
	if content, err = io.ReadAll(io.LimitReader(file, maxNamedFile+1)); len(content) > maxNamedFile {
		return "", nil, v.Errorf("%s is larger than %s", quote.Single(path), setting.SizeText(maxNamedFile))
	}
	return path, content, err
}
