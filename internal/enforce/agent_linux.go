package enforce

import (
	"path"
	"slices"
	"strconv"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/enforce/notify"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// bubblewrap is the name of the program with which agents make sandboxes of their own.
// Any process can take that name, so nothing that reaches the host may depend on it.
const bubblewrap = "bwrap"

// Agent describes what a known agent does in the root without its model having asked.
type Agent struct {
	// Placeholders match the empty files and directories that it makes for its own sandbox.
	Placeholders []string
	// Probes match what it looks at, by itself or through one of the programs that Helpers name.
	Probes  []string
	Helpers []string
	// Started, if not nil, is called when the hook reports the model's first tool call.
	Started func()
}

// MakesPlaceholder reports whether something empty that c creates at path is only for a sandbox inside this one.
func (e *Enforcer) MakesPlaceholder(c vfs.Caller, path string) bool {
	agent := e.root.options.Agent
	if agent != nil && inAgentsSession(c.TID) && matches(agent.Placeholders, e.pathForAgent(path)) {
		return true
	}
	return e.processes.Identify(c.TID).Command == bubblewrap
}

// isProbe reports whether a refused read or lookup is to go unrecorded, because nobody asked for it. It is refused all the same.
func (e *Enforcer) isProbe(c vfs.Caller, process notify.Process, d *authz.Decision) bool {
	if d.Op.Changes() || d.Failed {
		return false
	}
	if d.Op == groups.Stat && process.Command == bubblewrap {
		return true // it looks for each mount point before it makes one
	}
	agent := e.root.options.Agent
	if agent == nil || !matches(agent.Probes, e.pathForAgent(d.Path)) {
		return false
	}
	// A shell or cat has only the one thread.
	isAgent := inAgentsSession(c.TID) && hasSeveralThreads(process.PID)
	if isAgent && d.Op == groups.Stat && e.hasSeenCall.Load() {
		return false // an agent's file tools look a name up on any thread, before the hook hears of the call
	}
	if agent.isHelper(process) {
		return true
	}
	// An agent reads its settings on its main thread, and leaves its model's reads to other threads.
	return isAgent && int(c.TID) == process.PID
}

// isHelper reports whether a process is a helper that the agent itself has started. If the model's
// command had started it, it would be in the session of that command's shell.
func (a *Agent) isHelper(process notify.Process) bool {
	const maxComm = 15 // the kernel cuts a process's name to this length
	named := slices.ContainsFunc(a.Helpers, func(name string) bool { return name[:min(len(name), maxComm)] == process.Command })
	if !named {
		return false
	}
	if inAgentsSession(uint32(process.PID)) {
		return true
	}
	// Agents give some helpers a session of their own, but not git. A git that leads a session
	// is the model's: a shell that is given a single command replaces itself with it.
	if process.Command == "git" {
		return false
	}
	session, err := unix.Getsid(process.PID)
	return err == nil && session == process.PID
}

// pathForAgent is what an agent's patterns are matched against. They call a worktree's git directory .git, wherever it lies.
func (e *Enforcer) pathForAgent(name string) string {
	if e.prefix != "" {
		return path.Join(".git", name)
	}
	return name
}

// noteCall ends an agent's start, when its model is about to use a tool for the first time.
func (e *Enforcer) noteCall() {
	agent := e.options.Agent
	if agent == nil || e.hasSeenCall.Swap(true) {
		return
	}
	e.denials.drainLooks()
	if agent.Started != nil {
		agent.Started()
	}
}

// inAgentsSession tells an agent from its model's commands. The agent stays in the server's session,
// and starts each command in a new one with setsid(2), from which there is no way back.
func inAgentsSession(tid uint32) bool {
	if tid == 0 {
		return false
	}
	theirs, err := unix.Getsid(int(tid))
	if err != nil {
		return false
	}
	ours, err := unix.Getsid(0)
	return err == nil && theirs == ours
}

// hasSeveralThreads goes by the link count of the task directory, which is two more than the number of threads.
func hasSeveralThreads(pid int) bool {
	var st unix.Stat_t
	err := unix.Stat("/proc/"+strconv.Itoa(pid)+"/task", &st)
	return err == nil && st.Nlink > 3
}

func matches(globs []string, path string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) })
}
