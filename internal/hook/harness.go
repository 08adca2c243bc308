package hook

import (
	"fmt"
	"os"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Harness is a program that runs an agent.
type Harness struct {
	Name string
	// Settings is the project's file that holds the hook, from the root.
	Settings string
	// Trust is what a person must do before the harness runs a hook that is new in a project.
	Trust string
	// withHook gives the text of Settings with the hook in it.
	withHook func(text string) (string, error)
	enable   func(folder *os.Root, path string) error
}

var (
	claudeHooks = hooksFile{events: []string{before, after, afterFailure, afterBatch, prompt}}
	codexHooks  = hooksFile{events: []string{before, after, prompt}}
	geminiHooks = hooksFile{events: []string{geminiBefore, geminiAfter, geminiPrompt}, comments: true}
)

var harnesses = []Harness{
	{
		Name:     "claude",
		Settings: ".claude/settings.json",
		withHook: claudeHooks.withHook,
		enable:   claudeHooks.enable,
	},
	{
		Name:     "codex",
		Settings: ".codex/hooks.json",
		Trust:    "Codex runs it once you have trusted the project, and the hook under /hooks",
		withHook: codexHooks.withHook,
		enable:   enableCodex,
	},
	{
		Name:     "gemini",
		Settings: ".gemini/settings.json",
		Trust:    "Gemini CLI runs it only in a trusted folder",
		withHook: geminiHooks.withHook,
		enable:   geminiHooks.enable,
	},
	{
		Name:     "opencode",
		Settings: ".opencode/plugins/" + pluginFile,
		withHook: projectPlugin,
		enable:   enableOpencode,
	},
}

// Enable turns the hook on in the private copy of the harness's user settings, and keeps all else that they hold.
// The sandbox writes to folder, so nothing in it is trusted. path is where the sandbox sees it, and is absolute.
func (h Harness) Enable(folder *os.Root, path string) error {
	err := h.enable(folder, path)
	if err != nil {
		return fmt.Errorf("in the sandbox's copy of %s, %w", path, err)
	}
	return nil
}

// Names lists the harnesses.
func Names() (names []string) {
	for _, h := range harnesses {
		names = append(names, h.Name)
	}
	return names
}

// Find gives the harness of that name.
func Find(name string) (Harness, error) {
	name, err := strictyaml.Choose("agent", name, Names())
	if err != nil {
		return Harness{}, err
	}
	return harnesses[slices.Index(Names(), name)], nil
}

const ownProgram = vfs.OwnFolder + "/bin/sandboxfs"

// command is the shell command that a harness runs as the hook. It walks up to the root of the mount, and runs the sandboxfs binary there.
//
//   - It is wrapped in sh, since Codex uses the login shell, which may be fish and may reset PATH.
//   - Under run it is told the root, and starts no other program, as each costs a millisecond or two.
//   - Otherwise it knows the mount by the query file's inode number. Outside a sandbox, anyone who can write
//     in a folder above, such as /tmp, could otherwise plant a program for it to run.
//   - Outside, it reads the event to its end, since Codex reports a closed pipe as a failure.
//   - Claude Code and Gemini CLI run a command once if both the user's and the project's settings have the same text.
//   - Gemini CLI pastes the values of $NAME and ${NAME} into the text, but leaves ${NAME-…} alone.
var command = fmt.Sprintf(`sh -c '[ -e "${%[1]s-/dev/null}/%[2]s" ] && exec "${%[1]s-}/%[4]s" hook; cd "${CLAUDE_PROJECT_DIR-.}" 2>/dev/null; `+
	`until [ -e %[2]s ] && ls -di %[2]s | grep -q %[3]d; `+
	`do [ ! . -ef .. ] && cd -P .. 2>/dev/null || exec cat >/dev/null; done; `+
	`exec %[4]s hook'`, query.RootVariable, query.File, uint64(query.FileInode), ownProgram)
