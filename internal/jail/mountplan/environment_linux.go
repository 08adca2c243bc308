package mountplan

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/internal/standin"
)

const maxWithheldShown = 12

// harmlessVariables are named like credentials, but hold none.
var harmlessVariables = []string{"PWD", "GIT_CONFIG_KEY_*", "STARSHIP_SESSION_KEY", "*PUBLIC_KEY", "GPG_KEY", "GPG_KEY_ID", "*CACHE_KEY", "FZF_*"}

// filterEnvironment withholds the variables that look like credentials, except for the agent's own keys and those that the user names.
func (p *planner) filterEnvironment() error {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if shown, isPassed := p.valueFor("environment", name, value); isPassed {
			p.Env = append(p.Env, name+"="+shown)
		} else if strings.HasPrefix(name, "GIT_CONFIG_") {
			p.dropGitVariable(name)
		}
	}
	slices.Sort(p.withheld)
	p.withheld = slices.Compact(p.withheld)
	if len(p.withheld) > 0 {
		p.Notice("withheld as credentials: " + quote.List(p.withheld, maxWithheldShown) + "; --env NAME passes one")
	}
	p.keepWritable("TMPDIR", "/tmp")
	p.keepWritable("TMP", "/tmp")
	p.keepWritable("TEMP", "/tmp")
	p.keepWritable("XDG_RUNTIME_DIR", fmt.Sprint("/run/user/", os.Geteuid()))
	return nil
}

// valueFor gives what the command gets for a variable that source sets: its value, a stand-in or, if it is withheld, nothing.
func (p *planner) valueFor(source, name, value string) (shown string, isPassed bool) {
	p.noteSitesIn(name, value)
	switch {
	case p.isShown(name) || value == "":
		return value, true
	case p.Vault.ChoiceFor(name) == standin.Bound || p.isBoundByDefault(name):
		shown = standin.Token(source+" "+name, value)
		p.bound = append(p.bound, standin.Secret{Name: name, StandIn: shown, Value: value})
		return shown, true
	case matchesAny(name, p.ownKeys) || !isCredential(name, value) && !slices.Contains(p.loginVariables, name):
		return value, true
	}
	if bare := secrets.StripURLLogins(value); p.canBind() && matchesAny(strings.ToUpper(name), registryVariables) && !isCredential(name, bare) {
		return string(p.restoreLogins(name, []byte(value), []byte(bare))), true
	}
	p.withheld = append(p.withheld, name)
	return "", false
}

// isShown reports whether the user lets the sandbox have a variable's real value.
func (p *planner) isShown(name string) bool {
	return slices.Contains(p.Jail.Env, name) || p.Vault.ChoiceFor(name) == standin.Shown
}

func isCredential(name, value string) bool {
	if secrets.HoldsCredential(value) {
		return true
	}
	// git's own variables give a setting's name in one, and its value in another.
	if number, isSetting := strings.CutPrefix(name, "GIT_CONFIG_VALUE_"); isSetting {
		name = strings.TrimPrefix(path.Ext(os.Getenv("GIT_CONFIG_KEY_"+number)), ".")
	}
	if !secrets.IsCredentialName(name) || matchesAny(name, harmlessVariables) {
		return false
	}
	isSwitch := slices.Contains([]string{"", "0", "1", "true", "false"}, strings.ToLower(value))
	// A path says only where a credential is, and the view decides whether it can be read.
	isPath := filepath.IsAbs(value) && exists(value)
	return !isSwitch && !isPath
}

// dropGitVariable replaces a withheld GIT_CONFIG_KEY_n or GIT_CONFIG_VALUE_n, and its partner, with a setting that has no effect.
// Unsetting them would not do: git refuses to start if a pair that GIT_CONFIG_COUNT counts is missing.
func (p *planner) dropGitVariable(name string) {
	for _, prefix := range []string{"GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_"} {
		if number, ok := strings.CutPrefix(name, prefix); ok {
			p.variables["GIT_CONFIG_KEY_"+number] = "sandboxfs.withheld"
			p.variables["GIT_CONFIG_VALUE_"+number] = "true"
		}
	}
}

func matchesAny(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // a malformed pattern matches nothing
		return matched
	})
}

// keepWritable points a variable at a scratch folder, unless the folder that it names is sure to be writable.
func (p *planner) keepWritable(variable, otherwise string) {
	named := os.Getenv(variable)
	if named == "" {
		return
	}
	dir := filepath.Clean(named)
	_, isGranted := p.grantAt(dir)
	isScratch := hostpath.WithinAny(dir, jail.ScratchFolders()) && !isGranted && !hostpath.Within(dir, p.Root)
	// The jail creates the scratch directories that these two variables name.
	isCreated := isScratch && (variable == "TMPDIR" || variable == "XDG_RUNTIME_DIR")
	isWritable := p.has(dir, jail.Writable) && isFolder(dir)
	if isCreated || isWritable {
		return
	}
	p.variables[variable] = otherwise
}

// passes reports whether the command gets a variable.
func (p *planner) passes(name string) bool {
	return os.Getenv(name) != "" && !slices.Contains(p.withheld, name)
}

func (p *planner) applyVariables() {
	for _, name := range slices.Sorted(maps.Keys(p.variables)) {
		p.Env = SetVariable(p.Env, name, p.variables[name])
	}
}

// SetVariable returns env with one variable set.
func SetVariable(env []string, name, value string) []string {
	env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(env, name+"="+value)
}
