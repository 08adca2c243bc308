package configs_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/policy"
)

const schemaFile = "policy.schema.json"

func load(t *testing.T, text string) error {
	t.Helper()
	dir := t.TempDir()
	testbed.Must(t, os.WriteFile(filepath.Join(dir, "base.yaml"), []byte("default: deny"), 0o644))
	testbed.Must(t, os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte(text), 0o644))
	p, err := policy.Load(policy.Spec{Root: dir, Flag: filepath.Join(dir, "policy.yaml")})
	if err == nil {
		_, err = guard.Compile(p, guard.Session{Root: dir})
	}
	if err == nil {
		_, err = history.ReadSettings(strictyaml.Value{}, p.History())
	}
	return err
}

func TestTheSchemaAndTheLoaderAgreeOnWhatIsValid(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	testbed.Must(t, err)
	good := []string{
		"default: ask", "extends: []", "rules:", "rules: {path: a, deny: read}", "rules: [{path: [a, '*.b'], allow: []}]",
		"rules: [{path: a, except: a/b, hide: true, final: false, id: 7, reason: r, alternative: a}]",
		"rules: [{path: 'a..b/~', ask: [list_dir, mutate-content]}]", "extends: [no-delete, base.yaml]",
		"guards: {forbidden_path: }", "guards: {forbidden-path: {patterns: [], additional_patterns: a, exceptions: [b]}}",
		"guards: {secret_leak: , patch-integrity: {max_additions: 0, forbidden_patterns: [a, {name: b, pattern: c}], advisory: low}, output: {action: redact}}",
		"guards: {velocity: {delete: {max: 5, window: 1m}}, data_flow: {max_bytes_read: 1GB}, advisory: {promote: {min_severity: high}}}",
		"guards: {sequence: {required_predecessors: {edit: read}, forbidden_transitions: [[delete, write], {from: read, to: delete}]}}",
		"guards: {information_flow: {labels: {a: {paths: a, may_flow_to: [b]}}}, path_allowlist: {read: []}, tool_access: {block: link}}",
		"guards: {shell_command: , tool_access: {allow: [Read, Bash, 'mcp__github__*'], block: 'call:Glob', ask: WebFetch}}",
		"guards: {shell-command: {forbidden_patterns: [a, {name: b, pattern: c}], advisory: low}}",
		"history:", "history: {max_file_size: 50MiB, max_size: 2000000, keep: 1h30m, exclude: [build, '**/*.o'], required: true}",
		"jail:", "jail: {writable: ../out, readable: [/a, ~/b], hide: [], net: none}", "jail: {hide: '~', net: host}",
	}
	shipped, err := filepath.Glob("presets/*.yaml")
	testbed.Must(t, err)
	for _, file := range append(shipped, "policy.yaml") {
		text, err := os.ReadFile(file)
		testbed.Must(t, err)
		good = append(good, string(text))
	}
	bad := []string{
		"", "{}", "[]", "default: maybe", "rule: []", "extends:", "extends: nothing", "rules: [a]",
		"rules: [{deny: read}]", "rules: [{path: [], deny: read}]", "rules: [{path: a}]", "rules: [{path: a, deny: []}]",
		"rules: [{path: a, hide: false}]", "rules: [{path: a, deny: delte}]", "rules: [{path: a, allow: }]",
		"rules: [{path: a, deny: read, final: 1}]", "rules: [{path: a, deny: read, why: b}]", "rules: [{path: a, deny: read, reason: [b]}]",
		"rules: [{path: /etc, deny: read}]", "rules: [{path: a/../b, deny: read}]", "rules: [{path: ~/a, deny: read}]",
		"rules: [{path: '!a', deny: read}]", "rules: [{path: '', deny: read}]",
		"guards: {nothing: {}}", "guards: {forbidden_path: {pattern: a}}", "guards: {forbidden_path: {exceptions: /a}}",
		"guards: {velocity: {delete: 5}}", "guards: {velocity: {grep: {max: 1, window: 1s}}}", "guards: {output: {action: drop}}", "guards: {wasm: [{name: a}]}",
		"guards: {patch_integrity: {max_additions: -1}}", "guards: {information_flow: {labels: {a: {}}}}", "guards: {advisory: {promote: [{}]}}",
		"history: {max_size: lots}", "history: {max_size: 0}", "history: {keep: soon}", "history: {exclude: /a}", "history: off",
		"jail: {net: off}", "jail: {hide: ~}", "jail: {hide: ''}", "jail: {hide: ~me/a}", "jail: {hide: $HOME/a}", "jail: {hide: /a/*}", "jail: {write: /a}",
	}
	for valid, texts := range map[bool][]string{true: good, false: bad} {
		for _, text := range texts {
			var document any
			testbed.Must(t, yaml.Unmarshal([]byte(text), &document))
			if bySchema, byLoader := schema.Validate(document), load(t, text); (bySchema == nil) != valid || (byLoader == nil) != valid {
				t.Errorf("%s\nwant valid: %v\nschema: %v\nloader: %v", text, valid, bySchema, byLoader)
			}
		}
	}
}

