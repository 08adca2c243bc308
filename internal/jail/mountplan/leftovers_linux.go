package mountplan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// Warnings returns a warning for each effect of the command outside the root that the user would not expect. Call it once the jail has ended.
func (p *Plan) Warnings() (lines []string) {
	if names, place := p.madeBesideRoot(); len(names) > 0 {
		const shown = 3
		lines = append(lines, fmt.Sprintf("what was written beside the root (%s) is not on the host, but in the private home: %s",
			quote.List(names, shown), quote.Single(place)))
	}
	for _, path := range p.hostLogins {
		if !exists(path) {
			lines = append(lines, fmt.Sprintf("the login %s was removed during the run, so you are logged out outside too", quote.Single(path)))
		}
	}
	return lines
}

// madeBesideRoot lists the root's siblings that changed during the run, as after 'git worktree add ../x', and returns where they are stored.
// It finds none unless the root's parent is a private directory.
func (p *Plan) madeBesideRoot() (names []string, place string) {
	parent := filepath.Dir(p.rootPath)
	above, _ := p.grantAt(parent)
	if above.Access != jail.Private {
		return nil, ""
	}
	place = filepath.Join(above.Source, relative(above.Path, parent))
	if hostpath.RealPath(place) != place {
		return nil, "" // the sandbox has put a symlink there
	}
	entries, _ := os.ReadDir(place) // if the command made it unreadable, report nothing
	for _, entry := range entries {
		path := filepath.Join(parent, entry.Name())
		isMountpoint := path == p.rootPath || slices.ContainsFunc(p.Grants, func(g jail.Grant) bool { return hostpath.Within(g.Path, path) })
		if !isMountpoint && !strings.HasPrefix(entry.Name(), ".") && changedSince(filepath.Join(place, entry.Name()), p.started) {
			names = append(names, "../"+entry.Name())
		}
	}
	return names, place
}

// fileClock reads the clock from which files get their times, which can be a tick behind time.Now.
func fileClock() time.Time {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // every kernel has this clock
	return time.Unix(now.Unix())
}

func changedSince(path string, moment time.Time) bool {
	var st syscall.Stat_t
	return syscall.Lstat(path, &st) == nil && !time.Unix(st.Ctim.Unix()).Before(moment)
}
