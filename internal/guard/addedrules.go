package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard/rego"
	"github.com/sandboxfs/sandboxfs/policy"
)

const customPrefix = "custom/"

// reservedPrefixes start the ids of the built-in rules, of the presets' rules, and of those that agentjail ships.
var reservedPrefixes = []string{"file_policy/", "command_policy/", "mcp_policy/", "resolver/", "library/"}

// AddedRules describes a file that can join the user's rules.
type AddedRules struct {
	IDs      []string
	Warnings []string
}

// CheckAdded checks a file that is to join the user's rules under the name stem.
// Its ids must be its own, so that disabling one of them drops no rule of the others, which have already been added.
func CheckAdded(file policy.File, stem string, others []policy.File) (AddedRules, error) {
	programs, err := rego.CompileApart(modulesOf([]policy.File{file}), map[string]any{})
	if err != nil {
		return AddedRules{}, err
	}
	namespace := customPrefix + stem + "/"
	owners := ownersOfIDs(others)
	added := AddedRules{Warnings: programs[0].Warnings()}
	for _, rule := range programs[0].Rules() {
		if problem := problemWithID(rule.ID, namespace, owners); problem != "" {
			return AddedRules{}, fmt.Errorf("%s: this rule_id %s; write one that starts with %s, or load the file under rego: in a policy",
				rule.Source, problem, quote.Single(namespace))
		}
		if !slices.Contains(added.IDs, rule.ID) {
			added.IDs = append(added.IDs, rule.ID)
		}
	}
	if added.IDs == nil {
		return AddedRules{}, fmt.Errorf("%s spells out no rule_id; give each candidate one that starts with %s", file.Name, quote.Single(namespace))
	}
	return added, nil
}

// ownersOfIDs gives the name of the file that spells out each id.
func ownersOfIDs(files []policy.File) map[string]string {
	owners := map[string]string{}
	for _, module := range modulesOf(files) {
		for _, rule := range rego.RulesIn(module) {
			owners[rule.ID] = module.Name
		}
	}
	return owners
}

// problemWithID says why an added file may not use an id, or returns "".
func problemWithID(id, namespace string, owners map[string]string) string {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(id, prefix) }
	switch {
	case id == "":
		return "is not plain text"
	case id == namespace:
		return "names no rule"
	case Locked(id) || slices.ContainsFunc(reservedPrefixes, hasPrefix):
		return "lies in a namespace of the built-in rules"
	case hasPrefix(customPrefix) && !hasPrefix(namespace):
		return "lies in the namespace of another file"
	case owners[id] != "":
		return "is already used by " + quote.Single(owners[id])
	}
	return ""
}
