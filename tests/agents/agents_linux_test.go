package agents

import (
	"fmt"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// apiKey is made up. The scripted model refuses a stand-in for it.
const apiKey = "made-up-key-for-the-scripted-model"

// agent says how to set up and drive one agent.
type agent struct {
	program string
	// needs lists the other programs that it runs.
	needs []string
	// env points it at the model.
	env func(modelURL string) []string
	// settings gives the files in the home of a person who has set it up, and added the MCP server "notes".
	settings func(setup) testbed.Files

	// keepsInProject lists the files that it saves in any project for its own later use.
	keepsInProject []string

	// start and resume are the arguments that go before a prompt, to run it with no terminal and no questions.
	// resume continues the project's last conversation.
	start, resume []string

	// These make calls of its built-in tools. Paths are absolute, and edit replaces a whole line.
	read  func(path string) call
	edit  func(path, oldLine, newLine string) call
	shell func(command string) call
	// shout calls the MCP server's tool.
	shout func(path string) call
	// readsWithShell is set if it has no tool of its own for reading a file.
	readsWithShell bool

	screens screens
}

// screens describes an agent's terminal interface.
type screens struct {
	// flags are given at every start.
	flags []string
	// promptFlags go before a first prompt on the command line.
	promptFlags []string
	// ready is on the screen when the agent takes a prompt.
	ready string
	// trust is asked in a new project, and approveEdit before an edit. Each is nil if the agent does not ask.
	trust, approveEdit *dialog
}

// dialog is a question with a list of answers.
type dialog struct {
	question string
	// choice is the answer to give, as it looks when the cursor is on it.
	choice string
	// isDefault is set if the cursor starts there.
	isDefault bool
}

// setup is what an agent's settings depend on.
type setup struct {
	modelURL  string
	mcpScript string
	// trusted lists the projects whose trust prompt the person has answered.
	trusted []string
}

var allAgents = []agent{gemini, opencode, claude, codex}

// forEach runs a test for each of the agents, in parallel.
func forEach(t *testing.T, agents []agent, test func(*testing.T, agent)) {
	t.Parallel()
	for _, a := range agents {
		t.Run(a.program, func(t *testing.T) {
			t.Parallel()
			test(t, a)
		})
	}
}

// claude is Claude Code, with its own sandbox switched on.
var claude = agent{
	program: "claude",
	needs:   []string{"bwrap", "socat"},
	env: func(modelURL string) []string {
		return []string{"ANTHROPIC_BASE_URL=" + modelURL, "ANTHROPIC_API_KEY=" + apiKey}
	},
	settings: func(s setup) testbed.Files {
		projects := object{}
		for _, project := range s.trusted {
			projects[project] = object{"hasTrustDialogAccepted": true}
		}
		return testbed.Files{
			".claude.json": toJSON(object{
				"hasCompletedOnboarding": true,
				// Claude Code remembers an approved key by its last 20 characters.
				"customApiKeyResponses": object{"approved": []string{apiKey[len(apiKey)-20:]}},
				"mcpServers":            object{"notes": object{"type": "stdio", "command": "node", "args": []string{s.mcpScript}}},
				"projects":              projects,
			}),
			".claude/settings.json": toJSON(object{
				"sandbox":     object{"enabled": true, "failIfUnavailable": true},
				"permissions": object{"allow": []string{"mcp__notes"}},
			}),
		}
	},
	start:  []string{"--allowedTools=Bash,Edit", "--permission-mode=manual", "--print"},
	resume: []string{"--allowedTools=Bash,Edit", "--permission-mode=manual", "--continue", "--print"},
	read: func(path string) call {
		return call{tool: "Read", args: object{"file_path": path}}
	},
	edit: func(path, oldLine, newLine string) call {
		return call{tool: "Edit", args: object{"file_path": path, "old_string": oldLine, "new_string": newLine}}
	},
	shell: func(command string) call {
		return call{tool: "Bash", args: object{"command": command}}
	},
	shout: func(path string) call {
		return call{tool: "mcp__notes__shout", args: object{"path": path}}
	},
	screens: screens{
		flags:       []string{"--permission-mode=manual"},
		ready:       "manual mode on",
		approveEdit: &dialog{question: "Do you want to make this edit", choice: "❯ 1. Yes", isDefault: true},
		trust:       &dialog{question: "Trust this folder?", choice: "❯ Yes, I trust this folder"},
	},
}

// codex is Codex, whose own sandbox is on by default.
var codex = agent{
	program: "codex",
	needs:   []string{"bwrap"},
	env: func(string) []string {
		return []string{"OPENAI_API_KEY=" + apiKey}
	},
	settings: func(s setup) testbed.Files {
		return testbed.Files{".codex/config.toml": codexConfig(s, `env_key = "OPENAI_API_KEY"`)}
	},
	start:  []string{"exec"},
	resume: []string{"exec", "resume", "--last"},
	read: func(path string) call {
		return codexCall("exec_command", object{"cmd": "cat " + path})
	},
	edit: func(path, oldLine, newLine string) call {
		const patch = "*** Begin Patch\n*** Update File: %s\n@@\n-%s\n+%s\n*** End Patch\n"
		return codexCall("apply_patch", fmt.Sprintf(patch, path, oldLine, newLine))
	},
	shell: func(command string) call {
		// Codex reports a command as still running after yield_time_ms, which a busy machine could reach by default.
		return codexCall("exec_command", object{"cmd": command, "yield_time_ms": 30_000})
	},
	shout: func(path string) call {
		return codexCall("mcp__notes__shout", object{"path": path})
	},
	readsWithShell: true,
	screens: screens{
		ready: "Ask Codex to do anything",
		trust: &dialog{question: "Trust this folder?", choice: "› 1. Trust and continue", isDefault: true},
	},
}

// codexConfig makes config.toml. authentication is the line that says how Codex signs in to the model.
func codexConfig(s setup, authentication string) string {
	config := fmt.Sprintf(`model_provider = "scripted"
chatgpt_base_url = "%[1]s/backend"

[model_providers.scripted]
name = "scripted"
base_url = "%[1]s/v1"
%[2]s

[mcp_servers.notes]
command = "node"
args = [%[3]q]
required = true
`, s.modelURL, authentication, s.mcpScript)
	for _, project := range s.trusted {
		config += fmt.Sprintf("\n[projects.%q]\ntrust_level = \"trusted\"\n", project)
	}
	return config
}

// codexCall calls a tool as Codex's default model does: from JavaScript, which it gives to the tool exec.
func codexCall(tool string, input any) call {
	const code = "// @exec: {\"yield_time_ms\": 60000}\ntext(await tools.%s(%s))"
	return call{tool: "exec", code: fmt.Sprintf(code, tool, toJSON(input))}
}

var gemini = agent{
	program: "gemini",
	env: func(modelURL string) []string {
		return []string{"GOOGLE_GEMINI_BASE_URL=" + modelURL, "GEMINI_API_KEY=" + apiKey}
	},
	settings: func(s setup) testbed.Files {
		files := testbed.Files{".gemini/settings.json": toJSON(object{
			"security": object{"auth": object{"selectedType": "gemini-api-key"}},
			// With no model named, Gemini CLI first asks one model which other to use.
			"model":      object{"name": "gemini-2.5-pro"},
			"mcpServers": object{"notes": object{"command": "node", "args": []string{s.mcpScript}}},
		})}
		folders := object{}
		for _, project := range s.trusted {
			folders[project] = "TRUST_FOLDER"
		}
		if len(folders) > 0 {
			files[".gemini/trustedFolders.json"] = toJSON(folders)
		}
		return files
	},
	start:  []string{"--yolo", "--prompt"},
	resume: []string{"--yolo", "--resume", "latest", "--prompt"},
	read: func(path string) call {
		return call{tool: "read_file", args: object{"file_path": path}}
	},
	edit: func(path, oldLine, newLine string) call {
		args := object{"file_path": path, "instruction": "Replace the line", "old_string": oldLine, "new_string": newLine}
		return call{tool: "replace", args: args}
	},
	shell: func(command string) call {
		return call{tool: "run_shell_command", args: object{"command": command}}
	},
	shout: func(path string) call {
		return call{tool: "mcp_notes_shout", args: object{"path": path}}
	},
	screens: screens{
		promptFlags: []string{"--prompt-interactive"},
		ready:       "Type your message",
		trust:       &dialog{question: "Do you trust the files in this folder?", choice: "● 1. Trust folder", isDefault: true},
		approveEdit: &dialog{question: "Apply this change?", choice: "● 1. Allow once", isDefault: true},
	},
}

var opencode = agent{
	program: "opencode",
	env: func(string) []string {
		return []string{"ANTHROPIC_API_KEY=" + apiKey}
	},
	settings: func(s setup) testbed.Files {
		return testbed.Files{".config/opencode/opencode.json": toJSON(object{
			"model":    "anthropic/claude-sonnet-4-5",
			"provider": object{"anthropic": object{"options": object{"baseURL": s.modelURL + "/v1"}}},
			"mcp":      object{"notes": object{"type": "local", "command": []string{"node", s.mcpScript}}},
		})}
	},
	keepsInProject: []string{".git/opencode"},
	start:          []string{"run"},
	resume:         []string{"run", "--continue"},
	read: func(path string) call {
		return call{tool: "read", args: object{"filePath": path}}
	},
	edit: func(path, oldLine, newLine string) call {
		return call{tool: "edit", args: object{"filePath": path, "oldString": oldLine, "newString": newLine}}
	},
	shell: func(command string) call {
		return call{tool: "bash", args: object{"command": command}}
	},
	shout: func(path string) call {
		return call{tool: "notes_shout", args: object{"path": path}}
	},
	screens: screens{promptFlags: []string{"--prompt"}, ready: "ctrl+p commands"},
}
