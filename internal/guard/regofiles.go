package guard

import (
	"encoding/json"
	"os"
	"path/filepath"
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

// rules builds the guard of a policy's rules. The user's added rules join those of the last policy.
func (b *build) rules(enabled []policy.Rule) (guard, error) {
	p := b.policy
	plain := newRules(enabled, p.Default)
	programs, err := b.programs()
	if err != nil || programs == nil {
		return plain, err
	}
	g := &regoRules{ruleGuard: plain, start: p.Start, fallback: p.Default, byDefault: p.Rego != nil && p.Default != policy.Allow, disabled: b.disabled}
	state := b.session.SessionState
	folders := rego.Folders{Dir: filepath.Join(b.session.Root, p.Start), Repository: repositoryOf(b.session.Root, p.Start)}
	for _, compiled := range programs {
		b.notes = append(b.notes, compiled.Warnings()...)
		for _, rule := range compiled.Rules() {
			enabled := b.recordRule(rule.ID, rule.Source)
			if enabled && rule.ID != "" && !slices.Contains(g.ids, rule.ID) {
				g.ids = append(g.ids, rule.ID)
			}
		}
		checks := compiled.For(folders, func() string { return state.SessionID })
		g.programs = append(g.programs, program{compiled, checks})
	}
	return g, nil
}

// repositoryOf returns the top of the git work tree that holds dir, which is relative to root. It looks no higher than root.
func repositoryOf(root, dir string) string {
	for {
		if _, err := os.Lstat(filepath.Join(root, dir, ".git")); err == nil {
			return filepath.Join(root, dir)
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
}

// programs compiles the policy's files together, and the user's added ones apart from those and from each other.
func (b *build) programs() ([]*rego.Program, error) {
	var added []policy.File
	if b.policy == b.stack[len(b.stack)-1] {
		added = b.session.User.Added
	}
	files, err := b.regoFiles()
	if err != nil || files == nil && added == nil {
		return nil, err
	}
	for _, file := range added {
		b.userContent = append(b.userContent, file.Content)
	}
	config, err := b.config()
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

func (b *build) regoFiles() ([]rego.File, error) {
	var all []policy.File
	budget := policy.FileBudget{Files: maxRegoFiles, Bytes: maxRegoBytes}
	for _, section := range b.policy.Rego {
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
func (b *build) config() (map[string]any, error) {
	config := map[string]any{"file": map[string]any{"temp_roots": []any{"/tmp"}}}
	layers := []strictyaml.Value{b.session.User.Config}
	for _, section := range b.policy.Config {
		if section.IsTrusted() { // it could switch the user's added rules off
			layers = append(layers, section.Value)
		}
	}
	patterns := []any{}
	for _, item := range b.disabled {
		if !item.fromOther {
			patterns = append(patterns, item.pattern)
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
