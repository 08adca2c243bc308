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

// hookContext gives what the model is told by output, which must be one reply to event.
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
			contains(t, context, "delete on 'kept/a': rule 'sandbox/kept' denies", " (3 times)\n  likewise on 'kept/b'\n")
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
