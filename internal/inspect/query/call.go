package query

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
)

const (
	// MaxEvent is the largest such event, in bytes. It may hold a whole file.
	MaxEvent    = 16 << 20
	maxToolName = 256
)

// ErrLargeEvent is the error for an event past MaxEvent.
var ErrLargeEvent = fmt.Errorf("its event is larger than %d MiB; make the change in smaller parts", MaxEvent>>20)

// IsCall reports whether a request, of which this is the start, may be followed by an event.
func IsCall(start []byte) bool { return bytes.HasPrefix(start, []byte(`{"op":"`+CallOp+`"`)) }

// fileTool is a harness's tool that works on one path.
type fileTool struct {
	// keys are those of the input that may hold the path.
	keys []string
	ops  []groups.Op
	// searches says that without a path it starts in the working directory.
	searches bool
}

var (
	reads = fileTool{keys: []string{"file_path", "filePath", "absolute_path", "path"}, ops: []groups.Op{groups.Read}}
	edits = fileTool{keys: []string{"file_path", "filePath", "notebook_path"}, ops: []groups.Op{groups.Read, groups.Edit}}
	saves = fileTool{keys: []string{"file_path", "filePath"}, ops: []groups.Op{groups.Edit}}
	lists = fileTool{[]string{"path", "dir_path"}, []groups.Op{groups.List}, true}
	// A harness's grep opens files as any program does, so to the mount it is a read.
	greps = fileTool{[]string{"path", "dir_path"}, []groups.Op{groups.Read}, true}

	fileTools = map[string]fileTool{
		"Read": reads, "read": reads, "read_file": reads, "view_image": reads,
		"Write": saves, "write": saves, "write_file": saves,
		"Edit": edits, "edit": edits, "MultiEdit": edits, "NotebookEdit": edits, "replace": edits,
		"Glob": lists, "LS": lists, "glob": lists, "list_directory": lists,
		"Grep": greps, "grep": greps, "grep_search": greps, "search_file_content": greps,
		"read_many_files": {searches: true}, // it takes patterns
	}
)

// shellTool is a harness's tool that runs the command line in its input's "command".
type shellTool struct {
	// dirKey is the key of the input that may hold the working directory.
	dirKey string
	// optional says that the tool can do without a command.
	optional bool
	// notBash says that the line is not in Bash's language.
	notBash bool
}

var shellTools = map[string]shellTool{
	"Bash":              {},
	"bash":              {dirKey: "workdir"},
	"run_shell_command": {dirKey: "dir_path"},
	"Monitor":           {optional: true}, // it can watch a socket
	"PowerShell":        {notBash: true},
}

// IsShellTool reports whether a harness's tool runs a command line.
func IsShellTool(tool string) bool {
	_, found := shellTools[tool]
	return found
}

// FileUses gives what a call of a file tool would do, and to which paths. It gives nil for any other tool.
func FileUses(tool string, input []byte) []guard.Use {
	call := &inspect.Call{Call: guard.Call{Tool: tool}}
	if readInput(call, input) != nil {
		return nil
	}
	return call.Uses
}

// AnswerCall answers a request whose op is CallOp, with the verdict that judge gives.
func AnswerCall(r Request, judge func(*inspect.Call) (audit.Record, error)) (reply Reply, _ error) {
	call, err := readCall(r)
	if err != nil {
		return reply, fmt.Errorf("cannot read the call: %w", err)
	}
	record, err := judge(call)
	if reply.Verdict = "allow"; record.Refused() {
		reply.Verdict, reply.Refusals = record.Verdict, []audit.Record{record}
	}
	return reply, err
}

