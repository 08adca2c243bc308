package policy

import (
	"errors"
	"fmt"
	"io"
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
	origin
	path string // absolute for a file, relative to configs.Files for a preset
	name string // as messages and records show it
	// base is the folder that its patterns start from, relative to the root.
	base string
}

func (s source) isPreset() bool { return !filepath.IsAbs(s.path) }

// bases gives the folders that the patterns start from. A preset is about the whole project too, since it names git's files.
func (s source) bases() []string {
	switch {
	case s.base == ".":
		return nil
	case s.isPreset():
		return []string{".", s.base}
	}
	return []string{s.base}
}

// namesPreset reports whether text is a preset's name. A file's name has a slash or a dot.
func namesPreset(text string) bool { return !strings.ContainsAny(text, "/.") }

// presetSource gives a preset for the source that names it. A preset needs no trust.
func presetSource(name string, from source) source {
	path := "presets/" + name + ".yaml"
	return source{path: path, name: path, base: from.base}
}

func (l *loader) loadFlag(text string) error {
	from := source{base: l.policy.Start}
	if namesPreset(text) {
		// A preset wins over a file of the same name, because the agent may be able to write to the working directory.
		name, err := strictyaml.Choose("preset", text, Presets())
		if name == defaultPreset {
			l.extendsDefault = true
			return nil
		}
		if err == nil {
			return l.loadTop(presetSource(name, from))
		}
		if _, missing := os.Lstat(text); missing != nil {
			return fmt.Errorf("--policy names no file, and an %w", err)
		}
	}
	path, err := filepath.Abs(text)
	if err != nil {
		return err
	}
	if l.isRootFile(path) {
		// The user has named this very file, and so trusts it. It is about the root, wherever the command starts.
		l.namesRootFile = true
		l.policy.Start = "."
	}
	return l.loadTop(source{path: path, name: filepath.Base(path), base: l.policy.Start})
}

// fileSource gives a file for the source that extends it. The root's own policy keeps its own base and its own trust.
func (l *loader) fileSource(path, name string, from source) source {
	if l.isRootFile(path) && !l.namesRootFile {
		return l.rootFileSource()
	}
	return source{origin: from.origin, path: path, name: name, base: from.base}
}

func (l *loader) rootFileSource() source {
	return source{origin: origin{fromProject: true, trust: l.projectTrust}, path: filepath.Join(l.root, RootFile), name: RootFile, base: "."}
}

func (l *loader) isRootFile(path string) bool {
	return filepath.Base(path) == RootFile && hostpath.Canonical(filepath.Dir(path)) == hostpath.Canonical(l.root)
}

// baseSource resolves one entry of extends. It gives the zero source for one that is about the default preset.
func (l *loader) baseSource(from source, item strictyaml.Value) (source, error) {
	text, err := item.Text()
	if err != nil {
		return source{}, err
	}
	if namesPreset(text) {
		return l.namedPreset(from, item)
	}
	base := l.fileSource(filepath.Clean(text), text, from)
	if !filepath.IsAbs(text) {
		base = l.fileSource(filepath.Join(filepath.Dir(from.path), text), filepath.Join(filepath.Dir(from.name), text), from)
	}
	if from.fromProject && !insideRoot(l.root, base.path) {
		if err := from.Loosens(item, leavesRoot); err != nil {
			return source{}, err
		}
	}
	if err := l.checkSource(base); err != nil {
		return source{}, item.Errorf("%v", err)
	}
	return base, nil
}

func (l *loader) namedPreset(from source, item strictyaml.Value) (source, error) {
	name, err := item.OneOf("preset", append(Presets(), noPreset)...)
	switch name {
	case noPreset:
		l.extendsNone = true
		return source{}, from.Loosens(item, "leaves the default preset out")
	case defaultPreset:
		l.extendsDefault = true
		return source{}, nil
	}
	return presetSource(name, from), err
}

const leavesRoot = "loads a file from outside the root"

// checkSource checks that a policy file exists and is not a folder. A project's must be a regular file, so that reading it ends.
func (l *loader) checkSource(src source) error {
	info, err := os.Stat(src.path)
	if !src.IsTrusted() && !insideRoot(l.root, src.path) {
		return fmt.Errorf("%s leads outside the root, and may have come with a cloned repository; if you trust it, run 'sandboxfs trust'",
			quote.Single(src.name))
	}
	if err != nil {
		return fmt.Errorf("cannot read the policy %s: %w; check its path", quote.Single(src.path), errors.Unwrap(err))
	}
	if info.IsDir() || src.fromProject && !info.Mode().IsRegular() {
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

// trustKey is a file's name in a Trust.
func trustKey(root, path string) string {
	if inside, isWithin := hostpath.Relative(path, root); isWithin {
		return inside
	}
	return path
}

func (l *loader) read(src source) ([]byte, error) {
	if src.isPreset() {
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
	if err != nil {
		return nil, err
	}
	return data, src.trust.check(trustKey(l.root, src.path), data)
}
