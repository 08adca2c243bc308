package policy

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

const (
	maxRules = 20_000
	// maxFiles bounds extends, and maxBytes all the files together.
	maxFiles = 64
	maxBytes = 4 << 20
)

// Policy is a loaded policy, merged with all the files and presets that it extends.
type Policy struct {
	Default Verdict
	Rules   []Rule
	// Guards holds each file's guards key. A guard decodes its own keys.
	Guards []Section
	// History holds each file's history key, with the files that it extends first.
	History []Section
	// Rego, Config and Disabled hold each file's rego, config and disabled_rules keys.
	Rego, Config, Disabled []Section
	// Secrets holds each file's secrets key.
	Secrets []Section
	// Jail merges every file's jail key. It is used by sandboxfs run.
	Jail Jail
	// FromProject says that it is the root's own policy file. Start is the folder that its paths start from, relative to the root.
	FromProject bool
	Start       string
	// Files are the absolute paths that were read, with symlinks unresolved.
	Files []string
	// Protecting are those of Files that have a rule, a guard or anything else that can refuse.
	Protecting []string
	// WithRules are those of Files that have rules or Rego of their own.
	WithRules []string
	// Hash identifies the content of those files and presets, as "sha256:…".
	Hash string
	// Notes are messages for the user who loads the policy.
	Notes []string
}

// loader reads one Policy.
type loader struct {
	root     string
	policy   Policy
	digest   hash.Hash
	bytes    int
	ownRules int // the rules that are not a preset's
	budget   strictyaml.PatternBudget
	loading  []string            // the chain of extends that is being read
	defaults map[string]*Verdict // each finished source's default
	ids      map[string]string   // each rule id's source
	// projectTrust is for the root's own policy file. namesRootFile says that --policy names that file.
	projectTrust  *Trust
	namesRootFile bool
	// stated is the policy's default, or nil if no file states one.
	stated *Verdict
	// extendsNone and extendsDefault say what the files ask of the default preset.
	extendsNone, extendsDefault bool
}

func newLoader(root, start string) *loader {
	return &loader{root: root, policy: Policy{Start: start}, digest: sha256.New(), defaults: map[string]*Verdict{}, ids: map[string]string{}}
}

func (l *loader) loadTop(src source) (err error) {
	l.stated, err = l.load(src)
	return err
}

// addDefaultPreset puts the preset's rules and guards first, as those of a file that is extended. They count towards no limit.
func (l *loader) addDefaultPreset() error {
	preset := newLoader(l.root, ".")
	err := preset.loadTop(presetSource(defaultPreset, source{base: "."}))
	l.policy.Rules = append(preset.policy.Rules, l.policy.Rules...)
	l.policy.Guards = append(preset.policy.Guards, l.policy.Guards...)
	l.digest.Write(preset.digest.Sum(nil))
	return err
}

func (l *loader) finish() *Policy {
	p := &l.policy
	switch {
	case l.stated != nil:
		p.Default = *l.stated
	case p.Rego != nil:
		p.Default = Ask
		const note = "with Rego and no default, whatever no rule decides is asked about; add default: allow, ask or deny to choose"
		p.Notes = append(p.Notes, p.Rego[0].Value.Source()+": "+note)
	default:
		p.Default = Allow
	}
	p.Hash = fmt.Sprintf("sha256:%x", l.digest.Sum(nil))
	return p
}

// load merges one source into the policy, and returns the source's default verdict. That is the one it states, or else
// the strictest among the sources it extends, or else nil.
func (l *loader) load(src source) (*Verdict, error) {
	if stated, done := l.defaults[src.path]; done {
		return stated, nil
	}
	fields, err := l.parse(src)
	if err != nil {
		return nil, err
	}
	l.loading = append(l.loading, src.path)
	stated, err := l.extend(src, fields["extends"])
	l.loading = l.loading[:len(l.loading)-1]
	if err != nil {
		return nil, err
	}
	if v := fields["default"]; v.Given() {
		stated = new(Verdict)
		*stated, err = parseVerdict(v)
		if err != nil {
			return nil, err
		}
	}
	if err := l.addSections(src, fields); err != nil {
		return nil, err
	}
	jail, err := parseJail(l.section(src, fields["jail"]))
	if err != nil {
		return nil, err
	}
	l.policy.Jail.Add(jail)
	l.defaults[src.path] = stated
	if !src.isPreset() && protects(fields) {
		l.policy.Protecting = append(l.policy.Protecting, src.path)
	}
	if !src.isPreset() && len(fields["rules"].List())+len(fields["rego"].List()) > 0 {
		l.policy.WithRules = append(l.policy.WithRules, src.path)
	}
	return stated, l.addRules(src, fields["rules"])
}

