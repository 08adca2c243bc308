// Package hostpath follows a path as the kernel would, and keeps what it passes.
// Whoever can change one of those steps decides where the path leads.
package hostpath

import (
	"os"
	"path/filepath"
	"strings"
)

// maxSymlinks is the kernel's own limit for one path.
const maxSymlinks = 40

// Resolve gives every folder and symlink met on the way along an absolute path,
// and where it ends, which need not exist.
func Resolve(path string) (steps []string, end string) {
	end = "/"
	for todo, links := strings.Split(path, "/"), 0; len(todo) > 0; {
		next := filepath.Join(end, todo[0])
		todo = todo[1:]
		steps = append(steps, next)
		if next == "/" {
			end = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil || links == maxSymlinks {
			end = next
			continue
		}
		links++
		todo = append(strings.Split(target, "/"), todo...)
		if filepath.IsAbs(target) {
			end = "/"
		}
	}
	return steps, end
}
