package policy

import (
	"slices"
	"testing"

	"github.com/sandboxfs/sandboxfs/groups"
)

func TestTheExampleWorksAsWritten(t *testing.T) {
	expect(t, compile(t, example(t)),
		"allow read,list,grep,stat originals/a.csv",
		"deny edit,append,create,movein,mkdir,delete,move,link originals/a.csv",
		"deny delete,move originals/",
		"allow read,edit,append .index.json", "deny delete,move .index.json",
		"allow read,list,move,movein inbox/memo.txt", "deny edit,create,delete,mkdir inbox/memo.txt",
		"allow read,edit,create,delete other")
}

type decisionCase struct {
	name, fallback string
	rules, want    []string
}

// run tries the rules in both orders, since their order must never matter.
func (c decisionCase) run(t *testing.T) {
	t.Run(c.name, func(t *testing.T) {
		for range 2 {
			expect(t, compile(t, "default: "+c.fallback+"\n"+rules(c.rules...)), c.want...)
			slices.Reverse(c.rules)
		}
	})
}

func TestTheMostSpecificOpinionDecides(t *testing.T) {
	for _, c := range []decisionCase{
		{"14 outranks 13", "allow", []string{`path: "inbox/**", allow: read`, `path: "**/.env", deny: read`},
			[]string{"allow read inbox/.env", "deny read a/.env"}},
		{"braces are separate patterns", "allow", []string{`path: "{a,longer}/**", allow: read`, `path: "**/.env", deny: read`},
			[]string{"deny read a/.env", "allow read longer/.env"}},
		{"a rule with no opinion does not shadow", "allow", []string{`path: a, deny: read`, `path: a/b, deny: delete`},
			[]string{"deny read,delete a/b", "allow edit a/b"}},
		{"deny wins a tie", "allow", []string{`path: "a/*", deny: read`, `path: "*/b", ask: read`, `path: "*/b", allow: read`},
			[]string{"deny read a/b", "ask read c/b"}},
		{"within a rule deny comes first, then ask", "allow", []string{`path: a, allow: [read, mutate-structure], ask: [move, delete], deny: delete`},
			[]string{"deny delete,edit a", "ask move a", "allow mkdir,read a"}},
		{"an empty whitelist allows nothing", "allow", []string{`path: a, allow: []`}, []string{"deny read,list,edit a", "allow stat a"}},
		{"default deny", "deny", []string{`path: a, deny: delete`}, []string{"deny read a", "deny edit b", "allow stat b"}},
		{"default ask", "ask", []string{`path: a, allow: read`}, []string{"allow read a", "ask read b", "allow stat b"}},
		{"structure can veto a creation and not grant one", "allow",
			[]string{`path: a, deny: mutate-structure`, `path: b, allow: mutate-structure`, `path: c, allow: mutate-content`},
			[]string{"deny create,movein a/x", "allow edit a/x", "deny create b/x", "allow create,movein c/x"}},
		{"append alone", "allow", []string{`path: log, allow: append`}, []string{"allow append log", "deny edit,create log"}},
	} {
		c.run(t)
	}
}

func TestExceptFinalAndHide(t *testing.T) {
	for _, c := range []decisionCase{
		{"an exception leaves the decision to others", "allow",
			[]string{`path: [a, b], except: ["*.md", a/pub], deny: read`, `path: "*.md", except: b, ask: read`},
			[]string{"deny read a/x", "allow read a/pub/x", "ask read a/x.md", "allow read b/x.md"}},
		{"an exception belongs to its own rule", "allow",
			[]string{`path: a, except: "*.md", deny: read`, `path: a, deny: edit`, `path: a, except: "*.md", deny: delete`},
			[]string{"allow read,delete a/x.md", "deny edit a/x.md"}},
		{"no allow outranks final", "allow", []string{`path: "**/.env", deny: read, final: true`, `path: inbox/deep, allow: [read, edit]`},
			[]string{"deny read inbox/deep/.env", "allow edit inbox/deep/.env"}},
		{"a final ask yields only to a deny", "allow", []string{`path: a, ask: read, final: true`, `path: a/b, allow: read`, `path: a/c, deny: read`},
			[]string{"ask read a/b", "deny read a/c"}},
		{"a final allow outranks no deny", "allow", []string{`path: a, allow: read, final: true`, `path: a/b, deny: read`}, []string{"deny read a/b"}},
		{"hide covers everything beneath", "allow", []string{`path: "*.key", hide: true`, `path: a/b.key/c, allow: read`},
			[]string{"hidden stat,read,list,create,delete a/b.key", "hidden read a/b.key/c", "allow stat a"}},
		{"an exception to hide covers only what it matches", "allow", []string{`path: "*.key", except: "./*", hide: true`},
			[]string{"allow read top.key", "hidden read a/b.key"}},
	} {
		c.run(t)
	}
}

