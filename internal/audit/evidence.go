package audit

import (
	"encoding/json"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Finding is one guard's result for an operation.
type Finding struct {
	Guard quote.Text `json:"guard"`
	// Verdict is deny or ask, error if the guard failed, or signal if it is advisory.
	Verdict  quote.Text `json:"verdict"`
	Severity quote.Text `json:"severity,omitempty"`
	Details  quote.Text `json:"details"`
}

// Evidence is a JSON array of findings. It is kept as text, so that records can be compared.
type Evidence string

// EvidenceOf encodes findings.
func EvidenceOf(findings []Finding) Evidence {
	if len(findings) == 0 {
		return ""
	}
	text, _ := json.Marshal(findings) // they hold only text
	return Evidence(text)
}

// Findings decodes the evidence.
func (e Evidence) Findings() (findings []Finding) {
	_ = json.Unmarshal([]byte(e), &findings) // it is empty, or EvidenceOf made it
	return findings
}

// UnmarshalJSON encodes what it has read afresh, so that a log from elsewhere is still safe to print.
func (e *Evidence) UnmarshalJSON(data []byte) error {
	var findings []Finding
	err := json.Unmarshal(data, &findings)
	*e = EvidenceOf(findings)
	return err
}
