package guard

import (
	"slices"
	"testing"
)

func TestOptionalGuardsRunInTheirDocumentedOrder(t *testing.T) {
	want := []string{
		"forbidden-path", "path-allowlist", "tool-access", "shell-command", "egress-allowlist", "secret-leak", "patch-integrity",
		"velocity", "data-flow", "sequence", "information-flow", "wasm", "output",
	}
	var got []string
	for _, k := range kinds {
		if slices.Contains(want, k.name) {
			got = append(got, k.name)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// A guard that has a role's methods but leaves the role out of its info would silently never be asked.
func TestEachGuardDeclaresEveryRoleThatItImplements(t *testing.T) {
	for _, g := range []guard{
		&scope{}, &ruleGuard{}, &regoRules{}, forbiddenPath{}, &pathAllowlist{}, toolAccess{}, &shellCommand{}, &egressAllowlist{},
		&secretLeak{}, &patchIntegrity{}, &velocity{}, &dataFlow{}, &sequence{}, &informationFlow{}, &wasmGuard{}, &output{},
	} {
		declared := g.info()
		checkRole(t, g, declared.reviewer)
		checkRole(t, g, declared.counter)
		checkRole(t, g, declared.readFilter)
		checkRole(t, g, declared.callJudge)
		checkRole(t, g, declared.connectionJudge)
	}
}

func checkRole[Role any](t *testing.T, g guard, declared Role) {
	t.Helper()
	if _, implements := g.(Role); implements && any(declared) == nil {
		t.Errorf("%T implements %T but does not declare it", g, new(Role))
	}
}
