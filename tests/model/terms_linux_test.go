package model

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

// names are few, so that patterns, trees and calls keep meeting.
var names = []string{"a", "b", "cc", "x.k", ".e"}

var vocabulary = []string{
	"mutate-content", "mutate-structure", "read", "search", "mutate-content", "mutate-structure",
	"inspect", "list_dir", "glob", "grep", "write", "edit", "append", "create_dir", "delete", "move", "copy", "link",
}

// The lists that people write. Random ones seldom allow enough to get far.
var (
	usualDenials = [][]string{
		{"mutate-content", "mutate-structure"}, {"read"}, {"mutate-content"}, {"delete", "move"},
		{"read", "search"}, {"read", "search", "mutate-content", "mutate-structure"}, {"copy"}, {"edit"},
	}
	usualWhitelists = [][]string{
		{"read", "search", "mutate-content", "mutate-structure"}, {"read", "search", "move"},
		{"read", "search", "append"}, {"read", "search", "mutate-content"}, {"read", "search"},
	}
)

type terms reference.PolicySpec

func drawTerms(d dice) terms {
	t := terms{Default: pick(d, reference.Allow, reference.Allow, reference.Allow, reference.Allow, reference.Allow, reference.Deny, reference.Ask)}
	if t.Default != reference.Allow {
		t.Rules = append(t.Rules, reference.Rule{Path: some(d, 3, drawPattern), Allow: usualWhitelists[0]})
	}
	for range 1 + d.below(4) {
		t.Rules = append(t.Rules, drawRule(d))
	}
	for range pick(d, 0, 0, 0, 0, 0, 0, 0, 0, 2, 3) {
		grant := reference.Grant{Pattern: drawPattern(d)}
		if d.oneIn(3) {
			grant.Names = drawWords(d, usualWhitelists)
		}
		t.Scope = append(t.Scope, grant)
	}
	return t
}

func drawRule(d dice) reference.Rule {
	r := reference.Rule{Path: some(d, 2, drawPattern), Final: d.oneIn(6)}
	switch d.below(12) {
	case 0, 1, 2, 3, 4:
		r.Deny = drawWords(d, usualDenials)
	case 5, 6, 7, 8:
		r.Allow = drawWords(d, usualWhitelists)
	case 9:
		r.Ask = drawWords(d, usualDenials)
	case 10:
		r.Allow, r.Deny, r.Ask = drawWords(d, usualWhitelists), some(d, 1, drawWord), some(d, 1, drawWord)
	case 11:
		r.Hide = true
	}
	if d.oneIn(6) {
		r.Except = some(d, 2, drawPattern)
	}
	return r
}

func drawWord(d dice) string { return pick(d, vocabulary...) }

func drawWords(d dice, usual [][]string) []string {
	if d.oneIn(3) {
		return some(d, 4, drawWord)
	}
	return pick(d, usual...)
}

// drawPattern fills a shape, in which N is a name and W a name with a wildcard.
func drawPattern(d dice) string {
	shape := pick(d, "N/**", "N/**", "N/**", "N", "N/N", "N/N/**", "**/N", "*.k", "N/W", "W/N", "N/**/W", "./W",
		"**/N/N", "{N,N}/**", "N/{N,W}", "N/N/N", "W/N/**", "sandbox/N/**", "./N/N", "**/N/**")
	var pattern strings.Builder
	for _, c := range shape {
		switch c {
		case 'N':
			pattern.WriteString(pick(d, names...))
		case 'W':
			pattern.WriteString(pick(d, "*", "*.k", "?", "[ab]", "c*", "[^a]"))
		default:
			pattern.WriteRune(c)
		}
	}
	return pattern.String()
}

func (t terms) model() *reference.Model {
	return reference.New(reference.PolicySpec(t), append([]string{"other", "x"}, names...))
}

func (t terms) yaml() string {
	text := fmt.Sprintf("default: %v\n", t.Default)
	if t.SecretLeak || len(t.BlockedTools) > 0 {
		text += "guards:\n"
	}
	if t.SecretLeak {
		text += "  secret_leak: {}\n"
	}
	if len(t.BlockedTools) > 0 {
		text += "  tool_access: {block: [" + strings.Join(t.BlockedTools, ", ") + "]}\n"
	}
	if len(t.Rules) > 0 {
		text += "rules:\n"
	}
	for _, r := range t.Rules {
		fields := []string{field("path", r.Path), field("except", r.Except), field("allow", r.Allow), field("ask", r.Ask), field("deny", r.Deny)}
		if r.Hide {
			fields = append(fields, "hide: true, ")
		}
		if r.Final {
			fields = append(fields, "final: true, ")
		}
		text += "  - {" + strings.TrimSuffix(strings.Join(fields, ""), ", ") + "}\n"
	}
	return text
}

func field(key string, list []string) string {
	if len(list) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(list)
	return fmt.Sprintf("%s: %s, ", key, encoded)
}

func (t terms) scopes() (scopes []string) {
	for _, grant := range t.Scope {
		scopes = append(scopes, strings.TrimSuffix(grant.Pattern+":"+strings.Join(grant.Names, ","), ":"))
	}
	return scopes
}

func (t terms) GoString() string { return fmt.Sprintf("scope %q\n%s", t.scopes(), t.yaml()) }
