package main

import (
	"bufio"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/audit"
)

func TestARecordShowsItsSignalsAsText(t *testing.T) {
	var text strings.Builder
	out := output{w: bufio.NewWriter(&text)}
	out.record(&audit.Record{Verdict: "deny", Op: "write", Path: "a", Evidence: audit.EvidenceOf([]audit.Finding{
		{Guard: "secret-leak", Verdict: "signal", Severity: "high", Details: "a key\x1b[2J"},
		{Guard: "velocity", Verdict: "deny", Details: "too fast"},
		{Guard: "sequence", Verdict: "signal", Details: "odd"},
	})})
	const want = ` a  [signal, high: secret-leak: a key\x1b[2J]  [signal: sequence: odd]` + "\n"
	if err := out.flush(); err != nil || !strings.HasSuffix(text.String(), want) {
		t.Errorf("got %q, %v", text.String(), err)
	}
}
