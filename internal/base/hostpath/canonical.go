package hostpath

import "path/filepath"

// Canonical returns the absolute form of path, with symlinks resolved. It returns "" if path does not exist or cannot be reached.
func Canonical(path string) string {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return ""
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return ""
	}
	return resolved
}
