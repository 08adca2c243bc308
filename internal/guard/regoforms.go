package guard

import (
	"iter"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/guard/rego"
	"github.com/sandboxfs/sandboxfs/internal/hook/shellparse"
	"github.com/sandboxfs/sandboxfs/policy"
)

const patchTool = "apply_patch"

// argumentAliases gives Claude Code's names for the keys of opencode's edit tool.
var argumentAliases = map[string]string{"oldString": "old_string", "newString": "new_string", "replaceAll": "replace_all"}

// callForm is one way of presenting a whole call to the rules in Rego.
type callForm struct {
	// inputs has one input for the call, or one for each of its files. It is never empty.
	inputs iter.Seq[callInput]
	// mayAllow is false for a form that can mislead a rule. Its candidates can then only make the verdict stricter.
	mayAllow bool
}

type callInput struct {
	event rego.Event
	// subject is the check on the mount that the input is about, or nil.
	subject *policy.Check
}

// formsOf presents a call as it came, with its paths resolved, and under Claude Code's name for the tool.
// Rules that are written for one harness match the first two forms, and rules that are written for agentjail the last.
func formsOf(call *Call) ([]callForm, error) {
	sent, err := readEvent(call)
	if err != nil {
		return nil, err
	}
	resolved, err := resolveEvent(call, sent)
	if err != nil {
		return nil, err
	}
	whole := func(event rego.Event, mayAllow bool) callForm {
		input := callInput{event: event, subject: call.Subject}
		return callForm{inputs: slices.Values([]callInput{input}), mayAllow: mayAllow}
	}
	forms := []callForm{
		whole(sent, resolved.isDirect),
		whole(resolved.event, resolved.isComplete),
	}

	name := commonName(call.Tool)
	switch {
	case call.MCP != "":
		forms = append(forms, whole(resolved.event.With("tool_name", call.MCP), resolved.isComplete))
	case len(call.Files) > 0:
		forms = append(forms, callForm{inputs: fileInputs(call, resolved.event), mayAllow: resolved.isComplete})
	case name == "" || name == call.Tool:
	case call.Command != "":
		forms = append(forms, whole(sent.With("tool_name", name), resolved.isDirect))
		forms = append(forms, whole(resolved.event.With("tool_name", name), resolved.isComplete))
	default:
		// The tool's arguments differ from its counterpart's. Gemini CLI's web_fetch, for one, has no url for a rule to check.
		renamed := whole(resolved.event.With("tool_name", name), resolved.isComplete)
		renamed.mayAllow = false
		forms = append(forms, renamed)
	}
	return forms, nil
}

// readEvent parses a call's event, and adds the fields that all its forms have.
func readEvent(call *Call) (rego.Event, error) {
	event, err := rego.ReadEvent(call.Event)
	if err != nil {
		return event, err
	}
	if call.Repository != "" {
		event = event.With("repo_root", call.Repository)
	}
	if call.Command == "" {
		return event, nil
	}
	line, err := shellparse.Read(call.Command, shellparse.Folders{Dir: call.Dir, Home: call.Home})
	if err != nil {
		return event.WithUnknownBinaries(err), nil
	}
	return event.WithBinaries(line.Programs), nil
}

// fileInputs presents each file of a call as one call of Claude Code's tool.
// It makes one input at a time, because a patch may name thousands of files.
func fileInputs(call *Call, event rego.Event) iter.Seq[callInput] {
	for key, alias := range argumentAliases {
		event = event.WithArgumentAlias(key, alias)
	}
	return func(yield func(callInput) bool) {
		for _, file := range call.Files {
			if !yield(callInput{event: fileEvent(call, event, file), subject: file.Check}) {
				return
			}
		}
	}
}

func fileEvent(call *Call, event rego.Event, file CallFile) rego.Event {
	name := commonName(call.Tool)
	path := pathOf(call, file)
	if call.Tool == patchTool {
		event = event.WithListArgument("file_paths", []string{path})
		// As on the mount, only a change to a file that exists is an Edit.
		name = "Write"
		if file.IsReadFirst && file.Use.Op == groups.Edit {
			name = "Edit"
		}
	}
	key := "file_path"
	if name == "Glob" || name == "Grep" {
		key = "path"
	}
	return event.With("tool_name", name).WithArgument(key, path)
}
