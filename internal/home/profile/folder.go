package profile

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/home/conversation"
)

// Folder is one of an agent's own folders. The sandbox gets a private one in its place, and of the
// host's only what is listed here, so a file that a later version of the agent adds is safe too.
type Folder struct {
	// Paths are the places where the agent looks, in order. Each starts with $VARIABLE, ~ or /.
	Paths []string
	// Env gives variables to set, as paths relative to the folder.
	Env map[string]string
	// Login lists the files that hold the agent's credentials. They are kept equal to the host's, in both directions.
	Login []string
	// LoginRefuses has the JSON keys and values that a login cannot take to the host.
	LoginRefuses map[string][]string
	// Settings are patterns for the files that come in as copies. One that ends with a slash is a folder.
	Settings []string
	// HomeSettings are files that the agent keeps in the home, unless a variable names the folder.
	// Their copies go in the folder.
	HomeSettings []string
	// ByProject are the keys in settings under which each project has an entry, named by its path.
	ByProject []string
	// Conversations names the format in which the folder holds them, or is "".
	Conversations string
}

func (r *reader) folder(v strictyaml.Value) Folder {
	fields, err := v.Fields("path", "env", "login", "login_refuses", "settings", "home_settings", "by_project", "conversations")
	r.fail(err)
	f := Folder{
		Paths:         r.texts(fields["path"]),
		Env:           map[string]string{},
		Login:         r.relativePaths(fields["login"]),
		LoginRefuses:  r.textsByName(fields["login_refuses"]),
		Settings:      r.relativePaths(fields["settings"]),
		HomeSettings:  r.relativePaths(fields["home_settings"]),
		ByProject:     r.texts(fields["by_project"]),
		Conversations: r.oneOf(fields["conversations"], "format", conversation.Formats()),
	}
	variables, err := fields["env"].Entries()
	r.fail(err)
	for _, variable := range variables {
		f.Env[variable.Key] = r.text(variable.Value)
	}
	for _, name := range f.Login {
		if strings.Contains(name, "/") {
			r.fail(fields["login"].Errorf("%.100q is not directly in the folder; give its own folder an entry under folders", name))
		}
	}
	if len(f.Paths) == 0 || !strings.HasPrefix(f.Default(), "~/") && !filepath.IsAbs(f.Default()) {
		r.fail(v.Errorf("a folder needs a path that starts with ~/ or /, as in path: ~/.agent or path: [$AGENT_HOME, ~/.agent]"))
	}
	return f
}

// Default is the folder's place where no variable is set. It identifies the folder, wherever that is.
func (f Folder) Default() string { return f.Paths[len(f.Paths)-1] }

// Locate gives the folder's path on this machine, and whether a variable chose it.
func (f Folder) Locate(home string) (path string, moved bool) {
	for _, candidate := range f.Paths {
		first, rest, _ := strings.Cut(candidate, "/")
		variable, isVariable := strings.CutPrefix(first, "$")
		switch {
		case isVariable && os.Getenv(variable) != "":
			return filepath.Join(os.Getenv(variable), rest), true
		case first == "~":
			return filepath.Join(home, rest), false
		case first == "":
			return filepath.Clean(candidate), false
		}
	}
	return "", false // reading the profile made sure that the last path needs no variable
}
