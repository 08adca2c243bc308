// Package rules is the back end of policy list, policy disable and policy enable, which deal with the rules that have an id.
package rules

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/policytool/check"
	"github.com/sandboxfs/sandboxfs/internal/session/config"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
	"github.com/sandboxfs/sandboxfs/policy"
)

// State says whether a rule is in force.
type State string

// The states. A locked rule is in force, and cannot be disabled.
const (
	Enabled  State = "enabled"
	Disabled State = "disabled"
	Locked   State = "locked"
)

// Rule is a rule that has an id. Its JSON is a contract.
type Rule struct {
	ID         quote.Text `json:"id"`
	State      State      `json:"state"`
	Source     quote.Text `json:"source,omitempty"`
	DisabledAt quote.Text `json:"disabled_at,omitempty"`
}

// ErrLocked ends the error for an attempt to disable a locked rule.
var ErrLocked = errors.New("is locked, and cannot be disabled")

// List returns the rules of spec's policy, including those that the user has added to every policy.
func List(spec sandbox.PolicySpec) ([]Rule, error) {
	s, err := check.Open(spec, sandbox.Options{})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	var rules []Rule
	for _, named := range s.Pipeline.NamedRules() {
		rule := Rule{
			ID:         quote.Text(named.ID),
			State:      Enabled,
			Source:     quote.Text(named.Source),
			DisabledAt: quote.Text(named.DisabledAt),
		}
		if guard.Locked(named.ID) {
			rule.State = Locked
		} else if named.DisabledAt != "" {
			rule.State = Disabled
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// Disable drops the rules whose ids match pattern from every policy of this user's.
// It returns those rules in their new state, and the settings file that records the change.
func Disable(spec sandbox.PolicySpec, pattern string) (rules []Rule, file string, err error) {
	if guard.Locked(pattern) {
		return nil, "", fmt.Errorf("the rule %s %w", quote.Single(pattern), ErrLocked)
	}
	rules, err = findMatching(spec, pattern)
	if err != nil {
		return nil, "", err
	}
	if !slices.ContainsFunc(rules, func(r Rule) bool { return r.State != Locked }) {
		return nil, "", fmt.Errorf("each rule that %s matches %w", quote.Single(pattern), ErrLocked)
	}
	const isDisabled = true
	file, _, err = config.SetDisabled(pattern, isDisabled)
	if err != nil {
		return nil, "", err
	}
	rules, err = findMatching(spec, pattern)
	return rules, file, err
}

// Enable undoes Disable. Another line of the settings or the policy may still disable some of the rules that it returns.
func Enable(spec sandbox.PolicySpec, pattern string) (rules []Rule, file string, err error) {
	const isDisabled = false
	file, changed, err := config.SetDisabled(pattern, isDisabled)
	if err != nil {
		return nil, "", err
	}
	rules, err = findMatching(spec, pattern)
	if changed {
		return rules, file, nil // the line has been removed, even if its rule no longer exists
	}
	return rules, file, err
}

// findMatching returns the rules whose ids match pattern, in spec's policy or in any preset. It fails if there are none.
func findMatching(spec sandbox.PolicySpec, pattern string) ([]Rule, error) {
	var matches []Rule
	var knownIDs []string
	for _, name := range append([]string{spec.Policy}, policy.Presets()...) {
		spec.Policy = name
		rules, err := List(spec)
		if err != nil {
			return nil, err
		}
		for _, rule := range rules {
			id := string(rule.ID)
			if slices.Contains(knownIDs, id) {
				continue
			}
			knownIDs = append(knownIDs, id)
			if guard.MatchesID(pattern, id) {
				matches = append(matches, rule)
			}
		}
	}
	if matches == nil {
		return nil, unknownRuleError(pattern, knownIDs)
	}
	return matches, nil
}

func unknownRuleError(pattern string, knownIDs []string) error {
	spelling, err := strictyaml.Choose("rule", pattern, knownIDs)
	if err == nil {
		err = fmt.Errorf("the id is spelled %q", spelling)
	}
	return fmt.Errorf("%w; for a rule of another policy, name that with --policy, and one whose id is computed goes under disabled_rules by hand", err)
}
