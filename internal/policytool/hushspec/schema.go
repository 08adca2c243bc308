package hushspec

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// validator returns an error unless a value has the type that its key needs.
type validator func(strictyaml.Value) error

// schema holds the keys of a mapping.
type schema map[string]validator

// blockKind describes one of the blocks under rules.
type blockKind struct {
	name             string
	enabledByDefault bool
	// keys are those besides enabled and when.
	keys schema
	// convert is nil for a block that has no equivalent.
	convert func(*converter, mapping)
}

var blockKinds = []blockKind{
	{
		name:             "forbidden_paths",
		enabledByDefault: true,
		keys:             schema{"patterns": listOf(checkText), "exceptions": listOf(checkText)},
		convert:          (*converter).convertForbiddenPaths,
	},
	{
		name:    "path_allowlist",
		keys:    schema{"read": listOf(checkText), "write": listOf(checkText), "patch": listOf(checkText)},
		convert: (*converter).convertPathAllowlist,
	},
	{
		name:             "egress",
		enabledByDefault: true,
		keys:             schema{"allow": listOf(checkText), "block": listOf(checkText), "default": oneOf("allow", "block")},
		convert:          (*converter).convertEgress,
	},
	{
		name:             "secret_patterns",
		enabledByDefault: true,
		keys:             schema{"patterns": listOf(checkSecretPattern), "skip_paths": listOf(checkText)},
		convert:          (*converter).convertSecretPatterns,
	},
	{
		name:             "patch_integrity",
		enabledByDefault: true,
		keys: schema{
			"max_additions":       checkCount,
			"max_deletions":       checkCount,
			"forbidden_patterns":  listOf(checkRegexp),
			"require_balance":     checkBoolean,
			"max_imbalance_ratio": checkText,
		},
		convert: (*converter).convertPatchIntegrity,
	},
	{
		name:             "shell_commands",
		enabledByDefault: true,
		keys:             schema{"forbidden_patterns": listOf(checkRegexp)},
		convert:          (*converter).convertShellCommands,
	},
	{
		name:             "tool_access",
		enabledByDefault: true,
		keys: schema{
			"allow":                listOf(checkText),
			"block":                listOf(checkText),
			"require_confirmation": listOf(checkText),
			"default":              oneOf("allow", "block"),
			"max_args_size":        checkCount,
		},
		convert: (*converter).convertToolAccess,
	},
	{name: "computer_use", keys: unchecked("mode", "allowed_actions")},
	{name: "remote_desktop_channels", keys: unchecked("clipboard", "file_transfer", "audio", "drive_mapping")},
	{name: "input_injection", keys: unchecked("allowed_types", "require_postcondition_probe")},
	{name: "browser_automation", keys: unchecked("allowed_domains", "blocked_domains", "allowed_verbs", "credential_detection", "extra_credential_patterns")},
	{name: "code_execution", keys: unchecked("language_allowlist", "module_denylist", "network_access", "max_execution_time_ms", "max_scan_bytes")},
}

var extensionNames = []string{"posture", "origins", "detection"}

// schema returns the block's own keys, and those that every block has.
func (k blockKind) schema() schema {
	keys := maps.Clone(k.keys)
	keys["enabled"] = checkBoolean
	keys["when"] = checkMapping
	return keys
}

// unchecked is a schema for keys whose values are never read.
func unchecked(keys ...string) schema {
	s := schema{}
	for _, key := range keys {
		s[key] = func(strictyaml.Value) error { return nil }
	}
	return s
}

func checkText(v strictyaml.Value) error {
	_, err := v.Text()
	return err
}

func checkMapping(v strictyaml.Value) error {
	_, err := v.Entries()
	return err
}

// checkBoolean refuses yes and no, which are text in HushSpec.
func checkBoolean(v strictyaml.Value) error {
	word := strings.ToLower(textOf(v))
	if v.Quoted() || (word != "true" && word != "false") {
		return v.Errorf("expected true or false, without quotes")
	}
	return nil
}

func checkCount(v strictyaml.Value) error {
	if _, err := strconv.ParseUint(textOf(v), 10, 64); err != nil {
		return v.Errorf("expected a whole number, such as 500")
	}
	return nil
}

func checkRegexp(v strictyaml.Value) error {
	text, err := v.Text()
	if err != nil {
		return err
	}
	if _, err := regexp.Compile(text); err != nil {
		return v.Errorf("bad regular expression: %.200s", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	return nil
}

func checkSecretPattern(v strictyaml.Value) error {
	_, err := readSecretPattern(v)
	return err
}

func readSecretPattern(v strictyaml.Value) (mapping, error) {
	keys := schema{"name": checkText, "pattern": checkRegexp, "severity": oneOf("critical", "error", "warn"), "description": checkText}
	secret, err := readMapping("secret_patterns", v, keys)
	if err != nil {
		return mapping{}, err
	}
	if secret.text("name") == "" || !secret.has("pattern") || !secret.has("severity") {
		return mapping{}, v.Errorf("give this a name, a pattern and a severity")
	}
	return secret, nil
}

func oneOf(words ...string) validator {
	return func(v strictyaml.Value) error {
		if !slices.Contains(words, textOf(v)) {
			return v.Errorf("expected one of %s", strings.Join(words, ", "))
		}
		return nil
	}
}

func listOf(checkItem validator) validator {
	return func(v strictyaml.Value) error {
		for _, item := range v.List() {
			if err := checkItem(item); err != nil {
				return err
			}
		}
		return nil
	}
}
