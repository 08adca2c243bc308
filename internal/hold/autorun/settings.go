package autorun

import (
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/home/document"
)

// commandKeys are the keys in agents' settings whose values are run.
var commandKeys = []string{
	"command", "args", "runtimeExecutable", "runtimeArgs", "bash", "notify", "plugin",
	"apiKeyHelper", "headersHelper", "otelHeadersHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh",
	"discoveryCommand", "callCommand", "toolDiscoveryCommand", "toolCallCommand", "serverCommand", "config_file",
}

var scriptExtensions = []string{
	".sh", ".bash", ".zsh", ".fish", ".ps1", ".py", ".rb", ".pl", ".php", ".lua", ".go", ".jar",
	".js", ".mjs", ".cjs", ".ts", ".mts", ".cts",
}

// addSettings looks at a name in the project, which may be a held file or lead to some. name is relative to the project.
func (s *scan) addSettings(name string, kind fs.FileMode) {
	inside, isInTree := s.host.inTree(filepath.Join(s.project, name))
	if !isInTree {
		inside = name
	}
	held := s.findByRules(inside, File)
	if held == nil || s.visited == maxSettingsEntries {
		return
	}
	s.visited++
	end := s.host.real(s.project, name)
	if kind == fs.ModeSymlink {
		reason := s.describe(filepath.Join(s.project, name)) + " is a symlink that leads there, so " + held.Reason
		if s.pipeline.Holding(inside) != nil {
			s.addTarget(s.project, name, reason)
		} else {
			s.addHeldBeneath(name, inside, reason)
		}
	}
	if s.host.kind(end).IsRegular() {
		s.addScriptsOf(name, inside)
		return
	}
	entries, _ := s.host.list(end) // the host cannot read it either
	for _, e := range entries {
		if sub := path.Join(name, e.Name()); guard.DependencyFolder(sub+"/") == "" {
			s.addSettings(sub, e.Type())
		}
	}
}

// addHeldBeneath is addTarget for a symlink of which only some parts are held, as .github/hooks is of .github.
func (s *scan) addHeldBeneath(name, inside, reason string) {
	_, last := path.Split(inside)
	for _, rule := range s.pipeline.HoldingThrough(inside) {
		for _, pattern := range rule.Paths {
			if _, rest, found := strings.Cut(pattern.String(), "/"+last+"/"); found && !strings.ContainsAny(rest, "*?[") {
				s.addTarget(s.project, name+"/"+rest, reason)
			}
		}
	}
}

// addScriptsOf holds the scripts that an agent's settings file names.
func (s *scan) addScriptsOf(name, inside string) {
	if hasRule(s.pipeline.Holding(inside), agentRuleID) && slices.Contains([]string{".json", ".jsonc", ".toml"}, path.Ext(name)) {
		s.addScriptsIn(name, s.host.read(s.project, name))
	}
}

func (s *scan) addScriptsIn(name string, text []byte) {
	s.names()
	settings, err := document.Parse(name, text)
	if err != nil {
		return // the agent cannot read it either
	}
	file := filepath.Join(s.project, name)
	// A relative path may start from the project, from the file, or from where the agent was started.
	starts := []string{s.project, filepath.Dir(file)}
	if _, isInTree := s.host.inTree(s.project); !isInTree {
		starts = append(starts, s.host.dir)
	}
	for _, command := range settings.Texts(commandKeys...) {
		s.addCommand(command, starts, s.describe(file)+" names it, so an agent on the host would run it")
	}
}

var (
	// word matches an argument of a command line, and quotedWord one that may have blanks in it.
	word       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("[^\\s;&|()<>=`]+") })
	quotedWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\\.|[^\s;&|()<>=])+`) })
	// leadingVariable matches a variable at the start of a path, which is taken for the project's folder.
	leadingVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\$\w+|\$?\{[^}]*\})/`) })
	unquote         = strings.NewReplacer(`"`, "", `'`, "", `\`, "")
)

// addCommand holds each argument of a command line that looks like a script in the tree, whether or not it exists yet.
func (s *scan) addCommand(command string, starts []string, reason string) {
	words := slices.Concat([]string{command}, word().FindAllString(command, -1), quotedWord().FindAllString(command, -1))
	for _, text := range words {
		text = expandHome(strings.TrimPrefix(unquote.Replace(text), "file://"))
		text = leadingVariable().ReplaceAllString(text, "./")
		candidates := []string{text}
		if strings.Contains(command, ")"+text) || strings.Contains(command, `)"`+text) {
			candidates = append(candidates, "."+text) // as in $(git rev-parse --show-toplevel)/hook.sh
		}
		for _, candidate := range candidates {
			for _, start := range starts {
				if s.isScript(start, candidate) {
					s.addTarget(start, candidate, reason)
				}
			}
		}
	}
}

// isScript reports whether an argument names a program of the project's own. Holding one of an installed package would gain
// nothing, since all that it loads can be changed.
func (s *scan) isScript(start, argument string) bool {
	isInstalled := guard.DependencyFolder(argument) != "" || strings.Contains(argument, "venv/bin/")
	if argument == "" || isInstalled || strings.ContainsAny(argument, "$*?:\n") {
		return false
	}
	kind := s.host.kind(s.host.real(start, argument))
	switch extension := path.Ext(argument); {
	case kind.IsDir():
		return false
	case kind == absent && strings.Contains(argument, " "):
		return false
	case extension != "" && extension != path.Base(argument):
		return slices.Contains(scriptExtensions, extension)
	}
	return strings.Contains(argument, "/") && kind != absent || strings.HasPrefix(argument, "./") || filepath.IsAbs(argument)
}
