package guard

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/policy"
)

const advisoryKey = "advisory"

var severities = []string{"info", "low", "medium", "high", "critical"}

// promotion turns the signals of a guard, or with no name of any, into refusals.
type promotion struct{ guard, least string }

func readPromotions(s *settings, guards []string) (all []promotion) {
	for _, item := range s.items("promote") {
		fields := s.fields(item, "guard", "min_severity")
		p := promotion{least: severities[0]}
		if v := fields["guard"]; v.Given() {
			p.guard = read(s, v, oneOf("guard", guards...))
		}
		if v := fields["min_severity"]; v.Given() {
			p.least = read(s, v, oneOf("severity", severities...))
		}
		if len(fields) == 0 {
			s.fail(item.Errorf("this promotes nothing; give it a guard, a min_severity or both"))
		}
		all = append(all, p)
	}
	return all
}

// advise marks a stage as advisory if its settings say so, unless a promotion reaches it.
func (s *stage) advise(settings *settings, promotions []promotion) {
	severity := last(settings, advisoryKey, "", oneOf("severity", severities...))
	reaches := func(p promotion) bool {
		return (p.guard == "" || p.guard == s.name) && slices.Index(severities, severity) >= slices.Index(severities, p.least)
	}
	if severity != "" && slices.ContainsFunc(promotions, reaches) {
		s.promoted = severity
	} else {
		s.severity = severity
	}
}

// promote makes a refusal of whatever a promoted guard objects to, even an ask.
func (s *stage) promote(d policy.Decision) policy.Decision {
	if s.promoted != "" && !d.Allowed() && !d.Hidden {
		d.Verdict, d.Reason = policy.Deny, d.Reason+" (a signal of severity "+s.promoted+", which is promoted to a refusal)"
	}
	return d
}
