package mountplan

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/home/document"
)

// An agent's settings can set variables, for itself or for an MCP server. They are withheld as those of the environment are.

// variableKeys hold an object of variables in the agents' settings.
var variableKeys = []string{"env", "environment"}

// allowKeysEnabledBy lets the agent have the API keys that its profile ties to a variable, such as CLAUDE_CODE_USE_BEDROCK, if that variable is on.
func (p *planner) allowKeysEnabledBy(name, value string) {
	if !slices.Contains([]string{"", "0", "false"}, value) {
		p.ownKeys = append(p.ownKeys, p.Profile.KeysIf[name]...)
	}
}

// withholdVariables takes the credentials out of each object of variables in a tree, and reports whether there were any.
func (p *planner) withholdVariables(tree any) (found bool) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			if p.withholdVariables(item) {
				found = true
			}
		}
	case document.Object:
		for i, member := range tree {
			variables, isObject := member.Value.(document.Object)
			if !isObject || !slices.Contains(variableKeys, member.Key) {
				if p.withholdVariables(member.Value) {
					found = true
				}
				continue
			}
			passed := p.passedVariables(variables)
			if !reflect.DeepEqual(passed, variables) {
				found = true
			}
			tree[i].Value = passed
		}
	}
	return found
}

// passedVariables returns variables without the credentials. It reads the switches first, since they decide which keys the agent may have.
func (p *planner) passedVariables(variables document.Object) document.Object {
	for _, variable := range variables {
		value, _ := variable.Value.(string)
		p.allowKeysEnabledBy(variable.Key, value)
	}
	passed := document.Object{}
	for _, variable := range variables {
		isPassed := true
		if value, isText := variable.Value.(string); isText && !variableReference.MatchString(value) {
			variable.Value, isPassed = p.valueInSettings(variable.Key, value)
		}
		if isPassed {
			passed = append(passed, variable)
		}
	}
	return passed
}

func (p *planner) valueInSettings(name, value string) (shown string, isPassed bool) {
	// Two MCP servers may each have their own value for one name.
	return p.valueFor(fmt.Sprint("settings ", len(p.bound)), name, value)
}

var (
	// variableReference matches a value that only names another variable.
	variableReference = regexp.MustCompile(`^(\$\w+|\$\{\w+\}|\{env:\w+\})$`)
	// assignment matches NAME=VALUE in a dotenv file. A quoted value may span lines.
	assignment = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*("(?:\\.|[^"\\])*"|'[^']*'|[^\r\n]*)`)
)

// cleanDotenv returns a dotenv file without its comments and its withheld variables.
func (p *planner) cleanDotenv(text []byte) []byte {
	clean := []byte{}
	for _, match := range assignment.FindAllStringSubmatch(string(document.TrimBOM(text)), -1) {
		name := match[1]
		written := match[2]
		value := strings.Trim(written, `"'`)
		p.settingsVariables[name] = value
		if shown, isPassed := p.valueInSettings(name, value); isPassed {
			clean = append(clean, name+"="+strings.Replace(written, value, shown, 1)+"\n"...)
		}
	}
	return clean
}
