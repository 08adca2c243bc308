// Package hostpath resolves and compares paths on the host.
package hostpath

import (
	"os"
	"path/filepath"
	"strings"
)

// maxSymlinks is the kernel's own limit for one path.
const maxSymlinks = 40

// Resolve follows an absolute path as the kernel would. It returns every directory and symlink on the way, and the final path,
// which need not exist. Whoever can change one of the steps decides where the path leads.
func Resolve(path string) (steps []string, end string) {
	end = "/"
	todo := strings.Split(path, "/")
	links := 0
	for len(todo) > 0 {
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