// node is as much of a schema as lists words.
type node struct {
	Properties, Definitions map[string]node
	AnyOf                   []node
	Enum                    []string
	Const                   any
}

func (n node) words() []string {
	words := slices.AppendSeq(n.Enum, maps.Keys(n.Properties))
	for _, choice := range n.AnyOf {
		if word, ok := choice.Const.(string); ok {
			words = append(words, word)
		}
	}
	return words
}

// The loader lists every valid word when it meets an unknown one.
func TestTheSchemaHasTheLoadersKeysAndNames(t *testing.T) {
	text, err := os.ReadFile(schemaFile)
	testbed.Must(t, err)
	var top node
	testbed.Must(t, json.Unmarshal(text, &top))
	fold := func(words []string) []string {
		folded := strings.Fields(strings.ReplaceAll(strings.Join(words, " "), "-", "_"))
		slices.Sort(folded)
		return slices.Compact(folded)
	}
	for text, n := range map[string]node{
		"zzz: 1":                               top,
		"default: zzz":                         top.Properties["default"],
		"extends: zzz":                         top.Definitions["preset"],
		"rules: {zzz: 1}":                      top.Definitions["rule"],
		"rules: {path: a, deny: zzz}":          top.Definitions["name"],
		"history: {zzz: 1}":                    top.Properties["history"],
		"jail: {zzz: 1}":                       top.Properties["jail"],
		"jail: {net: zzz}":                     top.Properties["jail"].Properties["net"],
		"guards: {path_allowlist: {zzz: 1}}":   top.Definitions["path_allowlist"],
		"guards: {tool_access: {zzz: 1}}":      top.Definitions["tool_access"],
		"guards: {shell_command: {zzz: 1}}":    top.Definitions["shell_command"],
		"guards: {secret_leak: {zzz: 1}}":      top.Definitions["secret_leak"],
		"guards: {patch_integrity: {zzz: 1}}":  top.Definitions["patch_integrity"],
		"guards: {data_flow: {zzz: 1}}":        top.Definitions["data_flow"],
		"guards: {sequence: {zzz: 1}}":         top.Definitions["sequence"],
		"guards: {information_flow: {zzz: 1}}": top.Definitions["information_flow"],
		"guards: {output: {zzz: 1}}":           top.Definitions["output"],
		"guards: {advisory: {zzz: 1}}":         top.Definitions["advisory"],
		"guards: {wasm: {zzz: 1}}":             top.Definitions["module"],
		"guards: {zzz: 1}":                     top.Properties["guards"],
		"guards: {forbidden_path: {zzz: 1}}":   top.Definitions["forbidden_path"],
	} {
		valid := regexp.MustCompile(`\(valid: (.*)\)`).FindStringSubmatch(load(t, text).Error())
		if got, want := fold(n.words()), fold(strings.Split(valid[1], ", ")); !slices.Equal(got, want) {
			t.Errorf("for zzz in %q, %s has %v and the loader %v", text, schemaFile, got, want)
		}
	}
}
