package policy

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

const (
	maxRules = 20_000
	// maxFiles bounds extends, and maxBytes all the files together.
	maxFiles = 64
	maxBytes = 4 << 20
)

// RootFile is the policy that a root may carry.
const RootFile = ".sandboxfs.yaml"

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
	// Jail merges every file's jail key. It is used by sandboxfs run.
	Jail Jail
	// Files are the absolute paths that were read, with symlinks unresolved.
	Files []string
	// Hash identifies the content of those files and presets, as "sha256:…".
	Hash string
	// Notes are messages for the user who loads the policy.
	Notes []string
}

// Load reads the policy for the directory root. That is file, exactly as written,
// or a preset if file names one. With no file it is the default preset, narrowed
// by the root's .sandboxfs.yaml if there is one.
func Load(root, file string) (*Policy, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	l := &loader{root: root, digest: sha256.New(), defaults: map[string]*Verdict{}, ids: map[string]string{}}
	sources, err := l.topSources(file)
	if err != nil {
		return nil, err
	}
	l.policy.Default = Allow
	omitted := true
	for _, src := range sources {
		stated, err := l.load(src)
		if err != nil {
			return nil, err
		}
		if stated != nil {
			l.policy.Default = min(l.policy.Default, *stated)
			omitted = false
		}
	}
	if omitted && l.policy.Rego != nil {
		l.policy.Default = Ask
		const note = "with Rego and no default, whatever no rule decides is asked about; add default: allow, ask or deny to choose"
		l.policy.Notes = append(l.policy.Notes, l.policy.Rego[0].Value.Source()+": "+note)
	}
	l.policy.Hash = fmt.Sprintf("sha256:%x", l.digest.Sum(nil))
	return &l.policy, nil
}

// loader holds the state of one call to Load.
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
	return stated, l.addRules(src, fields["rules"])
}

func (l *loader) addSections(src source, fields map[string]strictyaml.Value) error {
	if v := fields["rego"]; v.Given() && len(v.List()) == 0 {
		return v.Errorf("rego names nothing; name a file or a folder, or remove the key")
	}
	p := &l.policy
	sectionsByKey := map[string]*[]Section{
		"guards":         &p.Guards,
		"history":        &p.History,
		"rego":           &p.Rego,
		"config":         &p.Config,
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
	fields, err := top.Fields("default", "rules", "extends", "guards", "history", "jail", "rego", "config", "disabled_rules")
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
		if filepath.IsAbs(src.path) {
			l.ownRules++
		}
		if l.ownRules > maxRules {
			return item.Errorf("the policy has more than %d rules; use wildcards", maxRules)
		}
		if first, taken := l.ids[rule.ID]; taken && rule.ID != "" {
			return item.Errorf("the id %q is already used at %s; choose another", rule.ID, first)
		}
		l.ids[rule.ID] = rule.Source
		rule.Untrusted = src.untrusted
		l.policy.Rules = append(l.policy.Rules, rule)
	}
	return nil
}
