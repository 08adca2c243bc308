package guard

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/policy"
)

const advisoryKey = "advisory"

var severities = []string{"info", "low", "medium", "high", "critical"}

// promotion turns a guard's signals into denials.
type promotion struct {
	guard       string // "" for every guard
	minSeverity string
}

func (p promotion) appliesTo(guard, severity string) bool {
	if p.guard != "" && p.guard != guard {
		return false
	}
	return slices.Index(severities, severity) >= slices.Index(severities, p.minSeverity)
}

func readPromotions(s *settings, guards []string) (all []promotion) {
	for _, item := range s.items("promote") {
		fields := s.fields(item, "guard", "min_severity")
		p := promotion{minSeverity: severities[0]}
		if v := fields["guard"]; v.Given() {
			p.guard = read(s, v, oneOf("guard", guards...))
		}
		if v := fields["min_severity"]; v.Given() {
			p.minSeverity = read(s, v, oneOf("severity", severities...))
		}
		if len(fields) == 0 {
			s.fail(item.Errorf("this promotes nothing; give it a guard, a min_severity or both"))
		}
		all = append(all, p)
	}
	return all
}

// advise marks a stage as advisory if its settings say so, or as promoted if a promotion applies too.
func (s *stage) advise(settings *settings, promotions []promotion) {
	severity := last(settings, advisoryKey, "", oneOf("severity", severities...))
	applies := func(p promotion) bool { return p.appliesTo(s.name, severity) }
	if severity != "" && slices.ContainsFunc(promotions, applies) {
		s.promoted = severity
	} else {
		s.severity = severity
	}
}

func (s *stage) isAdvisory() bool { return s.severity != "" }

// promote makes a refusal of whatever a promoted guard objects to, even an ask.
func (s *stage) promote(d policy.Decision) policy.Decision {
	if s.promoted != "" && !d.Allowed() && !d.Hidden {
		d.Verdict = policy.Deny
		d.Reason += " (a signal of severity " + s.promoted + ", which is promoted to a refusal)"
	}
	return d
}
