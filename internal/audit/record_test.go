package audit

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"
)

func TestRecordsHaveTheDocumentedForm(t *testing.T) {
	r := Record{
		V: 1, Seq: 7, Time: time.Date(2026, 12, 25, 16, 4, 5, 20_999_999, time.FixedZone("", 3600)), Session: "s",
		Verdict: "deny", Op: "unlink", Group: "mutate-structure", Tool: "delete", Path: "originals/a.csv",
		Guard: "rules", Rule: "sandbox/originals/**", Source: "policy.yaml:3", Reason: "r", Alternative: "a",
		PID: 4242, Command: "rm", Policy: "sha256:0",
	}
	const want = `{"v":1,"seq":7,"time":"2026-12-25T15:04:05.020Z","session":"s","verdict":"deny","op":"unlink",` +
		`"group":"mutate-structure","tool":"delete","path":"originals/a.csv","guard":"rules",` +
		`"rule":"sandbox/originals/**","source":"policy.yaml:3","reason":"r","alternative":"a",` +
		`"pid":4242,"command":"rm","policy":"sha256:0"}`
	if got, err := json.Marshal(r); err != nil || string(got) != want {
		t.Errorf("got  %s (%v)\nwant %s", got, err, want)
	}
}

func TestEveryFieldSurvivesJSON(t *testing.T) {
	want := Record{
		1, 2, time.UnixMilli(3).UTC(), "session", "deny", "op", "group", "tool", "a\n\xff", `"to`, "host", "call", "guard",
		"rule", "id", "source", "\u202e", "alternative", true, true, true, true, true,
		EvidenceOf([]Finding{{"guard", "signal", "low", "\x1b"}}), "request", "event", "by", 4, "\x1b", "policy", `{"v":"1"}`, 5, new(false), Reads | Linked,
	}
	if got := parse(want.appendJSON(nil)); !reflect.DeepEqual(got, &entry{Record: want}) {
		t.Errorf("got %+v", got)
	}
}

func TestARefusalIsOneHarmlessLine(t *testing.T) {
	for want, r := range map[string]Record{
		`sandboxfs: policy denied delete on 'a': no — alternative: copy`: {Tool: "delete", Path: "a", Reason: "no", Alternative: "copy"},
		`sandboxfs: policy denied read on "a\nb": no\x1b[2J`:             {Tool: "read", Path: "a\nb", Reason: "no\x1b[2J"},
	} {
		if got := r.Line(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
