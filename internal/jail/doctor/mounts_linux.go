package doctor

import (
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/mounts"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// answerTimeout is how long to wait for a FUSE server. A suspended server never answers.
const answerTimeout = 5 * time.Second

func fusermount() Finding {
	const needed = ", so mount needs root; run does not"
	if os.Geteuid() == 0 {
		return ok("root does not need it")
	}
	path, err := exec.LookPath("fusermount3")
	if err != nil {
		return lacking(Limited, "it is not on PATH"+needed, "install the fuse3 package")
	}
	if info, err := os.Stat(path); err != nil || info.Mode()&os.ModeSetuid == 0 {
		return lacking(Limited, quote.Single(path)+" is not setuid"+needed, "reinstall the fuse3 package")
	}
	if forbidden, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0); forbidden == 1 {
		return lacking(Limited, "setuid programs have no effect here"+needed, "start the container or service without no-new-privileges")
	}
	return ok(quote.Single(path) + " lets you mount without root")
}

func staleMounts() Finding {
	table, err := mounts.Table("self")
	if err != nil {
		return lacking(Limited, "cannot look for stale mounts: "+err.Error(), "mount /proc")
	}
	var stale []string
	for _, m := range table {
		if m.Type == "fuse.sandboxfs" && !answers(m.Point) {
			stale = append(stale, quote.Single(m.Point))
		}
	}
	if stale == nil {
		return ok("none is stale")
	}
	return lacking(Limited, "no server answers at "+strings.Join(stale, ", "), "run 'sandboxfs unmount' on each")
}

// answers reports whether the server of the mount at point responds. It uses statfs, which the kernel never answers from a cache.
func answers(point string) bool {
	answer := make(chan error, 1)
	go func() { answer <- unix.Statfs(point, new(unix.Statfs_t)) }()
	select {
	case err := <-answer:
		return err != unix.ENOTCONN && err != unix.ECONNABORTED
	case <-time.After(answerTimeout):
		return false
	}
}
