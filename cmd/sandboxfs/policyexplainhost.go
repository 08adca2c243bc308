package main

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
	"github.com/sandboxfs/sandboxfs/policy"
)

// defaultPort is the port of a --host that names none.
const defaultPort = "443"

// connectionTrace is one connection's way through the guards. Its JSON is a contract.
type connectionTrace struct {
	Host string `json:"host"`
	// Steps end at the first deny, and Guards is how many there could have been.
	Steps    []inspect.Answer `json:"steps"`
	Guards   int              `json:"guards"`
	Decision inspect.Answer   `json:"decision"`
	// Beyond says what bears on the connection besides the steps.
	Beyond quote.Text `json:"beyond,omitempty"`
}

// addHostFlag adds --host to policy explain, which must have its --tool already.
func addHostFlag(cmd *cobra.Command, host *string) {
	cmd.Flags().Var(nonEmpty{host, "HOST[:PORT]"}, "host", "the host to connect to, at port "+defaultPort+" unless one is given")
	cmd.MarkFlagsMutuallyExclusive("tool", "host")
}

// explainHost prints each guard's answer to a connection, without looking the host up. It returns statusNo unless the connection is allowed.
func explainHost(s *sandbox.Sandbox, host string, asJSON bool) error {
	to, err := parseHostFlag(host)
	if err != nil {
		return fmt.Errorf("bad host %.100q: %w", host, err)
	}
	if to.Name == "localhost" {
		to.Addr = netip.MustParseAddr("127.0.0.1") // it needs no lookup
	}
	s.GuardState.OwnHosts = s.Bindings.Hosts()
	trace := traceConnection(s, to)
	out := newOutput()
	if asJSON {
		out.json(trace)
	} else {
		out.trace(inspect.Trace{
			Tool:     "connect",
			Path:     quote.Text(trace.Host),
			Steps:    trace.Steps,
			Guards:   trace.Guards,
			Decision: trace.Decision,
			Beyond:   trace.Beyond,
		})
	}
	if err := out.flush(); err != nil {
		return err
	}
	if trace.Decision.Verdict != audit.Allow {
		return statusNo
	}
	return nil
}

func parseHostFlag(text string) (guard.Destination, error) {
	if strings.Contains(text, "/") {
		return guard.Destination{}, errors.New("write only a host, as in example.com or example.com:443")
	}
	if host, port, err := net.SplitHostPort(text); err == nil {
		return guard.ParseDestination(host, port)
	}
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		return guard.ParseDestination(text[1:len(text)-1], defaultPort)
	}
	return guard.ParseDestination(text, defaultPort)
}

func traceConnection(s *sandbox.Sandbox, to guard.Destination) connectionTrace {
	decision, signals := s.Pipeline.Connect(to)
	guards := s.Pipeline.Guards()
	trace := connectionTrace{Host: to.String(), Guards: len(guards), Decision: answerOf(decision)}
	for _, name := range guards {
		step := connectionStep(name, decision, signals)
		trace.Steps = append(trace.Steps, step)
		if step.Verdict == audit.Deny {
			return trace
		}
	}
	if decision.Guard == guard.PrivateNetworkName {
		trace.Steps = append(trace.Steps, trace.Decision)
		trace.Guards++
	}
	jail := s.Policies.Jail()
	egress, _ := s.Pipeline.NetworkGuards()
	switch {
	case jail.NoNetwork:
		trace.Beyond = "the policy has net: none, so no host can be reached"
		trace.Decision = inspect.Answer{Verdict: audit.Deny, Reason: trace.Beyond}
	case jail.HostNetwork && egress == "":
		trace.Beyond = "the policy has net: host, so no connection is judged"
		trace.Decision = inspect.Answer{Verdict: audit.Allow}
	case decision.Guard == guard.PrivateNetworkName:
		trace.Beyond = "run does not ask if your own settings name this host, as for a registry or a git remote"
	case to.Name != "" && len(signals) == 0:
		trace.Beyond = "the name was not looked up, and run also judges the address that it has"
	}
	return trace
}

// connectionStep returns one guard's part in what Pipeline.Connect returned. A guard that is not named there had no objection.
func connectionStep(name string, decision policy.Decision, signals []guard.Signal) inspect.Answer {
	if decision.Guard == name {
		return answerOf(decision)
	}
	i := slices.IndexFunc(signals, func(signal guard.Signal) bool { return signal.Guard == name })
	if i < 0 {
		return inspect.Answer{Verdict: audit.Allow, Guard: name}
	}
	step := answerOf(signals[i].Decision)
	step.Verdict = authz.Signal
	step.Severity = signals[i].Severity
	return step
}

func answerOf(d policy.Decision) inspect.Answer {
	return inspect.Answer{
		Verdict:     d.Verdict.String(),
		Guard:       d.Guard,
		Rule:        quote.Text(d.Rule),
		Source:      quote.Text(d.Source),
		Reason:      quote.Text(d.Reason),
		Alternative: quote.Text(d.Alternative),
		Failed:      d.Failed,
	}
}
