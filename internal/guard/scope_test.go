package guard

import "testing"

func TestAPathMustLieInTheScopeAndPassThePolicy(t *testing.T) {
	p := newRoot(t).compile("rules: [{path: src/gen, deny: edit}, {path: other, allow: read}]",
		Session{Scope: []string{"src", "a/docs:Read, search", "a/docs/new:write", "src/lib:read"}})
	expect(t, p,
		"allow read,edit,delete src/x", "rules edit src/gen/x", "scope read other/x", "allow stat other/x",
		"allow read,list a/docs/x", "scope edit,delete a/docs/x",
		"allow read,create a/docs/new/x", "allow edit src/lib/x",
		"allow list ./", "allow list,mkdir a/", "scope delete a/", "scope list other/", "scope list a/x")
}

func TestABadScopeIsAnError(t *testing.T) {
	for grant, want := range map[string]string{
		"": "empty", "/etc": "absolute", "../a": "..", "a:reed": `did you mean "read"`, "a:": "unknown group or tool",
	} {
		_, err := newRoot(t).load("", Session{Scope: []string{grant}})
		expectError(t, err, "--scope", want)
	}
}
