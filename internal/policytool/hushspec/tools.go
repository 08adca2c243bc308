package hushspec

import (
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// callPrefix marks a name in tool_access as a harness's tool. Without it, read or delete would name an operation on the mount.
const callPrefix = "call:"

// unwritable matches the characters that are literal in a HushSpec tool name, and a wildcard or an error in tool_access.
var unwritable = regexp.MustCompile(`[*,\\\[\]{}|?( ]+`)

func (c *converter) convertToolAccess(b mapping) {
	if b.has("max_args_size") {
		c.note(b.fields["max_args_size"], "tool_access.max_args_size is left out: the size of a call is not judged")
	}
	blocked := c.toolNames(b.entries("block"), restricts)
	var allowed, asked []string
	// HushSpec ignores default if allow has entries.
	refusesUnlisted := len(b.entries("allow")) > 0 || b.text("default") == "block"
	if refusesUnlisted {
		allowed = c.toolNames(b.entries("allow"), permits)
		asked = c.toolNames(b.entries("require_confirmation"), permits)
		if len(allowed)+len(asked) > 0 {
			c.note(b.Value, "tool_access also lets through a name that differs from a listed one only in letter case, or in -, . or / for _")
		}
		// allow: [] would also refuse every operation on the mount. Listing the asked tools instead opens nothing, since ask beats allow.
		if len(allowed) == 0 {
			allowed = asked
		}
		if len(allowed) == 0 {
			blocked = []string{callPrefix + "*"}
		}
	} else {
		asked = c.toolNames(b.entries("require_confirmation"), restricts)
	}
	if len(allowed)+len(blocked)+len(asked) == 0 {
		return
	}
	c.guards.line("  tool_access:")
	c.guards.optionalList("allow", allowed)
	c.guards.optionalList("block", blocked)
	c.guards.optionalList("ask", asked)
}

// toolNames converts a list of HushSpec tool names to names for tool_access.
func (c *converter) toolNames(entries []entry, effect effect) (names []string) {
	for _, e := range entries {
		// tool_access refuses / in a name, and matches it with _.
		name := strings.ReplaceAll(norm.NFC.String(e.text), "/", "_")
		pattern := toolPattern(name)
		isBroader := strings.Contains(pattern, "*")
		switch {
		case name == "":
			c.noteEntry(e, "is left out: it names no tool")
		case isBroader && effect == permits:
			c.noteEntry(e, "is left out: it is one exact name in HushSpec, and would match other tools here")
		case isBroader:
			c.noteEntry(e, "is broader: it is one exact name in HushSpec, and the pattern %.100q here", pattern)
			names = append(names, callPrefix+pattern)
		case effect == permits:
			// call:Bash also covers the tools that do the same job, such as PowerShell. call:bash covers Bash alone.
			names = append(names, callPrefix+strings.ToLower(name))
		default:
			names = append(names, callPrefix+name)
		}
	}
	return names
}

// toolPattern returns a pattern that tool_access accepts, and that matches name. If it has no *, it is name itself.
func toolPattern(name string) string {
	pattern := unwritable.ReplaceAllString(name, "*")
	// tool_access refuses .* as a regular expression, and matches a dot with _.
	pattern = strings.ReplaceAll(pattern, ".*", "_*")
	// tool_access takes mcp__SERVER for all of a server's tools, and refuses mcp__SERVER__.
	rest, isMCP := strings.CutPrefix(strings.ToLower(pattern), "mcp__")
	lacksTool := !strings.Contains(rest, "__") || strings.HasSuffix(rest, "__")
	if isMCP && lacksTool && !strings.HasSuffix(pattern, "*") {
		return pattern + "*"
	}
	return pattern
}
