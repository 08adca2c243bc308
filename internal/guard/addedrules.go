package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard/rego"
	"github.com/sandboxfs/sandboxfs/policy"
)

// CheckAdded gives the ids of a file that is to join the user's rules, which must all lie in its namespace.
func CheckAdded(file policy.File, namespace string) (ids []string, err error) {
	compiled, err := rego.Compile(modulesOf([]policy.File{file}), map[string]any{})
	if err != nil {
		return nil, err
	}
	for _, rule := range compiled.Rules() {
		if slices.Contains(ids, rule.ID) {
			continue
		}
		rest, within := strings.CutPrefix(rule.ID, namespace)
		if !within || rest == "" {
			return nil, fmt.Errorf("%s: this rule_id must be plain text that starts with %s; change it, or load the file under rego: in a policy",
				rule.Source, quote.Single(namespace))
		}
		ids = append(ids, rule.ID)
	}
	if ids == nil {
		return nil, fmt.Errorf("%s spells out no rule_id; give each candidate one that starts with %s", file.Name, quote.Single(namespace))
	}
	return ids, nil
}
