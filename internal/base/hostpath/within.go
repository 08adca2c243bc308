package hostpath

import (
	"path/filepath"
	"slices"
	"strings"
)

// Within reports whether path is dir or lies beneath it. Both must be clean, and either both absolute or both relative.
// It compares the text only, follows no symlink, and does not allocate.
func Within(path, dir string) bool {
	if dir == "." {
		return !filepath.IsAbs(path) && !Within(path, "..")
	}
	rest, hasPrefix := strings.CutPrefix(path, dir)
	if !hasPrefix {
		return false
	}
	return rest == "" || rest[0] == '/' || dir == "/"
}

// WithinAny reports whether path is [Within] one of dirs.
func WithinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}

// Relative returns path relative to dir, which is "." for dir itself. If path lies outside dir, or only one of the two is
// absolute, it returns "" and false. It compares the text only, as [Within] does, but cleans both paths first.
func Relative(path, dir string) (relative string, isWithin bool) {
	relative, err := filepath.Rel(dir, path)
	if err != nil || !filepath.IsLocal(relative) {
		return "", false
	}
	return relative, true
}
