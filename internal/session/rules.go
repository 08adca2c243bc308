package session

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/session/config"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Rule is one that has an id. Its JSON is a contract.
type Rule struct {
	ID quote.Text `json:"id"`
	// State is enabled, disabled or locked.
	State      string     `json:"state"`
	Source     quote.Text `json:"source,omitempty"`
	DisabledAt quote.Text `json:"disabled_at,omitempty"`
}

// Rules lists those of the terms' policy, the user's added ones among them.
func Rules(terms PolicySpec) (rules []Rule, err error) {
	s, err := OpenForReview(terms, func(string) {})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	for _, named := range s.pipeline.NamedRules() {
		rule := Rule{quote.Text(named.ID), "enabled", quote.Text(named.Source), quote.Text(named.DisabledAt)}
		if guard.Locked(named.ID) {
			rule.State = "locked"
		} else if named.DisabledAt != "" {
			rule.State = "disabled"
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// matching gives the rules that a pattern covers, in the terms' policy or in any preset.
func matching(terms PolicySpec, pattern string) (matches []Rule, err error) {
	var known []string
	for _, name := range append([]string{terms.Policy}, policy.Presets()...) {
		terms.Policy = name
		rules, err := Rules(terms)
		if err != nil {
			return nil, err
		}
		for _, rule := range rules {
			if id := string(rule.ID); !slices.Contains(known, id) {
				if known = append(known, id); guard.MatchesID(pattern, id) {
					matches = append(matches, rule)
				}
			}
		}
	}
	if matches == nil {
		spelled, err := strictyaml.Choose("rule", pattern, known)
		if err == nil {
			err = fmt.Errorf("the id is spelled %q", spelled)
		}
		return nil, fmt.Errorf("%w; for a rule of another policy, name that with --policy, and one whose id is computed goes under disabled_rules by hand", err)
	}
	return matches, nil
}

// ErrLocked ends the error for an attempt to disable a locked rule.
var ErrLocked = errors.New("is locked, and cannot be disabled")

// Disable drops the rules that a pattern covers from every policy of this user's. It gives them, and the file that says so.
func Disable(terms PolicySpec, pattern string) (rules []Rule, file string, err error) {
	if guard.Locked(pattern) {
		return nil, "", fmt.Errorf("the rule %s %w", quote.Single(pattern), ErrLocked)
	}
	if rules, err = matching(terms, pattern); err != nil {
		return nil, "", err
	} else if !slices.ContainsFunc(rules, func(r Rule) bool { return r.State != "locked" }) {
		return nil, "", fmt.Errorf("each rule that %s matches %w", quote.Single(pattern), ErrLocked)
	}
	if file, _, err = config.SetDisabled(pattern, true); err == nil {
		rules, err = matching(terms, pattern)
	}
	return rules, file, err
}

// Enable undoes Disable. Of the rules that it gives, some may still be disabled by another line.
func Enable(terms PolicySpec, pattern string) (rules []Rule, file string, err error) {
	file, changed, err := config.SetDisabled(pattern, false)
	if err != nil {
		return nil, "", err
	}
	if rules, err = matching(terms, pattern); changed {
		err = nil // the rule itself may be gone
	}
	return rules, file, err
}
