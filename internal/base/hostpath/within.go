package hostpath

import "strings"

// Within reports whether path is dir or lies beneath it. Both must be clean and absolute.
// It compares the text only, and follows no symlink.
func Within(path, dir string) bool {
	rest, hasPrefix := strings.CutPrefix(path, dir)
	if !hasPrefix {
		return false
	}
	return rest == "" || rest[0] == '/' || dir == "/"
}
