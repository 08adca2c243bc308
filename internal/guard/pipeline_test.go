package guard

import (
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/policy"
)

// stub is a guard that tells no paths apart.
type stub func() policy.Decision

func (stub) info() info                           { return info{} }
func (s stub) check(policy.Check) policy.Decision { return s() }
func (stub) patterns() []*policy.Rules            { return nil }

func TestTheFirstDenyStopsAndAnAskIsKept(t *testing.T) {
	verdicts := map[string]policy.Verdict{"allow": policy.Allow, "ask": policy.Ask, "deny": policy.Deny}
	for _, c := range []struct {
		guards  string
		verdict policy.Verdict
		by      string
		ran     int
	}{
		{"allow allow", policy.Allow, "b", 2},
		{"allow deny deny", policy.Deny, "b", 2},
		{"ask allow", policy.Ask, "a", 2},
		{"allow ask ask", policy.Ask, "b", 3},
		{"ask allow deny", policy.Deny, "c", 3},
		{"ask panic allow", policy.Deny, "b", 2},
	} {
		var stages []stage
		ran := 0
		for i, word := range strings.Fields(c.guards) {
			stages = append(stages, stage{name: string(rune('a' + i)), guard: stub(func() policy.Decision {
				if ran++; word == "panic" {
					panic("broken")
				}
				return policy.Decision{Verdict: verdicts[word]}
			})})
		}
		if d := newPipeline(nil, stages...).Decide(policy.Check{Path: "x", Op: groups.Read}); d.Verdict != c.verdict || d.Guard != c.by || ran != c.ran {
			t.Errorf("%s: got %v by %s after %d guards, want %v by %s after %d", c.guards, d.Verdict, d.Guard, ran, c.verdict, c.by, c.ran)
		}
	}
}

func TestAuditOnlyKeepsScopeLocksAndHiddenPaths(t *testing.T) {
	p := newRoot(t).compile("extends: default\ndefault: deny\nrules: {path: a/h, hide: true}", Session{Scope: []string{"a"}})
	expect(t, p.Essential(), "allow read a/.env", "scope read b", "held edit a/.sandboxfs.yaml", "hidden read a/h")
	expect(t, p, "forbidden-path read a/.env", "rules read a/x")
}

func TestEveryGuardHasASayInQuestionsAboutPatterns(t *testing.T) {
	p := newRoot(t).compile("extends: default\nrules: {path: a/x/y, deny: write}", Session{Scope: []string{"a", "b"}})
	for other, want := range map[string]bool{"a/n": true, "a/x": false, "a/.config": false, "c": false} {
		if got := p.SameBeneath("a/m", other); got != want {
			t.Errorf("SameBeneath(a/m, %s) = %v", other, got)
		}
	}
	for path, want := range map[string]string{"a/x": "rules", "a/.kube": "forbidden-path", "a/m": ""} {
		if d, found := p.ProtectsThrough(path); found != (want != "") || found && d.Guard != want {
			t.Errorf("ProtectsThrough(%s) = %+v, %v", path, d, found)
		}
	}
	if !p.NamesExactly("a/x/y") || p.NamesExactly("a/x") {
		t.Error("only a/x/y is named exactly")
	}
}
