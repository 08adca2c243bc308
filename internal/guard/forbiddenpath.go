package guard

import (
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/policy"
)

func init() {
	register(kind{
		name:  ForbiddenPathName,
		order: 10,
		keys:  []string{"patterns", "additional_patterns", "exceptions"},
		build: newForbiddenPath,
	})
}

// credentials are the default patterns. A project's own .npmrc is left out: it
// is usually tracked, holds settings, and npm fails without it.
var credentials = []string{
	"**/.env", "**/.env.*/*",
	"**/.ssh", "**/id_{rsa,dsa,ecdsa,ed25519,ecdsa_sk,ed25519_sk}", "**/.gnupg",
	"**/.aws", "**/.azure", "**/.config/gcloud", "**/.kube/config",
	"**/.docker/config.json", "**/.config/containers/auth.json", "**/.config/gh/hosts.yml",
	"**/.netrc", "**/.git-credentials", "**/.pypirc", "**/.cargo/credentials{,.toml}", "**/.gem/credentials",
	"**/.vault-token", "**/.terraform.d/credentials.tfrc.json",
}

const (
	// envVariants is the one default pattern with an exception.
	envVariants = "**/.env.*"
	// envExample also covers the temporary and backup names that saving it takes.
	envExample = "**/.env.example{,.*,~}"
)

// forbiddenPath refuses everything on credential paths, whatever a rule allows.
type forbiddenPath struct {
	*ruleGuard
	sources map[string]string // each pattern's file and line
}

func (g forbiddenPath) info() info {
	return info{}
}

// newForbiddenPath pools the blocks of every file: all their patterns, less all
// their exceptions.
func newForbiddenPath(s *settings) guard {
	// The patterns share one rule, because each rule keeps its own list of the exceptions.
	var named []index.Pattern
	sources := map[string]string{}
	defaults := false
	for _, b := range s.blocks {
		if b.fields["patterns"].Empty() {
			defaults = true
		}
		for _, key := range []string{"patterns", "exceptions", advisoryKey} {
			if b.fields[key].Given() && b.section.Untrusted {
				s.fail(b.fields[key].Errorf("%s would loosen forbidden-path. %s", key, policy.ErrMayOnlyNarrow))
			}
		}
	}
	for _, v := range slices.Concat(s.all("patterns"), s.all("additional_patterns")) {
		source := v.Source()
		for _, p := range s.patterns(v) {
			named = append(named, p)
			sources[p.String()] = source
		}
	}
	exceptions := s.patterns(s.all("exceptions")...)
	rules := []policy.Rule{{Paths: named}}
	if defaults && s.recordRule(credentialsID, "") {
		rules[0].Paths = append(named, mustParse(credentials...)...)
		rules = append(rules, policy.Rule{Paths: mustParse(envVariants), Except: mustParse(envExample)})
	}
	for i := range rules {
		rules[i].Deny = groups.All
		rules[i].Paths = withBeneath(rules[i].Paths)
		rules[i].Except = append(rules[i].Except, exceptions...)
	}
	return forbiddenPath{newRules(rules, policy.Allow), sources}
}

// defaultCredentials is the guard with its defaults, whatever a policy says.
func defaultCredentials() guard {
	return newForbiddenPath(&settings{blocks: []block{{}}, build: new(build)})
}

func withBeneath(patterns []index.Pattern) []index.Pattern {
	for i, p := range patterns {
		patterns[i] = p.WithBeneath()
	}
	return patterns
}

func (g forbiddenPath) check(c policy.Check) policy.Decision {
	d := g.ruleGuard.check(c)
	if !d.Allowed() {
		d.Source = g.sources[d.Rule]
		if d.Source == "" {
			d.RuleID = credentialsID
		}
		d.Reason = "it matches " + quote.Single(strings.TrimPrefix(d.Rule, "sandbox/")) + ", a path that holds credentials"
	}
	return d
}
