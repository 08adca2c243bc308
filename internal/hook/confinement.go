package hook

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
)

const (
	// maxExplained is how many paths one reply explains.
	maxExplained = 3
	// toldFolder, in the sandbox's temporary folder, has an empty file for each explanation that has been given.
	toldFolder = ".sandboxfs-told"
)

// toolCall is one call in an event, with its outcome if it is over.
type toolCall struct {
	Tool     string          `json:"tool_name"`
	Input    json.RawMessage `json:"tool_input"`
	MCP      json.RawMessage `json:"mcp_context"`
	Response json.RawMessage `json:"tool_response"`
	Error    json.RawMessage `json:"error"`
}

// runsProgram reports whether the call's output comes from a program, which may have been in the sandbox.
// The output of other tools, such as a web page, says nothing about failures in the sandbox.
func (c toolCall) runsProgram() bool {
	return query.IsShellTool(c.Tool) || c.MCP != nil || strings.HasPrefix(c.Tool, "mcp__")
}

// eventCalls are the calls that an event is about.
type eventCalls struct {
	toolCall
	Batch   []toolCall `json:"tool_calls"`
	Dir     string     `json:"cwd"`
	Session string     `json:"session_id"`
	Agent   string     `json:"agent_id"`
}

func readCalls(e event) eventCalls {
	var calls eventCalls
	_ = json.Unmarshal(e.text, &calls) // a field of another type stays empty, and has nothing to explain
	return calls
}

func (c eventCalls) all() []toolCall { return append([]toolCall{c.toolCall}, c.Batch...) }

func (c eventCalls) fileUses() (uses []guard.Use) {
	for _, call := range c.all() {
		uses = append(uses, query.FileUses(call.Tool, call.Input)...)
	}
	return uses
}

// explain returns a line for each path that the confinement kept the calls from using.
// It looks only at what the sandbox shows, so it cannot tell whether the host has a path.
func (c eventCalls) explain(confinement *query.Confinement) (lines []string) {
	if confinement == nil {
		return nil
	}
	for _, path := range c.blockedPaths(confinement) {
		line := confinement.Explain(path)
		if line == "" || !c.markTold(line) {
			continue
		}
		lines = append(lines, shorten("sandboxfs: "+line, maxLine))
		if len(lines) == maxExplained {
			break
		}
	}
	return lines
}

func (c eventCalls) blockedPaths(confinement *query.Confinement) (paths []string) {
	// A path that is missing from a read-only folder is missing on the host too.
	isNotVisible := func(path string) bool {
		return confinement.ReachOf(path) != query.ReadOnly && !exists(path)
	}
	for _, use := range c.fileUses() {
		path := c.locate(use.Path)
		changes := use.Op == groups.Edit || use.Op == groups.Delete
		if changes || isNotVisible(path) {
			paths = append(paths, path)
		}
	}
	for _, call := range c.all() {
		if !call.runsProgram() {
			continue
		}
		for _, failure := range failuresIn(call.Response, call.Error) {
			path := c.locate(failure.path)
			blocked := isNotVisible(path)
			if failure.readOnly {
				// The private home is writable, so there the error comes from the agent's own sandbox.
				blocked = confinement.ReachOf(path) != query.Home
			}
			if blocked && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// locate returns the clean, absolute path for a name in a call, with ~ expanded and symlinks resolved.
func (c eventCalls) locate(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		name = os.Getenv("HOME") + name[1:]
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(c.Dir, name)
	}
	path, _ := filepath.Abs(name)
	return hostpath.RealPath(path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// markTold records that this conversation has been given the line, and reports whether this is the first time.
// If the marker file cannot be created it reports true, since repeating the line is better than losing it.
func (c eventCalls) markTold(line string) bool {
	folder := filepath.Join(os.TempDir(), toldFolder)
	_ = os.Mkdir(folder, 0o700)
	name := fmt.Sprintf("%x", sha256.Sum256([]byte(c.Session+"\x00"+c.Agent+"\x00"+line)))
	file, err := os.OpenFile(filepath.Join(folder, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_ = file.Close()
	}
	return !errors.Is(err, fs.ErrExist)
}
