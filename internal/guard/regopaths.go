package guard

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/guard/rego"
)

// maxExpansion bounds the bytes that expanding the home directory adds to a command line.
const maxExpansion = 1 << 20

// pathArguments are the keys of tool_input that are taken for paths, whatever the tool.
var pathArguments = []string{"file_path", "filePath", "absolute_path", "notebook_path", "path", "old_path", "dir_path", "workdir"}

// resolvedEvent is a call's event with its paths made absolute, and their symlinks followed.
type resolvedEvent struct {
	event rego.Event
	// isComplete says that every path could be followed to its end.
	isComplete bool
	// isDirect says that, besides, no path had ".." or a symlink in it. The call's own spelling then tells where each leads.
	isDirect bool
}

func resolveEvent(call *Call, event rego.Event) (resolvedEvent, error) {
	r := resolvedEvent{event: event, isComplete: true, isDirect: true}
	if call.Cwd != "" {
		r.event = r.event.With("cwd", call.Cwd)
	}
	for _, key := range pathArguments {
		spelled := event.Argument(key)
		if spelled == "" {
			continue
		}
		file := CallFile{Use: Use{Path: spelled}}
		target, err := call.Resolve(AbsolutePath(spelled, call.Cwd, call.Home))
		if err == nil {
			file.Path = target
		}
		r.checkSpelling(call, file)
		r.event = r.event.WithArgument(key, pathOf(call, file))
	}
	var paths []string
	for _, file := range call.Files {
		r.checkSpelling(call, file)
		paths = append(paths, pathOf(call, file))
	}
	if call.Tool == patchTool {
		r.event = r.event.WithListArgument("file_paths", paths)
	}
	if call.Command == "" || !path.IsAbs(call.Home) {
		return r, nil
	}
	command, err := expandHome(call.Command, call.Home)
	r.event = r.event.WithArgument("command", command)
	return r, err
}

// checkSpelling updates isComplete and isDirect for one path.
func (r *resolvedEvent) checkSpelling(call *Call, file CallFile) {
	spelled := file.Use.Path
	namesUnknownHome := strings.HasPrefix(spelled, "~") && !startsAtHome(spelled, call.Home)
	if file.Path == "" || namesUnknownHome {
		r.isComplete = false
		r.isDirect = false
	}
	climbs := slices.Contains(strings.Split(spelled, "/"), "..")
	if climbs || file.Path != path.Clean(AbsolutePath(spelled, call.Cwd, call.Home)) {
		r.isDirect = false
	}
}

// pathOf returns a file's resolved path. If its symlinks cannot be followed, it returns the absolute path that the call spells.
func pathOf(call *Call, file CallFile) string {
	if file.Path != "" {
		return file.Path
	}
	return path.Clean(AbsolutePath(file.Use.Path, call.Cwd, call.Home))
}

// AbsolutePath makes a path of a call absolute. It does not clean the path, because ".." after a symlink does not undo that name.
func AbsolutePath(name, dir, home string) string {
	if startsAtHome(name, home) {
		return home + name[1:]
	}
	if path.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}

func startsAtHome(name, home string) bool {
	return path.IsAbs(home) && (name == "~" || strings.HasPrefix(name, "~/"))
}

// homeInCommand matches $HOME, ${HOME}, and a ~ at the start of a word. Its group is the text before the ~.
var homeInCommand = regexp.MustCompile(`\$HOME\b|\$\{HOME\}|(^|[\s=<>;&|(])~\B`)

// expandHome spells out the home directory in a command line, whether or not the shell would. A rule then needs to match only one spelling.
func expandHome(command, home string) (string, error) {
	count := strings.Count(command, "~") + strings.Count(command, "HOME")
	if count*len(home) > maxExpansion {
		return "", errors.New("the command line names the home directory too often to be checked")
	}
	return homeInCommand.ReplaceAllString(command, "${1}"+strings.ReplaceAll(home, "$", "$$")), nil
}
