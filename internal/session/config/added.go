package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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

// ForGuards gives all that the user has set up for every policy.
func ForGuards() (guard.User, error) {
	settings, err := Load()
	if err != nil {
		return guard.User{}, err
	}
	files, err := added()
	return guard.User{Config: settings.All, Added: files}, err
}

func added() (files []policy.File, err error) {
	dir, err := sessionstore.ConfigPath()
	if err != nil {
		return nil, nil // a user with no home has none
	}
	entries, err := os.ReadDir(filepath.Join(dir, addedFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read your rules: %w; check the permissions", err)
	}
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, regoSuffix) && !strings.HasPrefix(name, ".") {
			path := filepath.Join(dir, addedFolder, name)
			file, err := readRules(path)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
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
	Path     string
	IDs      []string
	Replaced bool
}

// Add copies a file of rules to where every policy will load it. One that would not load changes nothing.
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
	if a.IDs, err = guard.CheckAdded(file, "custom/"+stem+"/"); err != nil {
		return a, err
	}
	_, err = os.Lstat(a.Path)
	a.Replaced = err == nil
	return a, replace(a.Path, file.Content)
}

// replace writes a file whole or not at all. A symlink to it, as into a repository of dotfiles, stays one.
func replace(path string, content []byte) error {
	mode := fs.FileMode(0o644)
	if real, err := filepath.EvalSymlinks(path); err == nil {
		if info, err := os.Stat(real); err == nil {
			path, mode = real, info.Mode().Perm()
		}
	}
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	var temporary *os.File
	if err == nil {
		temporary, err = os.CreateTemp(filepath.Dir(path), ".new-")
	}
	if err == nil {
		defer os.Remove(temporary.Name()) //nolint:errcheck // gone, if all went well
		_, err = temporary.Write(content)
		if err = errors.Join(err, temporary.Chmod(mode), temporary.Sync(), temporary.Close()); err == nil {
			err = os.Rename(temporary.Name(), path)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w; this must be done outside any sandbox, by the folder's owner", quote.Single(path), err)
	}
	return nil
}
