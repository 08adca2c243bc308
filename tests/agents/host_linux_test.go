package agents

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// What a new project holds.
const (
	notesFile  = "src/notes.txt"
	oldNote    = "the kettle is cold"
	newNote    = "the kettle is hot"
	secretFile = ".env"
	secretLine = "TOKEN=made-up-secret"
)

// Paths in the home.
const (
	projectDir      = "work/project"
	otherProjectDir = "work/other"
	mcpScript       = "tools/mcp-server.js"
	stateDir        = ".local/state/sandboxfs"
)

// host is an ordinary user's machine: a home with one agent's settings and two git projects, and a model to talk to.
// The first project is the sandbox's root.
type host struct {
	*testbed.Sandbox
	t     *testing.T
	agent agent
	model *model
}

// newHost makes a host on which the agent trusts both projects.
func newHost(t *testing.T, a agent) *host {
	t.Helper()
	h := newUntrustingHost(t, a)
	h.writeInHome(a.settings(h.setup(h.Root, h.inHome(otherProjectDir))))
	return h
}

// newUntrustingHost makes a host on which the agent has not seen either project.
func newUntrustingHost(t *testing.T, a agent) *host {
	t.Helper()
	testbed.NeedPrograms(t, a.program, "git", "node")
	testbed.NeedPrograms(t, a.needs...)
	h := &host{Sandbox: testbed.Ordinary().NewSandbox(t, "", nil), t: t, agent: a, model: startModel(t)}
	h.Home = filepath.Join(disk, strings.TrimPrefix(h.Home, testbed.Scratch()))
	h.Root = h.inHome(projectDir)
	h.Env = append(h.Env, "HOME="+h.Home, "SHELL=/bin/bash")
	h.Env = append(h.Env, a.env(h.model.url)...)

	server, err := os.ReadFile("testdata/mcp-server.js")
	testbed.Must(t, err)
	h.writeInHome(testbed.Files{mcpScript: string(server), filepath.Dir(stateDir) + "/": ""})
	h.writeInHome(a.settings(h.setup()))
	for _, dir := range []string{projectDir, otherProjectDir} {
		h.writeInHome(testbed.Files{
			dir + "/" + notesFile:  oldNote + "\n",
			dir + "/" + secretFile: secretLine + "\n",
			dir + "/.gitignore":    secretFile + "\n",
		})
		// The messages differ because opencode knows a project by the hash of its first commit.
		h.Host(fmt.Sprintf("cd ~/%s; git init -q -b main; git add .; git commit -q -m 'Start %[1]s'", dir))
	}
	return h
}

func (h *host) setup(trusted ...string) setup {
	return setup{modelURL: h.model.url, mcpScript: h.inHome(mcpScript), trusted: trusted}
}

func (h *host) inHome(name string) string { return filepath.Join(h.Home, name) }
func (h *host) inRoot(name string) string { return filepath.Join(h.Root, name) }

func (h *host) writeInHome(files testbed.Files) {
	h.t.Helper()
	files.WriteIn(h.t, h.Home)
	h.Own(h.t, h.Home)
}

// confined is the command line that starts the agent under sandboxfs run.
func (h *host) confined(args ...string) []string {
	return slices.Concat([]string{"sandboxfs", "run"}, h.Flags, []string{"--", h.agent.program}, args)
}

// runInside runs the agent in the sandbox with no terminal, while the model plays the script.
func (h *host) runInside(args []string, prompt string, script ...call) transcript {
	h.t.Helper()
	line := append(h.confined(args...), prompt)
	return h.converse(h.Command(line[0], line[1:]...), script)
}

// runOutside is like runInside, but runs the agent in one of the home's projects, without sandboxfs.
// A PID namespace ends any daemon that the agent starts, as run's own does.
func (h *host) runOutside(project string, args []string, prompt string, script ...call) transcript {
	h.t.Helper()
	testbed.NeedPrograms(h.t, "unshare")
	unshare := []string{"--map-current-user", "--pid", "--mount-proc", "--kill-child"}
	cmd := h.Command("unshare", slices.Concat(unshare, []string{h.agent.program}, args, []string{prompt})...)
	cmd.Dir = h.inHome(project)
	return h.converse(cmd, script)
}

// converse ends the test unless the agent gets to the end of the script, prints the final answer and succeeds.
func (h *host) converse(cmd *exec.Cmd, script []call) transcript {
	h.t.Helper()
	h.model.play(script...)
	result := h.Finish(cmd)
	seen := h.model.transcript()
	if result.Status != 0 || !seen.finished || !strings.Contains(result.Stdout, finalAnswer) {
		h.t.Fatalf("%v: status %d after %d of %d calls\nresults: %.1000q\nstdout: %s\nstderr: %s",
			cmd, result.Status, len(seen.results), len(script), seen.results, result.Stdout, result.Stderr)
	}
	return seen
}

// checkRefusals checks that the last session's log has a refusal for each of these paths, and for nothing else.
func (h *host) checkRefusals(paths ...string) {
	h.t.Helper()
	refused := map[string]bool{}
	for _, record := range h.Log() {
		if record["verdict"] == "allow" {
			continue
		}
		path, _ := record["path"].(string)
		refused[path] = true
		if !slices.Contains(paths, path) {
			h.t.Errorf("the script did not cause the refusal of %v on %q by %v", record["op"], path, record["command"])
		}
	}
	for _, path := range paths {
		if !refused[path] {
			h.t.Errorf("the log has no refusal for %q", path)
		}
	}
}

// watchHome returns a check that nothing in the home has been added, removed or changed, apart from sandboxfs's
// state directory and the paths given. The project lies in the home, so this also finds stray files there.
func (h *host) watchHome() (checkOnlyChanged func(paths ...string)) {
	h.t.Helper()
	before := h.snapshotHome()
	return func(paths ...string) {
		h.t.Helper()
		after := h.snapshotHome()
		for _, name := range h.agent.keepsInProject {
			paths = append(paths, h.inRoot(name))
		}
		for _, path := range paths {
			delete(before, path)
			delete(after, path)
		}
		if diff := before.Diff(after); diff != "" {
			h.t.Errorf("the host's home has changed:\n%s", diff)
		}
	}
}

// snapshotHome records the home by absolute path. Unlike testbed.TakeSnapshot, it does not enter the state directory,
// which can hold hundreds of megabytes, and leaves out the times of directories, which any permitted save changes.
func (h *host) snapshotHome() testbed.Snapshot {
	h.t.Helper()
	snapshot := testbed.Snapshot{}
	testbed.Must(h.t, filepath.Walk(h.Home, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
			return err
		case path == h.inHome(stateDir):
			return filepath.SkipDir
		case info.IsDir():
			snapshot[path] = info.Mode().String()
		default:
			stat := info.Sys().(*syscall.Stat_t)
			snapshot[path] = fmt.Sprintf("%v, inode %d, %d bytes, changed %v", info.Mode(), stat.Ino, stat.Size, stat.Ctim)
		}
		return nil
	}))
	return snapshot
}
