package session

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/inside"
	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/internal/query"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// InitMain must be called first thing in main: Run starts this program again,
// as the first process of the sandbox.
func InitMain() { jail.InitMain() }

// Run runs a command, confined, with the sandbox at the root's own path, and
// gives its status. An error means that the command was not started.
func Run(options Options, argv []string) (int, error) {
	s, err := prepare(options)
	if err != nil {
		return 0, err
	}
	defer s.end()
	if err := s.begin(""); err != nil {
		return 0, err
	}
	j, err := jail.Start(jail.Config{Root: s.Root, Dir: query.PlaceIn(s.Root).Dir, Argv: argv, Env: s.environment(), Umask: s.umask, Hide: s.hidden})
	if err != nil {
		return 0, err
	}
	defer j.Close()
	// The command has no capabilities, and without root no other id exists in its
	// namespace. Unless files look like its own, it could not change them.
	if err := s.serve(j.Device(), &vfs.Owner{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}); err != nil {
		return 0, err
	}
	return j.Run()
}

func (s *session) environment() []string {
	env := setVariable(os.Environ(), "PWD", query.PlaceIn(s.Root).Dir)
	env = setVariable(env, query.RootVariable, s.Root)
	if bin := filepath.Join(s.Root, inside.Bin); !strings.Contains(bin, ":") { // PATH cannot hold such a name
		env = setVariable(env, "PATH", bin+":"+cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin"))
	}
	return env
}

func setVariable(env []string, name, value string) []string {
	env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(env, name+"="+value)
}
