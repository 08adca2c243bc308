package guard

import "github.com/sandboxfs/sandboxfs/policy"

// answers combines what the guards say about one event, call or connection.
type answers struct {
	decision policy.Decision
	signals  []Signal
}

func newAnswers() answers { return answers{decision: allow} }

// add takes the decision of one more guard. It reports whether that is a denial, after which no guard need be asked.
func (a *answers) add(s *stage, next policy.Decision) (isDenied bool) {
	switch {
	case next.Allowed():
	case s.isAdvisory() && !next.Failed:
		a.signals = append(a.signals, Signal{next, s.severity})
	case next.Verdict == policy.Deny:
		a.decision = next
		return true
	default:
		a.addAsk(next)
	}
	return false
}

// addAsk keeps the first ask's reason, and notes that the others ask too.
func (a *answers) addAsk(ask policy.Decision) {
	if a.decision.Allowed() {
		a.decision = ask
		return
	}
	a.decision.Join(&ask)
}
