package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// parseRule reads one entry of rules.
func parseRule(v strictyaml.Value, budget *strictyaml.PatternBudget) (Rule, error) {
	f, err := v.Fields("path", "allow", "ask", "deny", "hide", "hold", "except", "final", "id", "reason", "alternative")
	if err != nil {
		return Rule{}, err
	}
	r := Rule{Source: v.Source(), Whitelist: f["allow"].Given()}
	if !r.Whitelist {
		f["path"] = f["path"].Anywhere()
	}
	err = cmp.Or(
		into(&r.Paths)(f["path"].Patterns(budget)),
		into(&r.Except)(f["except"].Anywhere().Patterns(budget)),
		into(&r.Allow)(f["allow"].Names()),
		into(&r.Ask)(f["ask"].Names()),
		into(&r.Deny)(f["deny"].Names()),
		into(&r.Hide)(f["hide"].Bool()),
		into(&r.Hold)(f["hold"].Bool()),
		into(&r.Final)(f["final"].Bool()),
		into(&r.ID)(f["id"].Text()),
		into(&r.Reason)(f["reason"].Text()),
		into(&r.Alternative)(f["alternative"].Text()),
	)
	// A YAML block ends with a newline, and a refusal is one line.
	r.Reason = strings.Join(strings.Fields(r.Reason), " ")
	r.Alternative = strings.Join(strings.Fields(r.Alternative), " ")
	switch {
	case err != nil:
		return Rule{}, err
	case len(r.Paths) == 0:
		return Rule{}, v.Errorf(`this rule has no path; add one, as in path: "src/**", or remove a stray -`)
	case !r.Decides() && !r.Hold:
		return Rule{}, v.Errorf("this rule says nothing; give it allow, ask, deny, hide: true or hold: true")
	}
	return r, nil
}

// refusalsFromRoot gives the deny and the ask of a whitelist as a rule of their own, for its patterns that start with **/.
// They hold in all the root, while the whitelist stays under the folder where the command started.
func refusalsFromRoot(whitelist Rule, v strictyaml.Value) (r Rule, found bool) {
	r = whitelist
	r.Whitelist = false
	r.Allow = 0
	paths, _ := v.Field("path").Under().Patterns(new(strictyaml.PatternBudget)) // parseRule has read them without an error
	r.Paths = slices.DeleteFunc(paths, func(p index.Pattern) bool { return !p.StartsAnywhere() })
	return r, r.Decides() && len(r.Paths) > 0
}

// into returns a function that stores a parsed value in field and returns the parser's error.
func into[T any](field *T) func(T, error) error {
	return func(value T, err error) error {
		*field = value
		return err
	}
}

func parseVerdict(v strictyaml.Value) (Verdict, error) {
	word, err := v.OneOf("verdict", "allow", "ask", "deny")
	return map[string]Verdict{"allow": Allow, "ask": Ask}[word], err
}
