package hook

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

func refusal(path, reason string) audit.Record {
	return audit.Record{Tool: "delete", Path: quote.Text(path), Reason: quote.Text(reason)}
}

func TestRefusalsWithOneCauseAreFolded(t *testing.T) {
	records := []audit.Record{refusal("a", "kept"), refusal("other", "locked")}
	for i := range 8 {
		records = append(records, refusal(fmt.Sprint(i), "kept"))
	}
	records[0].Count, records[3].Count = 2, 1
	const want = "sandboxfs: policy denied delete on 'a': kept (3 times)\n" +
		"  likewise on '0', '1' (2 times), '2', '3', '4' and 3 more\n" +
		"sandboxfs: policy denied delete on 'other': locked\n"
	if got := digest(records, false); got != opening+want+closing {
		t.Errorf("got:\n%s", got)
	}
}

func TestARefusalWithNoPathNamesItsHostOrCall(t *testing.T) {
	records := []audit.Record{
		{Op: "connect", Host: "a.test:443", Reason: "no"}, {Op: "call", Call: "Bash", Reason: "no"},
		{Op: "connect", Host: "b.test:80", Reason: "no"}, {Op: "call", Call: "Agent", Reason: "no"},
	}
	const want = "sandboxfs: policy denied connect to 'a.test:443': no\n  likewise to 'b.test:80'\n" +
		"sandboxfs: policy denied the call of 'Bash': no\n  likewise for 'Agent'\n"
	if got := digest(records, false); got != opening+want+closing {
		t.Errorf("got:\n%s", got)
	}
}

func TestADigestIsBoundedAndSaysWhatItLeftOut(t *testing.T) {
	var records []audit.Record
	for i := range 200 {
		records = append(records, refusal(strings.Repeat("é\x1b", 1300+i), fmt.Sprint("reason ", i/2)))
	}
	got := digest(records, true)
	shown := 2 * strings.Count(got, "policy denied")
	if len(got) > maxDigest || !utf8.ValidString(got) || strings.Contains(got, "\x1b") {
		t.Errorf("%d bytes: %q", len(got), got)
	}
	for _, want := range []string{": reason 0\n", fmt.Sprintf("And %d more", len(records)-shown), dropped} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func TestAMalformedEventIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		"": "unexpected end", "hello": "invalid character", "[]": "wrong type", "null": "no name", "{}": "no name",
		`{"hook_event_name":7}`: "wrong type", `{"hook_event_name":"AfterTool"`: "unexpected end",
		`{"hook_event_name":"AfterTool"} {}`: "after top-level", strings.Repeat("[", 1<<20): "depth",
		`{"tool_input":{"hook_event_name":"AfterTool"}}`: "no name",
	} {
		if _, err := readEvent(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}
