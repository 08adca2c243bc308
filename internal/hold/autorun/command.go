package autorun

// This file finds the scripts that a command line runs.

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/guard"
)

var scriptExtensions = []string{
	".sh", ".bash", ".zsh", ".fish", ".ps1", ".py", ".rb", ".pl", ".php", ".lua", ".go", ".jar",
	".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx",
}

// withWorkDirs adds to starts the folders in dirs, and those that a command line changes to.
func withWorkDirs(starts []string, command string, dirs []string) []string {
	for _, match := range changeOfDir().FindAllStringSubmatch(command, -1) {
		dirs = append(dirs, match[1])
	}
	all := slices.Clone(starts)
	for _, dir := range dirs {
		if start := from(starts[0], asPath(dir)); !slices.Contains(all, start) {
			all = append(all, start)
		}
	}
	return all
}

// from makes a path absolute. It does not clean it, because a name in start may be a symlink, or become one.
func from(start, file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return start + "/" + file
}

// asPath takes the quotes off an argument, and expands what may stand for the project or the home.
func asPath(argument string) string {
	argument = expandHome(strings.TrimPrefix(unquote.Replace(argument), "file://"))
	return leadingVariable().ReplaceAllString(argument, "./")
}

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	// word matches an argument of a command line, and quotedWord one that may have blanks in it.
	word       = pattern("[^\\s;&|()<>=`]+")
	quotedWord = pattern(`(?:"[^"]*"|'[^']*'|\\.|[^\s;&|()<>=])+`)
	// leadingVariable matches a variable at the start of a path, which is taken for the project's folder.
	leadingVariable = pattern(`^(\$\w+|\$?\{[^}]*\})/`)
	redirection     = pattern(`>\s*[^\s;&|()]+`)
	changeOfDir     = pattern(`(?:^|[\s;&|("'])(?:cd|-C|--directory|--prefix|--cwd)[\s=]+([^\s;&|)]+)`)
	// interpreted matches a file that is run whatever its name.
	interpreted = pattern(`\b(?:sh|bash|zsh|source|node|python3?|ruby|perl|php)\s+([^\s;&|()-][^\s;&|()]*)`)
	// A skill or a subagent may have hooks in its front matter, and commands in its text that are run when it is loaded.
	frontMatter   = pattern(`(?s)\A---.*?\n---`)
	hookCommand   = pattern(`(?m)^[ \t-]*command:[ \t]*([^\r\n]+)`)
	inlineCommand = pattern("!`([^`\\n]+)`")
	unquote       = strings.NewReplacer(`"`, "", `'`, "", `\`, "")
)

// addCommand holds each argument of a command line that looks like a script in the tree, whether or not it exists yet.
func (s *scan) addCommand(command string, starts []string, reason string) {
	command = redirection().ReplaceAllString(command, "")
	starts = withWorkDirs(starts, command, nil)
	var arguments []string
	for _, text := range slices.Concat([]string{command}, word().FindAllString(command, -1), quotedWord().FindAllString(command, -1)) {
		text = asPath(text)
		arguments = append(arguments, text)
		if strings.Contains(command, ")"+text) || strings.Contains(command, `)"`+text) {
			arguments = append(arguments, "."+text) // as in $(git rev-parse --show-toplevel)/hook.sh
		}
	}
	var scripts []string
	for _, match := range interpreted().FindAllStringSubmatch(command, -1) {
		scripts = append(scripts, asPath(match[1]))
	}
	for _, start := range starts {
		for _, argument := range arguments {
			if s.isScript(start, argument, slices.Contains(scripts, argument)) {
				s.addTarget("/", from(start, argument), reason)
			}
		}
	}
}

// isScript reports whether an argument names a program of the project's own. Holding one of an installed package would gain
// nothing, since all that it loads can be changed.
func (s *scan) isScript(start, argument string, isInterpreted bool) bool {
	isInstalled := guard.DependencyFolder(argument) != "" || strings.Contains(argument, "venv/bin/")
	if argument == "" || isInstalled || strings.ContainsAny(argument, "$*?:\n") {
		return false
	}
	end := s.host.real("/", from(start, argument))
	kind := s.host.kind(end)
	switch extension := path.Ext(argument); {
	case kind.IsDir():
		return false
	case kind.IsRegular() && (isInterpreted || s.host.isExecutable(end)):
		return true
	case kind == absent && strings.Contains(argument, " "):
		return false
	case extension != "" && extension != path.Base(argument):
		return slices.Contains(scriptExtensions, extension)
	}
	return strings.Contains(argument, "/") && kind != absent || strings.HasPrefix(argument, "./") || filepath.IsAbs(argument)
}
