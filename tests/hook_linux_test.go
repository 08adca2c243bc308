package tests

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

const hookPolicy = `rules: [{path: kept, deny: mutate-structure}, {path: vault, hide: true}]`

func hookAfter(event string) string {
	return fmt.Sprintf(`echo '{"hook_event_name":%q}' | sandboxfs hook; `, event)
}

// hookContext parses the hook's reply to event, and returns the text that the reply gives to the model.
func hookContext(t *testing.T, output, event string) string {
	t.Helper()
	var reply map[string]map[string]string
	if err := json.Unmarshal([]byte(output), &reply); err != nil {
		t.Fatalf("%v in %q", err, output)
	}
	equal(t, "event", reply["hookSpecificOutput"]["hookEventName"], event)
	return reply["hookSpecificOutput"]["additionalContext"]
}

func TestTheHookHandsBackEachRefusalOnce(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(hookPolicy, files{"kept/a": "a", "kept/b": "", "vault/v": ""})
		for _, event := range []string{"PostToolUse", "PostToolUseFailure", "PostToolBatch", "AfterTool"} {
			r := s.Sh("rm kept/a kept/a kept/a kept/b vault/v 2>/dev/null; cd kept; " + hookAfter("Stop") + hookAfter(event) + hookAfter(event))
			equal(t, "errors", r.Stderr, "")
			context := hookContext(t, r.Stdout, event)
			contains(t, context, "delete on 'kept/a': rule 'kept' denies", " (3 times)\n  likewise on 'kept/b'\n")
			omits(t, context, "vault")
		}
		s.Holds("kept/a", "a")
	})
}

func TestTheHookFindsTheSessionByTheEventsFolder(t *testing.T) {
	s, _ := mounted(t, hookPolicy, files{"kept/a": ""})
	r := s.Sh(`rm kept/a; printf '{"hook_event_name":"AfterTool","cwd":"%s"}' "$PWD" | (cd / && sandboxfs hook)`)
	contains(t, hookContext(t, r.Stdout, "AfterTool"), "'kept/a'")
}

func TestABadEventLeavesTheRefusalsToTheHooksNextCall(t *testing.T) {
	s, _ := mounted(t, hookPolicy, files{"kept/a": ""})
	s.Refuses("rm kept/a", "denies")
	withOutput := func(size string) string {
		return `{ printf '{"hook_event_name":"PostToolUse","tool_response":"'; head -c ` + size + ` /dev/zero | tr '\0' x; echo '"}'; } | sandboxfs hook`
	}
	for script, says := range map[string]string{
		withOutput("64M"): "larger than 64 MiB",
		`echo '{"hook_event_name":"PostToolUse",' | sandboxfs hook`: "cannot read the event",
	} {
		r := s.Sh(script)
		equal(t, "status", r.Status, 1)
		equal(t, "output", r.Stdout, "")
		contains(t, r.Stderr, says)
	}
	contains(t, hookContext(t, s.Works(withOutput("20M")), "PostToolUse"), "'kept/a'")
}

func TestTheHookSumsUpAFlood(t *testing.T) {
	s := testbed.Self().NewSandbox(t, hookPolicy, files{"kept/": ""})
	s.Host("cd kept; seq 300 | xargs touch")
	context := hookContext(t, s.Sh("rm kept/* 2>/dev/null; "+hookAfter("AfterTool")).Stdout, "AfterTool")
	equal(t, "lines", strings.Count(context, "policy denied"), 1)
	contains(t, context, " and 194 more\n", "earlier refusals too")
}

func TestTheHookKeepsAHostileNameAsText(t *testing.T) {
	const name, shown = "bad\n\x1b[2J\xffname", `bad\n\x1b[2J\xffname`
	s := testbed.Self().NewSandbox(t, hookPolicy, files{"kept/1" + name: "", "kept/2" + name: ""})
	context := hookContext(t, s.Sh("rm kept/* 2>/dev/null; "+hookAfter("PostToolUse")).Stdout, "PostToolUse")
	contains(t, context, `"kept/1`+shown+`"`, `"kept/2`+shown+`"`)
	omits(t, context, "\x1b", "bad\n")
}

// toldAfter runs a script, sends its output to the hook as the result of a tool call, and returns the hook's reply.
func toldAfter(t *testing.T, s *testbed.Sandbox, script string, event input) string {
	t.Helper()
	output := s.Sh("{ " + script + "\n} 2>&1").Stdout
	event["hook_event_name"] = "PostToolUse"
	event["tool_response"] = input{"stdout": output}
	return sendCall(t, s, event).Stdout
}

func TestTheHookExplainsAPathThatIsOutOfReach(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", files{"dangling": "-> /mnt/disk/linked"})
	s.Host("echo x > ~/on-the-host")
	for script, want := range map[string]string{
		"cat /mnt/disk/a":   "--readable '/mnt/disk/a'",
		"cat ~/on-the-host": "on-the-host' is in the sandbox's private home",
		"cat ~/nowhere":     "nowhere' is in the sandbox's private home",
		"touch /usr/new":    "--writable '/usr/new'",
	} {
		contains(t, toldAfter(t, s, script, bashCall(script)), want)
	}
	contains(t, toldAfter(t, s, ":", toolCall("claude", "Read", input{"file_path": "dangling"})), "--readable '/mnt/disk/linked'")
	contains(t, toldAfter(t, s, ":", toolCall("opencode", "write", input{"filePath": "~/other/x"})), "never reaches the host")

	// Codex sends no event after a patch has failed.
	reply := sendCall(t, s, patchCall("*** Add File: /usr/new\n+x")).Stdout
	contains(t, hookContext(t, reply, "PreToolUse"), "--writable '/usr/new'")
	omits(t, reply, "permissionDecision")
}

func TestTheHookDoesNotBlameTheConfinementForAnOrdinaryError(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", nil)
	const script = `cat typo "$PWD/typo" /tmp/typo /usr/bin/typo`
	equal(t, "a command", toldAfter(t, s, script, bashCall(script)), "")
	equal(t, "a web page", toldAfter(t, s, "cat /mnt/disk/a", toolCall("claude", "WebFetch", nil)), "")
	for _, path := range []string{"typo", "/tmp/typo", "/etc/passwd", "/usr/typo"} {
		equal(t, path, toldAfter(t, s, ":", toolCall("claude", "Read", input{"file_path": path})), "")
	}
	equal(t, "a write", toldAfter(t, s, ":", toolCall("claude", "Write", input{"file_path": "/tmp/new"})), "")
}

func TestAConversationIsToldOfAPathOnce(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", nil)
	const batch = `echo '{"hook_event_name":"PostToolBatch","session_id":%q,` +
		`"tool_calls":[{"tool_name":"Edit","tool_input":{"file_path":"/mnt/disk/a"}}]}' | sandboxfs hook; `
	output := s.Works(fmt.Sprintf(batch+batch+batch, "first", "first", "second"))
	equal(t, "replies", strings.Count(output, "outside what the sandbox shows"), 2)
}
