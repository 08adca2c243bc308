package profile

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// None is the name that turns profiles off.
const None = "none"

// launchers are the commands that run a program or a package that a later argument names.
var launchers = [][]string{
	{"npx"}, {"pnpx"}, {"bunx"}, {"env"}, {"node"},
	{"npm", "exec"}, {"npm", "x"}, {"pnpm", "dlx"}, {"pnpm", "exec"}, {"yarn", "dlx"}, {"bun", "x"},
}

// optionsWithValue are the launchers' options whose value is the next argument.
var optionsWithValue = []string{"-p", "--package", "--registry", "--prefix", "--cache", "-u", "--unset", "-C", "--chdir"}

// Named gives the profile of that name, or nil for None.
func (s Set) Named(name string) (*Profile, error) {
	name, err := strictyaml.Choose("profile", name, append(slices.Sorted(maps.Keys(s)), None))
	return s[name], err
}

// For gives the profile of the agent that argv starts, or nil.
// paths gives the paths by which a command's name leads to its program: each symlink, then the file.
func (s Set) For(argv []string, paths func(command string) []string) *Profile {
	command := Program(argv)
	candidates := []string{command}
	if !isScopedPackage(command) {
		candidates = append(candidates, paths(command)...)
	}
	for _, path := range candidates {
		for _, name := range slices.Sorted(maps.Keys(s)) {
			if s[name].matches(path) {
				return s[name]
			}
		}
	}
	return nil
}

// Program gives the argument that names the program or package to run, looking past launchers such as npx.
func Program(argv []string) string {
	for _, launcher := range launchers {
		if len(argv) < len(launcher) || filepath.Base(argv[0]) != launcher[0] || !slices.Equal(argv[1:len(launcher)], launcher[1:]) {
			continue
		}
		if rest := skipOptions(argv[len(launcher):]); len(rest) > 0 {
			return Program(rest)
		}
	}
	return argv[0]
}

// skipOptions drops the options, and env's assignments, that come before a launcher's program.
func skipOptions(args []string) []string {
	for len(args) > 0 {
		switch {
		case slices.Contains(optionsWithValue, args[0]) && len(args) > 1:
			args = args[2:]
		case strings.HasPrefix(args[0], "-"), strings.Contains(args[0], "="):
			args = args[1:]
		default:
			return args
		}
	}
	return nil
}

// matches reports whether a command, a path or a package with its version stands for the agent.
func (p *Profile) matches(command string) bool {
	for _, name := range p.Packages {
		if command == name || strings.HasPrefix(command, name+"@") || strings.Contains(command, "/node_modules/"+name+"/") {
			return true
		}
	}
	return !isScopedPackage(command) && filepath.Base(command) == p.Name
}

func isScopedPackage(command string) bool { return strings.HasPrefix(command, "@") }
