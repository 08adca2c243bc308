package guard

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// harnessTool is a tool under Claude Code's name for it.
type harnessTool struct {
	name string
	// equivalents are the tools that do the same job. The name covers them, so that one policy holds in every harness.
	equivalents []string
	// op is what a file tool does on the mount.
	op groups.Op
}

var harnessTools = []harnessTool{
	{"Read", []string{"read_file", "read_many_files", "view_image"}, groups.Read},
	{"Write", []string{"write_file", "apply_patch"}, groups.Create},
	{"Edit", []string{"MultiEdit", "NotebookEdit", "replace", "apply_patch"}, groups.Edit},
	{"Glob", []string{"LS", "list_directory"}, groups.List},
	{"Grep", []string{"grep_search", "search_file_content"}, groups.Grep},
	{name: "Bash", equivalents: []string{"Monitor", "PowerShell", "run_shell_command"}},
	{name: "WebFetch", equivalents: []string{"web_fetch"}},
	{name: "WebSearch", equivalents: []string{"google_web_search"}},
	{name: "Agent", equivalents: []string{"Task", "Workflow", "invoke_agent", "spawn_agent", "resume_agent", "followup_task"}},
	{name: "SendMessage", equivalents: []string{"send_message", "send_input"}},
	{name: "ListAgents", equivalents: []string{"list_agents"}},
	{name: "AskUserQuestion", equivalents: []string{"ask_user", "request_user_input", "request_user_input_async", "question"}},
	{name: "Skill", equivalents: []string{"activate_skill"}},
	{name: "TodoWrite", equivalents: []string{"write_todos", "update_plan"}},
	{name: "EnterPlanMode", equivalents: []string{"enter_plan_mode"}},
	{name: "ExitPlanMode", equivalents: []string{"exit_plan_mode", "plan_exit"}},
	{name: "ListMcpResourcesTool", equivalents: []string{"list_mcp_resources", "list_mcp_resource_templates"}},
	{name: "ReadMcpResourceTool", equivalents: []string{"ReadMcpResourceDirTool", "read_mcp_resource"}},
	{name: "ToolSearch", equivalents: []string{"tool_search"}},
}

// otherTools have no counterpart. A name stays when a harness drops the tool, since policies may hold it.
var otherTools = []string{
	// Claude Code
	"Artifact", "CronCreate", "CronDelete", "CronList", "EnterWorktree", "ExitWorktree", "LSP", "Projects", "ProposeGoal",
	"PushNotification", "ReadNotifications", "RefreshMcpTools", "RemoteTrigger", "ReportFindings", "ScheduleWakeup",
	"TaskCreate", "TaskGet", "TaskList", "TaskOutput", "TaskStop", "TaskUpdate",
	// Codex
	"close_agent", "curr_time", "get_context_remaining", "interrupt_agent", "list_agent_models",
	"list_available_plugins_to_install", "request_permissions", "request_plugin_install", "send_message_to_user_async",
	"sleep", "wait_agent",
	// Gemini CLI
	"complete_task", "get_internal_docs", "list_background_processes", "read_background_output", "save_memory",
	"tracker_add_dependency", "tracker_create_task", "tracker_get_task", "tracker_list_tasks", "tracker_update_task",
	"tracker_visualize", "update_topic",
	// opencode
	"execute",
}

// codexNamespaces are what Codex puts in front of some tools' names, with nothing between: collaborationspawn_agent.
var codexNamespaces = []string{"collaboration", "multi_agent_v1", "clock"}

const (
	mcpPrefix = "mcp__"
	// callPrefix marks a name as a harness's tool. The name would otherwise be taken for a typo or for a filesystem tool.
	callPrefix = "call:"
)

// covers ignores case, because opencode has most of Claude Code's names in lower case.
func (t harnessTool) covers(tool string) bool {
	same := func(name string) bool { return strings.EqualFold(name, tool) }
	return same(t.name) || slices.ContainsFunc(t.equivalents, same)
}