func readCall(r Request) (*inspect.Call, error) {
	var event struct {
		Tool  string          `json:"tool_name"`
		Input json.RawMessage `json:"tool_input"`
		// MCP comes from Gemini CLI and from the plugin for opencode.
		MCP *struct {
			Server string `json:"server_name"`
			Tool   string `json:"tool_name"`
		} `json:"mcp_context"`
	}
	if !path.IsAbs(string(r.Root)) {
		return nil, errors.New("the request needs a root, to tell which paths are in it")
	} else if len(r.Event) > MaxEvent {
		return nil, ErrLargeEvent
	} else if err := json.Unmarshal(r.Event, &event); err != nil {
		return nil, errors.New("the event is not one JSON object with a tool_name and a tool_input")
	} else if event.Tool == "" || len(event.Tool) > maxToolName {
		return nil, fmt.Errorf("the event needs a tool_name, of at most %d bytes", maxToolName)
	}
	call := &inspect.Call{Call: guard.Call{Tool: event.Tool, Event: r.Event, Dir: string(cmp.Or(r.Dir, r.Root)), Home: string(r.Home)}, CanAsk: r.CanAsk}
	if event.MCP != nil {
		call.MCP = fmt.Sprintf("mcp__%.256s__%.256s", event.MCP.Server, event.MCP.Tool)
		return call, nil
	}
	if err := readInput(call, event.Input); err != nil {
		return nil, fmt.Errorf("the tool_input of %s %w", quote.Single(call.Tool), err)
	}
	return call, nil
}

// readInput finds the paths or the command line, for the tools that are known to have them.
func readInput(call *inspect.Call, input []byte) error {
	if tool, ok := fileTools[call.Tool]; ok {
		call.ByPath = true
		return tool.read(call, input)
	}
	if tool, ok := shellTools[call.Tool]; ok {
		return tool.read(call, input)
	}
	if call.Tool == "apply_patch" {
		call.ByPath = true
		return readPatch(call, input)
	}
	return nil
}

func (t shellTool) read(call *inspect.Call, input []byte) error {
	keys := []string{"command"}
	if t.dirKey != "" {
		keys = append(keys, t.dirKey)
	}
	fields, err := texts(input, keys...)
	if err != nil {
		return err
	}
	command, given := fields["command"]
	if !given && !t.optional {
		return errors.New("has no command")
	}
	call.Command = command
	call.NotBash = t.notBash
	dir := fields[t.dirKey]
	if !path.IsAbs(dir) {
		dir = call.Dir + "/" + dir
	}
	call.Dir = dir
	return nil
}

// readPatch takes the patch from under Codex's key for it and from under opencode's.
func readPatch(call *inspect.Call, input []byte) error {
	fields, err := texts(input, "command", "patchText")
	if err != nil {
		return err
	}
	if len(fields) == 0 {
		return errors.New("has no command or patchText")
	}
	call.Uses, err = patchUses(fields["command"] + "\n" + fields["patchText"])
	return err
}

func (t fileTool) read(call *inspect.Call, input []byte) error {
	fields, err := texts(input, t.keys...)
	var paths []string
	for _, key := range t.keys {
		if fields[key] != "" {
			paths = append(paths, fields[key])
		}
	}
	if err == nil && paths == nil && !t.searches {
		err = errors.New("has no " + t.keys[0])
	} else if paths == nil {
		paths = []string{"."}
	}
	for _, name := range paths {
		for _, op := range t.ops {
			call.Uses = append(call.Uses, guard.Use{Path: name, Op: op})
		}
	}
	return err
}

// texts picks keys out of an object. A struct would also take FILE_PATH for file_path, as no
// harness does, and a map would hold as many keys as the agent cared to send.
func texts(object []byte, keys ...string) (map[string]string, error) {
	decoder, found := json.NewDecoder(bytes.NewReader(object)), map[string]string{}
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil, errors.New("is not an object")
	}
	for decoder.More() {
		token, _ := decoder.Token() // the object has been parsed once
		key, _ := token.(string)
		var text string
		var value any = new(json.RawMessage)
		wanted := slices.Contains(keys, key)
		if wanted {
			value = &text
		}
		if decoder.Decode(value) != nil {
			return nil, fmt.Errorf("has a %s that is not text", key)
		} else if wanted {
			found[key] = text
		}
	}
	return found, nil
}
