package guard

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/guard/rego"
	"github.com/sandboxfs/sandboxfs/policy"
)

const (
	maxRegoFiles = 200
	maxRegoBytes = 1 << 20
)

// User is what the user has set up for every policy.
type User struct {
	// Config is the whole of config.yaml.
	Config strictyaml.Value
	// Added are the Rego files that policy add has installed.
	Added []policy.File
}

// rules builds the guard of the policy's rules and the user's.
func (b *build) rules(p *policy.Policy, enabled []policy.Rule) (guard, error) {
	plain := newRules(enabled, p.Default)
	if p.Rego == nil && b.session.User.Added == nil {
		return plain, nil
	}
	g := &regoRules{ruleGuard: plain, fallback: p.Default, byDefault: p.Rego != nil && p.Default != policy.Allow, disabled: b.disabled}
	// Untrusted files, which came with the root, are compiled separately. Otherwise they could add to the helpers and the config of the user's own rules.
	for _, untrusted := range []bool{false, true} {
		programs, err := b.programs(p, untrusted)
		if err != nil {
			return nil, err
		}
		for _, compiled := range programs {
			for _, rule := range compiled.Rules() {
				enabled := b.recordRule(rule.ID, rule.Source)
				if enabled && rule.ID != "" && !slices.Contains(g.ids, rule.ID) {
					g.ids = append(g.ids, rule.ID)
				}
			}
			state := b.session.SessionState
			g.programs = append(g.programs, program{compiled, compiled.For(b.session.Root, func() string { return state.SessionID })})
		}
	}
	return g, nil
}

// programs compiles the policy's files together, and the user's added ones apart from those and from each other.
func (b *build) programs(p *policy.Policy, untrusted bool) ([]*rego.Program, error) {
	var added []policy.File
	if !untrusted {
		added = b.session.User.Added
	}
	files, err := b.regoFiles(p, untrusted)
	if err != nil || files == nil && added == nil {
		return nil, err
	}
	for _, file := range added {
		b.userContent = append(b.userContent, file.Content)
	}
	config, err := b.config(p, untrusted)
	if err != nil {
		return nil, err
	}
	programs, err := rego.CompileApart(modulesOf(added), config)
	if err != nil || files == nil {
		return programs, err
	}
	own, err := rego.Compile(files, config)
	return append(programs, own), err
}

func (b *build) regoFiles(p *policy.Policy, untrusted bool) ([]rego.File, error) {
	var all []policy.File
	budget := policy.FileBudget{Files: maxRegoFiles, Bytes: maxRegoBytes}
	for _, section := range p.Rego {
		if section.Untrusted != untrusted {
			continue
		}
		for _, item := range section.Value.List() {
			top, files, err := section.ReadFiles(item, isRegoRules, &budget)
			if err != nil {
				return nil, err
			}
			if files == nil {
				return nil, item.Errorf("%s holds no .rego file; check its path", quote.Single(top))
			}
			b.loaded = append(b.loaded, loaded{path: top}) // a folder is locked whole, so that nothing is added to it
			for _, file := range files {
				all = append(all, file)
				b.loaded = append(b.loaded, loaded{file.Path, file.Content})
			}
		}
	}
	return modulesOf(all), nil
}

func isRegoRules(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".rego") && !strings.HasSuffix(name, "_test.rego")
}

// modulesOf drops duplicate files, and gives each remaining one a unique name.
func modulesOf(files []policy.File) (modules []rego.File) {
	for i, file := range files {
		if slices.ContainsFunc(files[:i], func(f policy.File) bool { return f.Path == file.Path }) {
			continue
		}
		if slices.ContainsFunc(modules, func(m rego.File) bool { return m.Name == file.Name }) {
			file.Name = file.Path
		}
		modules = append(modules, rego.File{Name: file.Name, Text: file.Content})
	}
	return modules
}

// config is data.agentjail.config: the built-in defaults, then the user's settings, then the policy's.
// A rule can quote the config in a reason, so untrusted rules get none of the user's settings.
func (b *build) config(p *policy.Policy, untrusted bool) (map[string]any, error) {
	config := map[string]any{"file": map[string]any{"temp_roots": []any{"/tmp"}}}
	var layers []strictyaml.Value
	patterns := []any{}
	if !untrusted {
		layers = append(layers, b.session.User.Config)
		for _, item := range b.disabled {
			patterns = append(patterns, item.pattern)
		}
	}
	for _, section := range p.Config {
		if section.Untrusted == untrusted {
			layers = append(layers, section.Value)
		}
	}
	for _, layer := range layers {
		data, err := layer.Data()
		if err != nil {
			return nil, err
		}
		overlay(config, data)
	}
	config[DisabledKey] = patterns
	text, err := json.Marshal(config)
	b.userContent = append(b.userContent, text)
	return config, err
}

// overlay merges mappings key by key. Anything else replaces what was there.
func overlay(base, over map[string]any) {
	for key, value := range over {
		below, both := base[key].(map[string]any)
		if above, mapping := value.(map[string]any); both && mapping {
			overlay(below, above)
		} else {
			base[key] = value
		}
	}
}

// CheckAdded gives the ids of a file that is to join the user's rules, which must all lie in its namespace.
func CheckAdded(file policy.File, namespace string) (ids []string, err error) {
	compiled, err := rego.Compile(modulesOf([]policy.File{file}), map[string]any{})
	if err != nil {
		return nil, err
	}
	for _, rule := range compiled.Rules() {
		if slices.Contains(ids, rule.ID) {
			continue
		}
		rest, within := strings.CutPrefix(rule.ID, namespace)
		if !within || rest == "" {
			return nil, fmt.Errorf("%s: this rule_id must be plain text that starts with %s; change it, or load the file under rego: in a policy",
				rule.Source, quote.Single(namespace))
		}
		ids = append(ids, rule.ID)
	}
	if ids == nil {
		return nil, fmt.Errorf("%s spells out no rule_id; give each candidate one that starts with %s", file.Name, quote.Single(namespace))
	}
	return ids, nil
}

// enabledRules returns the policy's YAML rules, less the disabled ones.
func (b *build) enabledRules(p *policy.Policy) []policy.Rule {
	return slices.DeleteFunc(slices.Clone(p.Rules), func(r policy.Rule) bool { return !b.recordRule(r.ID, r.Source) })
}
