package mounts

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Holders returns the name and pid of each visible process that keeps the mount at point busy.
// It reads only /proc, since the mount may not answer.
func Holders(point string) (holders []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if holds(process, point) {
			command, _ := os.ReadFile(process + "/comm")
			holders = append(holders, fmt.Sprintf("%s (pid %s)", quote.Name(strings.TrimSuffix(string(command), "\n")), filepath.Base(process)))
		}
	}
	return holders
}

// holds reports whether process, a directory in /proc, has an open file, a working directory, a root or a mapping in point.
func holds(process, point string) bool {
	links, _ := filepath.Glob(process + "/fd/*")
	for _, link := range append(links, process+"/cwd", process+"/root") {
		target, _ := os.Readlink(link)
		if hostpath.Within(target, point) {
			return true
		}
	}
	mapped, _ := os.ReadFile(process + "/maps")
	return strings.Contains(string(mapped), " "+point+"/")
}

// Stale reports whether the server of the mount at point has gone. The kernel
// answers for a dead one at once, and never caches statfs.
func Stale(point string) bool {
	answer := make(chan error, 1)
	go func() { answer <- unix.Statfs(point, new(unix.Statfs_t)) }()
	select {
	case err := <-answer:
		return err == unix.ENOTCONN
	case <-time.After(2 * time.Second):
		return false
	}
}