// commonName returns Claude Code's name for a tool, or "" if it has no counterpart there.
func commonName(tool string) string {
	tool = withoutNamespace(tool)
	for _, t := range harnessTools {
		if t.covers(tool) {
			return t.name
		}
	}
	return ""
}

func withoutNamespace(tool string) string {
	for _, namespace := range codexNamespaces {
		if name, found := strings.CutPrefix(tool, namespace); found {
			return name
		}
	}
	return tool
}

// toolName is an item of tool-access's lists. Read, Write, Edit, Glob and Grep, spelled so, have both parts.
type toolName struct {
	onMount groups.Set
	// call is a pattern for a harness's tools.
	call string
}

// parseToolName rejects unknown names, because a typo in a list of blocked tools would block nothing.
func parseToolName(text string) (toolName, error) {
	if set, ok := groups.Parse(text); ok {
		if slices.ContainsFunc(harnessTools, func(t harnessTool) bool { return t.name == text }) {
			return toolName{set, text}, nil
		}
		return toolName{onMount: set}, nil
	}
	pattern, explicit := strings.CutPrefix(text, callPrefix)
	server, isMCP := strings.CutPrefix(strings.ToLower(pattern), mcpPrefix)
	incomplete := pattern == "" || (isMCP && (server == "" || strings.HasSuffix(server, "__")))
	unsupportedSyntax := strings.ContainsAny(pattern, `,/\[]{}|? `) || strings.Contains(pattern, ".*")
	switch {
	case strings.Contains(text, "("):
		return toolName{}, errors.New("a tool is named without arguments; for commands use shell_command, and for paths a rule")
	case !explicit && !isMCP:
		return knownTool(text)
	case incomplete || unsupportedSyntax:
		return toolName{}, fmt.Errorf("%.100q names no tool; write one name, with * for any text, as in mcp__github__*", text)
	case isMCP && !strings.Contains(server, "__") && !strings.HasSuffix(server, "*"):
		pattern += "__*" // a server's name alone means all of its tools
	}
	return toolName{call: pattern}, nil
}

func knownTool(text string) (toolName, error) {
	known := groups.Vocabulary()
	for _, t := range harnessTools {
		known = append(known, t.name)
		known = append(known, t.equivalents...)
	}
	name, err := strictyaml.Choose("group or tool", text, append(known, otherTools...))
	if err != nil {
		mistake, _, _ := strings.Cut(err.Error(), " (valid: ")
		return toolName{}, fmt.Errorf("%s (write an MCP tool as mcp__SERVER__TOOL, and any other of a harness's as %sNAME)", mistake, callPrefix)
	}
	return toolName{call: name}, nil
}

// callNames are patterns for a harness's tools.
type callNames []string

func (n callNames) match(c *Call) bool {
	tool := withoutNamespace(c.Tool)
	return slices.ContainsFunc(n, func(pattern string) bool {
		if c.MCP != "" {
			return matchTool(pattern, c.MCP) || matchTool(pattern, c.Tool)
		}
		if matchTool(pattern, c.Tool) || matchTool(pattern, tool) {
			return true
		}
		return slices.ContainsFunc(harnessTools, func(t harnessTool) bool { return t.name == pattern && t.covers(tool) })
	})
}

// matchTool treats "-", "." and "/" as "_", because harnesses differ in which of them they keep in a server's name.
func matchTool(pattern, tool string) bool {
	fold := func(r rune) rune {
		if strings.ContainsRune("-./", r) {
			return '_'
		}
		return r
	}
	// parseToolName has rejected every special character but *, so Match cannot fail.
	matched, _ := path.Match(strings.Map(fold, strings.ToLower(pattern)), strings.Map(fold, strings.ToLower(tool)))
	return matched
}

func (n callNames) String() string { return cmp.Or(strings.Join(n, ", "), "none") }
