package lint

// This file finds rules that refuse more than their author is likely to have meant.

import (
	"fmt"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/policy"
)

// editWithoutRead warns about a whitelist that lets a file be edited, and says nothing of reading it.
func (l *linter) editWithoutRead(rule *policy.Rule) []Finding {
	namesRead := (rule.Allow|rule.Ask|rule.Deny)&groups.Read.Names() != 0
	if rule.Allow&groups.Edit.AllowedBy() == 0 || namesRead {
		return nil
	}
	for i := range rule.Paths {
		p := &rule.Paths[i]
		example := l.exampleOf(p)
		read := l.decide(example, groups.Read)
		edit := l.decide(example, groups.Edit)
		if !edit.Allowed() || read.Allowed() || !decidedBy(read, rule) {
			continue
		}
		fix := fmt.Sprintf("write allow: [%s]; or, if this is meant, add deny: [read]", rule.Allow|groups.Of("read", "search"))
		return []Finding{l.warning("edit-without-read", rule, example, groups.Read, fix,
			"allow is a whitelist, and read is left out of it, so %s can be changed but not read", quote.Single(p.Written()))}
	}
	return nil
}

// coversPackages warns about a rule for the project's package.json files that also stops npm from installing its packages' own.
func (l *linter) coversPackages(rule *policy.Rule) []Finding {
	const manifest, other = "node_modules/example/package.json", "node_modules/example/index.js"
	d := l.decide(manifest, groups.Create)
	if d.Allowed() || !decidedBy(d, rule) {
		return nil
	}
	if rest := l.decide(other, groups.Create); !rest.Allowed() {
		return nil
	}
	return []Finding{l.warning("covers-packages", rule, manifest, groups.Create, "add except: '**/node_modules/**'",
		"%s also covers each package.json in node_modules, so installing packages will fail", l.describeDecider(d))}
}
