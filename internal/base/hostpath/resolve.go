// Package hostpath resolves and compares paths on the host.
package hostpath

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// MaxSymlinks is the kernel's own limit for one path.
const MaxSymlinks = 40

// Step is one name on the way along a path.
type Step struct {
	// Path is clean and absolute. The symlinks above its last name have been followed.
	Path string
	// IsLast says that nothing follows the name, not even a slash.
	IsLast bool
}

// Walk follows path from the absolute directory start, one name at a time, and returns where it ends.
// It reads nothing itself: visit returns the target of a step that is a symlink to follow, and "" for any other step.
// An empty name, "." and ".." are steps too. Walk stops at visit's first error, and with ELOOP after MaxSymlinks.
func Walk(start, path string, visit func(Step) (target string, err error)) (end string, err error) {
	end = start
	todo := strings.Split(path, "/")
	links := 0
	for len(todo) > 0 {
		next := filepath.Join(end, todo[0])
		todo = todo[1:]
		target, err := visit(Step{Path: next, IsLast: len(todo) == 0})
		if err != nil {
			return "", err
		}
		if target == "" {
			end = next
			continue
		}
		if links == MaxSymlinks {
			return "", syscall.ELOOP
		}
		links++
		todo = append(strings.Split(target, "/"), todo...)
		if filepath.IsAbs(target) {
			end = "/"
		}
	}
	return end, nil
}

// Resolve follows an absolute path as the kernel would. It returns every directory and symlink on the way, and the final path,
// which need not exist. Whoever can change one of the steps decides where the path leads.
// After MaxSymlinks it follows no more of them, so a loop ends at one of its own symlinks.
func Resolve(path string) (steps []string, end string) {
	links := 0
	// Walk cannot fail here, because the visitor returns no error and stays within the limit.
	end, _ = Walk("/", path, func(step Step) (string, error) {
		steps = append(steps, step.Path)
		if step.Path == "/" || links == MaxSymlinks {
			return "", nil
		}
		target, err := os.Readlink(step.Path)
		if err != nil {
			return "", nil // the step is missing, or is not a symlink
		}
		links++
		return target, nil
	})
	return steps, end
}

// RealPath returns only the final path of [Resolve]. Unlike filepath.EvalSymlinks, it does not need that path to exist.
func RealPath(path string) string {
	_, end := Resolve(path)
	return end
}
