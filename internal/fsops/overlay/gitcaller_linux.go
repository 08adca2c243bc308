package overlay

// Any process can claim to be git. That gets it private copies which are checked when it ends, and nothing on the host.

import (
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/procstatus"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

const gitName = "git"

var (
	// checkoutCommands bring the work tree to what git has stored.
	checkoutCommands = []string{
		"checkout", "switch", "restore", "reset", "merge", "pull", "rebase", "cherry-pick", "revert", "am", "stash", "bisect",
		"clone", "worktree", "submodule", "submodule--helper", "sparse-checkout", "read-tree", "checkout-index", "merge-recursive",
	}
	// optionsWithValue are git's own options whose value is the next argument.
	optionsWithValue = []string{"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source", "--super-prefix"}
)

// gitCaller is a run of git that changes a work tree.
type gitCaller struct {
	// pid is that of the outermost git, which may have started others.
	pid int
	// isPatch says that it is git apply. That removes every file before it writes the first, so it must not be stopped halfway.
	isPatch bool
	// mayStash says that it may apply a stash, whose removals the index does not show.
	mayStash bool
}

func (o *FS) isGit(c vfs.Caller) bool { return o.Enforcer().ProcessOf(c).Command == gitName }

// identifyGit sets ch.git. The caller holds no lock, because reading a command line can fault a page in from the mount.
// It is only for operations on names, during which the calling thread does not hold its memory's lock.
func (o *FS) identifyGit(ch *change) {
	if !o.isGit(ch.caller) || o.finder.IsInGitDir(ch.path) {
		return
	}
	if d := ch.refusal(o.binding()); d.Verdict == policy.Ask && o.Enforcer().CanAsk() {
		return // git is asked about like any other program
	}
	ch.git = o.checkoutOf(ch.caller)
}

// checkoutOf gives nil unless the caller is a git command that changes a work tree. The caller holds no lock.
func (o *FS) checkoutOf(c vfs.Caller) *gitCaller {
	const maxNesting = 8
	var git gitCaller
	var commands []string
	pid := o.Enforcer().ProcessOf(c).PID
	for range maxNesting {
		status, _ := procstatus.Read(pid) // a process that is gone has no name
		if status.Field("Name") != gitName {
			break
		}
		git.pid = pid
		commands = append(commands, subcommandOf(pid))
		pid, _ = strconv.Atoi(status.Field("PPid"))
	}
	isCheckout := slices.ContainsFunc(commands, func(command string) bool { return slices.Contains(checkoutCommands, command) })
	git.isPatch = !isCheckout && slices.Contains(commands, "apply")
	git.mayStash = slices.Contains(commands, "stash")
	if !isCheckout && !git.isPatch {
		return nil
	}
	return &git
}

// subcommandOf gives the first argument of a git process that is no option.
func subcommandOf(pid int) string {
	const maxCommandLine = 64 << 10
	file, err := os.Open("/proc/" + strconv.Itoa(pid) + "/cmdline")
	if err != nil {
		return ""
	}
	defer file.Close() //nolint:errcheck // only read
	text, _ := io.ReadAll(io.LimitReader(file, maxCommandLine))
	arguments := strings.Split(string(text), "\x00")
	for i := 1; i < len(arguments); i++ {
		if slices.Contains(optionsWithValue, arguments[i]) {
			i++
		} else if !strings.HasPrefix(arguments[i], "-") {
			return arguments[i]
		}
	}
	return ""
}
