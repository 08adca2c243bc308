package policy

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandboxfs/sandboxfs/configs"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// source is a file or a preset.
type source struct {
	path      string // absolute for a file, relative to configs.Files for a preset
	name      string // as messages and records show it
	untrusted bool
}

// namesPreset reports whether text is a preset's name. A file's name has a slash or a dot.
func namesPreset(text string) bool { return !strings.ContainsAny(text, "/.") }

func presetSource(name string) source {
	path := "presets/" + name + ".yaml"
	return source{path: path, name: path}
}

func (l *loader) topSources(file string) ([]source, error) {
	if file == "" {
		own := source{path: filepath.Join(l.root, RootFile), name: RootFile, untrusted: true}
		if _, err := os.Lstat(own.path); errors.Is(err, fs.ErrNotExist) {
			return []source{presetSource("default")}, nil
		}
		return []source{presetSource("default"), own}, nil
	}
	if namesPreset(file) {
		// A preset wins over a file of the same name, because the agent may be able to write to the working directory.
		name, err := strictyaml.Choose("preset", file, Presets())
		if err == nil {
			return []source{presetSource(name)}, nil
		}
		if _, missing := os.Lstat(file); missing != nil {
			return nil, fmt.Errorf("--policy names no file, and an %w", err)
		}
	}
	path, err := filepath.Abs(file)
	return []source{{path: path, name: filepath.Base(path)}}, err
}

// baseSource resolves one entry of extends.
func (l *loader) baseSource(from source, item strictyaml.Value) (source, error) {
	text, err := item.Text()
	if err != nil {
		return source{}, err
	}
	if namesPreset(text) {
		name, err := item.OneOf("preset", Presets()...)
		preset := presetSource(name)
		preset.untrusted = from.untrusted
		return preset, err
	}
	base := source{path: filepath.Clean(text), name: text, untrusted: from.untrusted}
	if !filepath.IsAbs(text) {
		base.path = filepath.Join(filepath.Dir(from.path), text)
		base.name = filepath.Join(filepath.Dir(from.name), text)
	}
	if err := l.checkSource(base); err != nil {
		return source{}, item.Errorf("%v", err)
	}
	return base, nil
}

// checkSource checks that a policy file exists and is not a folder. An untrusted one must also be a regular file inside
// the root.
func (l *loader) checkSource(src source) error {
	info, err := os.Stat(src.path)
	if src.untrusted && !insideRoot(l.root, src.path) {
		return fmt.Errorf("%s leads outside the root, and %s may have come with a cloned repository; if you trust it, pass it with --policy",
			quote.Single(src.name), RootFile)
	}
	if err != nil {
		return fmt.Errorf("cannot read the policy %s: %w; check its path", quote.Single(src.path), errors.Unwrap(err))
	}
	if info.IsDir() || src.untrusted && !info.Mode().IsRegular() {
		return fmt.Errorf("the policy %s is not a plain file; name a YAML file", quote.Single(src.path))
	}
	return nil
}

// insideRoot reports whether path lies in root. Symlinks are resolved if path exists.
func insideRoot(root, path string) bool {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
		root, _ = filepath.EvalSymlinks(root)
	}
	_, isWithin := hostpath.Relative(path, root)
	return isWithin
}

func (l *loader) read(src source) ([]byte, error) {
	if !filepath.IsAbs(src.path) {
		return configs.Files.ReadFile(src.path)
	}
	if err := l.checkSource(src); err != nil {
		return nil, err
	}
	file, err := os.Open(src.path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the policy %s: %w; check its permissions", quote.Single(src.path), errors.Unwrap(err))
	}
	defer file.Close() //nolint:errcheck // only read
	data, err := io.ReadAll(io.LimitReader(file, int64(maxBytes-l.bytes+1)))
	l.bytes += len(data)
	if l.bytes > maxBytes {
		return nil, fmt.Errorf("with %s the policy is larger than %d MiB; use wildcards", quote.Single(src.name), maxBytes>>20)
	}
	l.policy.Files = append(l.policy.Files, src.path)
	return data, err
}