func TestAFolderThatLeadsToSomethingAllowedIsOpen(t *testing.T) {
	for _, c := range []decisionCase{
		{"under default deny", "deny", []string{`path: "a/b/**", allow: [read, search, write]`},
			[]string{"allow list ./", "allow list,mkdir a/", "deny list,mkdir c/", "deny list a", "deny delete,move,grep a/"}},
		{"it is created only on the way to a creation", "deny", []string{`path: a/b, allow: read`}, []string{"allow list a/", "deny mkdir a/"}},
		{"by a wildcard", "deny", []string{`path: "*/docs/*.md", allow: read`}, []string{"allow list x/docs/", "deny list x/src/"}},
		{"by an ask", "deny", []string{`path: a/b, ask: read`}, []string{"allow list a/"}},
		{"through a deny", "allow", []string{`path: a, deny: [read, search]`, `path: a/b/c, allow: read`}, []string{"allow list a/b/", "deny list a/d/"}},
		{"not where the allow is outranked", "allow", []string{`path: secrets, deny: [read, search]`, `path: "*.md", allow: read`},
			[]string{"deny list secrets/"}},
		{"not through a final rule", "deny", []string{`path: a, deny: [search, create_dir], final: true`, `path: a/b/c, allow: [read, write]`},
			[]string{"deny list,mkdir a/b/", "allow read a/b/c"}},
		{"through a final rule's own exception", "allow", []string{`path: a, except: a/b/c, deny: search, final: true`},
			[]string{"allow list a/b/", "deny list a/d/"}},
		{"through a hiding rule's own exception", "allow", []string{`path: a, except: a/b/c, hide: true`, `path: a/d/e, allow: read`},
			[]string{"allow stat,list a/b/", "hidden stat,list a/d/", "hidden stat a/b"}},
	} {
		c.run(t)
	}
}

func TestADecisionGivesItsGrounds(t *testing.T) {
	s := compile(t, rules(
		`path: .index.json, deny: [delete, move]`, `path: "inbox/**", allow: [search, read, move]`,
		`path: a, ask: read, deny: mutate-structure`, `path: b, allow: []`, `path: c, hide: true`,
		`path: d, deny: read, id: mine, reason: "two\nlines\n", alternative: ask me`)+"default: deny")
	for _, c := range []struct {
		path string
		op   groups.Op
		want Decision
	}{
		{".index.json", groups.Delete, Decision{Rule: "sandbox/.index.json", Source: "p.yaml:2", Reason: "rule '.index.json' denies delete"}},
		{"inbox/x", groups.Edit, Decision{Rule: "sandbox/inbox/**", Source: "p.yaml:3", Reason: "rule 'inbox/**' allows only move, read, search"}},
		{"inbox/x", groups.Read, Decision{Verdict: Allow, Rule: "sandbox/inbox/**", Source: "p.yaml:3"}},
		{"a", groups.Read, Decision{Verdict: Ask, Rule: "sandbox/a", Source: "p.yaml:4", Reason: "rule 'a' asks for approval of read"}},
		{"a", groups.Create, Decision{Rule: "sandbox/a", Source: "p.yaml:4", Reason: "rule 'a' denies mutate-structure"}},
		{"b", groups.Read, Decision{Rule: "sandbox/b", Source: "p.yaml:5", Reason: "rule 'b' allows nothing"}},
		{"c", groups.Stat, Decision{Hidden: true, Rule: "sandbox/c", Source: "p.yaml:6", Reason: "rule 'c' hides it"}},
		{"d", groups.Read, Decision{Rule: "sandbox/d", RuleID: "mine", Source: "p.yaml:7", Reason: "two lines", Alternative: "ask me"}},
		{"e", groups.Read, Decision{Reason: "default policy is deny — no rule allows this"}},
	} {
		if got := s.Decide(Check{Path: c.path, Op: c.op}); got != c.want {
			t.Errorf("%s %s:\n got %+v\nwant %+v", c.op.Tool(), c.path, got, c.want)
		}
	}
}

func TestOnlyAPatternWithoutWildcardsNamesAPath(t *testing.T) {
	s := compile(t, rules(`path: [a/b, "c/*"], except: a/b/d, deny: delete`))
	for path, want := range map[string]bool{"a/b": true, "a/b/x": false, "c/x": false, "a/b/d": false, "a": false} {
		if got := s.NamesExactly(path); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}

func TestAWriteProtectingPatternProtectsTheFoldersThatItNames(t *testing.T) {
	s := compile(t, rules(`path: [.vscode/tasks.json, "*/run.sh"], deny: write`, `path: keys/a, deny: read`))
	for path, want := range map[string]bool{".vscode": true, "other": false, "keys": false} {
		if d, got := s.ProtectsThrough(path); got != want || got && d.Verdict != Deny {
			t.Errorf("%s: got %v, %+v", path, got, d)
		}
	}
}