// protects reports whether a file has anything that can refuse, apart from what every policy has.
func protects(fields map[string]strictyaml.Value) bool {
	lists := func(key string, harmless ...string) bool {
		return slices.ContainsFunc(fields[key].List(), func(item strictyaml.Value) bool {
			return !slices.Contains(harmless, strings.ToLower(item.OneLine()))
		})
	}
	return lists("rules") || lists("rego") || lists("guards", "{}") || lists("default", "allow") || lists("extends", defaultPreset, noPreset)
}

func (l *loader) addSections(src source, fields map[string]strictyaml.Value) error {
	if v := fields["rego"]; v.Given() && len(v.List()) == 0 {
		return v.Errorf("rego names nothing; name a file or a folder, or remove the key")
	}
	if v := fields["rego"]; v.Given() {
		if err := src.Loosens(v, "runs Rego in the server"); err != nil {
			return err
		}
	}
	if v := fields["secrets"]; v.Given() {
		if err := src.Loosens(v, "lets the sandbox use secrets, and reach their hosts without asking"); err != nil {
			return err
		}
	}
	p := &l.policy
	sectionsByKey := map[string]*[]Section{
		"guards":         &p.Guards,
		"history":        &p.History,
		"rego":           &p.Rego,
		"config":         &p.Config,
		"secrets":        &p.Secrets,
		"disabled_rules": &p.Disabled,
	}
	for key, sections := range sectionsByKey {
		if v := fields[key]; v.Given() {
			*sections = append(*sections, l.section(src, v))
		}
	}
	_, err := fields["config"].Data()
	return err
}

func (l *loader) parse(src source) (map[string]strictyaml.Value, error) {
	data, err := l.read(src)
	if err != nil {
		return nil, err
	}
	_, _ = fmt.Fprintf(l.digest, "%d\n%s", len(data), data)
	top, err := strictyaml.Parse(src.name, data)
	if err != nil {
		return nil, err
	}
	fields, err := top.Under(src.bases()...).Fields("default", "rules", "extends", "guards", "history", "jail", "secrets", "rego", "config", "disabled_rules")
	if err == nil && len(fields) == 0 {
		err = top.Errorf("the policy is empty; add rules, or write default: allow if that is what you mean")
	}
	return fields, err
}

// extend loads each source that src extends, and returns the strictest of their defaults, or nil if none states one.
func (l *loader) extend(src source, extends strictyaml.Value) (strictest *Verdict, err error) {
	if extends.Given() && extends.Empty() {
		return nil, extends.Errorf("extends names nothing; name a preset or a file, or remove the key")
	}
	for _, item := range extends.List() {
		base, err := l.baseSource(src, item)
		if err != nil {
			return nil, err
		}
		if base == (source{}) {
			continue
		}
		if slices.Contains(l.loading, base.path) {
			return nil, item.Errorf("%s extends itself through this entry; remove it", base.name)
		}
		if _, done := l.defaults[base.path]; !done && len(l.loading)+len(l.defaults) >= maxFiles {
			return nil, item.Errorf("the policy extends more than %d files; join some", maxFiles)
		}
		stated, err := l.load(base)
		if err != nil {
			return nil, err
		}
		if stated != nil && (strictest == nil || *stated < *strictest) {
			strictest = stated
		}
	}
	return strictest, nil
}

func (l *loader) addRules(src source, rules strictyaml.Value) error {
	for _, item := range rules.List() {
		rule, err := parseRule(item, &l.budget)
		if err != nil {
			return err
		}
		if !src.isPreset() {
			l.ownRules++
		}
		if l.ownRules > maxRules {
			return item.Errorf("the policy has more than %d rules; use wildcards", maxRules)
		}
		if first, taken := l.ids[rule.ID]; taken && rule.ID != "" {
			return item.Errorf("the id %q is already used at %s; choose another", rule.ID, first)
		}
		l.ids[rule.ID] = rule.Source
		rule.Base = src.base
		rule.FromPreset = src.isPreset()
		l.policy.Rules = append(l.policy.Rules, rule)
		if !rule.Whitelist || src.base == "." {
			continue
		}
		if refusals, found := refusalsFromRoot(rule, item); found {
			l.policy.Rules = append(l.policy.Rules, refusals)
		}
	}
	return nil
}
