package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/policy"
)

const (
	addedFolder = "rules"
	regoSuffix  = ".rego"
	maxAdded    = 1 << 20
)

// ForGuards loads the user's settings and added rules, which apply to every policy.
func ForGuards() (guard.User, error) {
	settings, err := Load()
	if err != nil {
		return guard.User{}, err
	}
	files, err := readAddedRules()
	return guard.User{Config: settings.All, Added: files}, err
}

// readAddedRules reads the Rego files in the user's rules directory.
func readAddedRules() (files []policy.File, err error) {
	dir, err := sessionstore.ConfigPath()
	if err != nil {
		return nil, nil // a user with no home has none
	}
	entries, err := os.ReadDir(filepath.Join(dir, addedFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read your rules: %w; check the permissions", err)
	}
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasSuffix(name, regoSuffix) || strings.HasPrefix(name, ".") {
			continue
		}
		file, err := readRules(filepath.Join(dir, addedFolder, name))
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func readRules(path string) (file policy.File, err error) {
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxAdded) {
		return file, fmt.Errorf("%s is not a plain file of at most %d MiB; name one file of rules", quote.Single(path), maxAdded>>20)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return file, fmt.Errorf("cannot read %s: %w; check its path", quote.Single(path), errors.Unwrap(err))
	}
	return policy.File{Path: path, Name: path, Content: content}, nil
}

// Added is a file of rules that has been installed.
type Added struct {
	guard.AddedRules
	Path     string
	Replaced bool
}

// Add copies a Rego file into the user's rules directory, from which every policy loads it. It copies nothing if the file would not load.
func Add(source string) (a Added, err error) {
	stem := strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))
	if !strings.EqualFold(filepath.Ext(source), regoSuffix) || stem == "" || stem[0] == '.' {
		return a, fmt.Errorf("%s is not named like a file of Rego; call it NAME.rego", quote.Single(source))
	}
	dir, err := sessionstore.ConfigPath()
	if err != nil {
		return a, err
	}
	file, err := readRules(source)
	if err != nil {
		return a, err
	}
	a.Path = filepath.Join(dir, addedFolder, stem+regoSuffix)
	others, err := readAddedRules()
	if err != nil {
		return a, err
	}
	others = slices.DeleteFunc(others, func(other policy.File) bool { return other.Path == a.Path })
	a.AddedRules, err = guard.CheckAdded(file, stem, others)
	if err != nil {
		return a, err
	}
	_, err = os.Lstat(a.Path)
	a.Replaced = err == nil
	return a, replace(a.Path, file.Content)
}

// replace writes a file atomically. If path is a symlink, as into a dotfiles repository, it replaces the target and keeps the link.
func replace(path string, content []byte) error {
	mode := fs.FileMode(0o644)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		if info, err := os.Stat(target); err == nil {
			path = target
			mode = info.Mode().Perm()
		}
	}
	if err := writeAndRename(path, content, mode); err != nil {
		return fmt.Errorf("cannot write %s: %w; this must be done outside any sandbox, by the folder's owner", quote.Single(path), err)
	}
	return nil
}

// writeAndRename writes content to a temporary file in path's directory, and renames that file to path.
func writeAndRename(path string, content []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(dir, ".new-")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name()) //nolint:errcheck // already gone after a successful rename
	_, err = temporary.Write(content)
	err = errors.Join(err, temporary.Chmod(mode), temporary.Sync(), temporary.Close())
	if err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}
