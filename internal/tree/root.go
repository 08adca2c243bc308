package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Resolve gives a folder's absolute path, free of symlinks. role names it in errors.
func Resolve(role, dir string) (string, error) {
	path, err := filepath.Abs(dir)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	var info fs.FileInfo
	if err == nil {
		info, err = os.Stat(path)
	}
	switch {
	case dir == "" || errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("the %s %s does not exist; check the path, or create it with mkdir", role, quote.Single(dir))
	case err != nil:
		return "", fmt.Errorf("cannot reach the %s %s: %w; check the path and its permissions", role, quote.Single(dir), unwrapPathError(err))
	case !info.IsDir():
		return "", fmt.Errorf("the %s %s is not a folder; name a folder", role, quote.Single(dir))
	}
	return path, nil
}

func unwrapPathError(err error) error {
	if pathErr := new(fs.PathError); errors.As(err, &pathErr) {
		return pathErr.Err
	}
	return err
}

// Unservable is the error for a filesystem on which path rules would not hold.
type Unservable string

func (u Unservable) Error() string { return string(u) }

const errIgnoresCase Unservable = "its filesystem ignores letter case, so .ENV would get past a rule for .env"

// isCaseInsensitive looks up one of a folder's names in the other letter case. If the lookup succeeds and the listing lacks that
// spelling, the filesystem ignores case.
func (t *Tree) isCaseInsensitive(dir string) bool {
	var other string
	_ = t.ReadDir(dir, func(e vfs.Entry) bool {
		if swapped := strings.Map(swapCase, e.Name); strings.EqualFold(swapped, e.Name) && swapped != e.Name {
			other = swapped
		}
		return other == ""
	})
	if _, err := t.lstat(vfs.Join(dir, other)); other == "" || err != nil {
		return false
	}
	listed := false
	_ = t.ReadDir(dir, func(e vfs.Entry) bool {
		listed = e.Name == other
		return !listed
	})
	return !listed
}

func swapCase(r rune) rune {
	if r < unicode.MaxASCII && unicode.IsLetter(r) {
		return r ^ 'a' ^ 'A'
	}
	return r
}
