package query

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
)

// fileTool is a harness's tool that works on one path.
type fileTool struct {
	// pathKeys are the keys of the input that may hold the path.
	pathKeys []string
	ops      []groups.Op
	// pathIsOptional says that without a path the tool starts in the working directory.
	pathIsOptional bool
}

var (
	readTool  = fileTool{pathKeys: []string{"file_path", "filePath", "absolute_path", "path", "old_path"}, ops: []groups.Op{groups.Read}}
	editTool  = fileTool{pathKeys: []string{"file_path", "filePath", "notebook_path", "path", "old_path"}, ops: []groups.Op{groups.Read, groups.Edit}}
	writeTool = fileTool{pathKeys: []string{"file_path", "filePath", "path", "old_path"}, ops: []groups.Op{groups.Edit}}
	listTool  = fileTool{pathKeys: []string{"path", "dir_path"}, ops: []groups.Op{groups.List}, pathIsOptional: true}
	// A harness's grep opens files as any program does, so to the mount it is a read.
	grepTool = fileTool{pathKeys: []string{"path", "dir_path"}, ops: []groups.Op{groups.Read}, pathIsOptional: true}

	fileTools = map[string]fileTool{
		"Read": readTool, "read": readTool, "read_file": readTool, "view_image": readTool,
		"Write": writeTool, "write": writeTool, "write_file": writeTool,
		"Edit": editTool, "edit": editTool, "MultiEdit": editTool, "NotebookEdit": editTool, "replace": editTool,
		"Glob": listTool, "LS": listTool, "glob": listTool, "list_directory": listTool,
		"Grep": grepTool, "grep": grepTool, "grep_search": grepTool, "search_file_content": grepTool,
		"read_many_files": {pathIsOptional: true}, // it takes patterns
	}
)

// shellTool is a harness's tool that runs the command line in its input's "command".
type shellTool struct {
	// dirKey is the key of the input that may hold the working directory.
	dirKey string
	// commandIsOptional says that the tool can do without a command.
	commandIsOptional bool
	// notBash says that the line is not in Bash's language.
	notBash bool
}

var shellTools = map[string]shellTool{
	"Bash":              {},
	"bash":              {dirKey: "workdir"},
	"run_shell_command": {dirKey: "dir_path"},
	"Monitor":           {commandIsOptional: true}, // it can watch a socket
	"PowerShell":        {notBash: true},
}

// IsShellTool reports whether a harness's tool runs a command line.
func IsShellTool(tool string) bool {
	_, found := shellTools[tool]
	return found
}

// FileUses returns what a call of a file tool would do, and to which paths. It returns nil for any other tool.
func FileUses(tool string, input []byte) []guard.Use {
	call := &inspect.Call{Call: guard.Call{Tool: tool}}
	if parseInput(call, input) != nil {
		return nil
	}
	return call.Uses
}

// parseInput sets call's paths or command line from the tool's input, for the tools that are known to have them.
func parseInput(call *inspect.Call, input []byte) error {
	if tool, ok := fileTools[call.Tool]; ok {
		call.ByPath = true
		return tool.parseInput(call, input)
	}
	if tool, ok := shellTools[call.Tool]; ok {
		return tool.parseInput(call, input)
	}
	if call.Tool == "apply_patch" {
		call.ByPath = true
		return parsePatchInput(call, input)
	}
	return nil
}

func (t shellTool) parseInput(call *inspect.Call, input []byte) error {
	keys := []string{"command"}
	if t.dirKey != "" {
		keys = append(keys, t.dirKey)
	}
	fields, err := stringFields(input, keys...)
	if err != nil {
		return err
	}
	command, given := fields["command"]
	if !given && !t.commandIsOptional {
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

// parsePatchInput reads the input of apply_patch. Codex puts the patch under "command", and opencode under "patchText".
func parsePatchInput(call *inspect.Call, input []byte) error {
	fields, err := stringFields(input, "command", "patchText")
	if err != nil {
		return err
	}
	if len(fields) == 0 {
		return errors.New("has no command or patchText")
	}
	call.Uses, err = patchUses(fields["command"] + "\n" + fields["patchText"])
	return err
}

func (t fileTool) parseInput(call *inspect.Call, input []byte) error {
	fields, err := stringFields(input, t.pathKeys...)
	if err != nil {
		return err
	}
	var paths []string
	for _, key := range t.pathKeys {
		if fields[key] != "" {
			paths = append(paths, fields[key])
		}
	}
	if paths == nil {
		if !t.pathIsOptional {
			return errors.New("has no " + t.pathKeys[0])
		}
		paths = []string{"."}
	}
	for _, name := range paths {
		for _, op := range t.ops {
			call.Uses = append(call.Uses, guard.Use{Path: name, Op: op})
		}
	}
	return nil
}

// stringFields returns the values of the given keys in a JSON object.
// Decoding into a struct would accept FILE_PATH for file_path, which no harness does. A map would hold as many keys as the agent cared to send.
func stringFields(object []byte, keys ...string) (map[string]string, error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil, errors.New("is not an object")
	}
	fields := map[string]string{}
	for decoder.More() {
		token, _ := decoder.Token() // the event around this object has been parsed, so it is valid JSON
		key, _ := token.(string)
		var err error
		if slices.Contains(keys, key) {
			var text string
			err = decoder.Decode(&text)
			fields[key] = text
		} else {
			err = decoder.Decode(new(json.RawMessage)) // skip the value
		}
		if err != nil {
			return nil, fmt.Errorf("has a %s that is not text", key)
		}
	}
	return fields, nil
}
