package mountplan

// A value in an agent's settings can refer to a variable. The agent looks that up among its own settings' variables, and in its environment.

import (
	"cmp"
	"os"
	"regexp"

	"github.com/sandboxfs/sandboxfs/internal/home/document"
)

// reference matches $NAME, ${NAME}, ${NAME:-DEFAULT} and {env:NAME}.
var reference = regexp.MustCompile(`\$(\w+)|(?:\$\{|\{env:)(\w+)(?::-([^{}]*))?\}`)

// parseReference takes a match of reference.
func parseReference(text string) (name, fallback string) {
	match := reference.FindStringSubmatch(text)
	return cmp.Or(match[1], match[2]), match[3]
}

func variablesIn(text string) (names []string) {
	for _, match := range reference.FindAllString(text, -1) {
		name, _ := parseReference(match)
		names = append(names, name)
	}
	return names
}

// expandReferences gives text as the agent would see it outside. It leaves a reference to an unset variable as it is.
func (p *planner) expandReferences(text string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		name, fallback := parseReference(match)
		return cmp.Or(p.agentsVariable(name), fallback, match)
	})
}

// agentsVariable gives a variable's value in the agent's own process, as far as the settings have been read.
func (p *planner) agentsVariable(name string) string {
	return cmp.Or(p.settingsVariables[name], os.Getenv(name))
}

// noteOwnVariables records the variables that a settings file sets for the agent itself, and not for one of its servers.
func (p *planner) noteOwnVariables(top document.Object) {
	for _, member := range top {
		variables, isObject := member.Value.(document.Object)
		if !isObject || member.Key != "env" {
			continue
		}
		for _, variable := range variables {
			p.settingsVariables[variable.Key], _ = variable.Value.(string)
		}
	}
}
