package autorun

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/home/document"
)

// commandKeys are the keys in agents' settings whose values are run.
var commandKeys = []string{
	"command", "args", "runtimeExecutable", "runtimeArgs", "bash", "notify", "plugin",
	"apiKeyHelper", "headersHelper", "otelHeadersHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh",
	"discoveryCommand", "callCommand", "toolDiscoveryCommand", "toolCallCommand", "serverCommand", "config_file",
	"proxyAuthHelper", "http_headers_helper", "binaryPath", "shell", "plugins", "package", "npm",
	"BASH_ENV", "NODE_OPTIONS", "CLAUDE_CODE_SHELL_PREFIX",
}

// folderKeys are the keys whose values may be folders of plugins, skills or permissions.
var folderKeys = []string{"plugin", "plugins", "package", "path", "paths", "source", "policyPaths", "adminPolicyPaths"}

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
	if hasRule(s.pipeline.Holding(inside), agentRuleID) && slices.Contains([]string{".json", ".jsonc", ".toml", ".md"}, path.Ext(name)) {
		s.addScriptsIn(name, s.host.read(s.project, name))
	}
}

func (s *scan) addScriptsIn(name string, text []byte) {
	s.names()
	file := filepath.Join(s.project, name)
	reason := s.describe(file) + " names it, so an agent on the host may run it"
	// A relative path may start from the project, from the file, or from where the agent was started.
	starts := []string{s.project, filepath.Dir(file)}
	if _, isInTree := s.host.inTree(s.project); !isInTree {
		starts = append(starts, s.host.dir)
	}
	if path.Ext(name) == ".md" {
		hooks := hookCommand().FindAllSubmatch(frontMatter().Find(document.TrimBOM(text)), -1)
		for _, match := range append(hooks, inlineCommand().FindAllSubmatch(text, -1)...) {
			s.addCommand(string(match[1]), starts, reason)
		}
		return
	}
	settings, err := document.Parse(name, text)
	if err != nil {
		return // the agent cannot read it either
	}
	// A file further down may be a skill's data, in which such a key means something else.
	if strings.Count(name, "/") <= 1 || path.Base(name) == "marketplace.json" {
		for _, folder := range settings.Texts(folderKeys...) {
			s.addFolder(folder, starts, reason)
		}
	}
	commands := settings.Texts(commandKeys...)
	starts = withWorkDirs(starts, strings.Join(commands, " "), settings.Texts("cwd"))
	for _, command := range commands {
		s.addCommand(command, starts, reason)
	}
}

// addFolder holds a file or a folder that a setting names, unless the whole project lies in it.
func (s *scan) addFolder(text string, starts []string, reason string) {
	text = asPath(text)
	for _, start := range starts {
		end := s.host.real(start, text)
		isPath := strings.HasPrefix(text, "./") || s.host.kind(end) != absent
		if isPath && !hostpath.Within(s.project, end) && guard.DependencyFolder(text) == "" {
			s.addTarget(start, text, reason)
		}
	}
}
