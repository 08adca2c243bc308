package guard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/policy"
)

func init() {
	register(kind{
		name:  "information-flow",
		order: 180,
		keys:  []string{"labels"},
		build: newInformationFlow,
	})
}

// maxLabels bounds what each write is checked against.
const maxLabels = 64

// informationFlow confines labelled data. Once the session has read a labelled file,
// it may write and connect only to the places that are cleared for that label.
type informationFlow struct {
	baseReviewer
	labels []*label
}

func (g *informationFlow) info() info {
	return info{reviewer: g, counter: g, connectionJudge: g, network: restrictsFlow, inspectsIO: true, noteSearch: g.noteSearch, summary: g.summary}
}

type label struct {
	name      string // quoted for messages
	source    string
	labelled  paths
	mayFlowTo paths // has no index, as it is only for messages
	cleared   paths // labelled and mayFlowTo together
	hosts     Hosts
	// read is the first labelled file that the session read, or "". SessionState.mu guards it.
	read *string
}

func newInformationFlow(s *settings) guard {
	g := &informationFlow{}
	for _, v := range s.all("labels") {
		entries, err := v.Entries()
		s.fail(err)
		for _, entry := range entries {
			fields := s.fields(entry.Value, "paths", "may_flow_to", "may_connect_to")
			labelled := s.patterns(fields["paths"])
			mayFlowTo := s.patterns(fields["may_flow_to"])
			if labelled == nil || len(g.labels) == maxLabels {
				s.fail(entry.Errorf("a label needs paths, and there may be at most %d labels", maxLabels))
				return g
			}
			g.labels = append(g.labels, &label{
				name:      quote.Single(entry.Key),
				source:    entry.Source(),
				labelled:  pathsOf(labelled),
				cleared:   pathsOf(slices.Concat(labelled, mayFlowTo)),
				mayFlowTo: paths{patterns: mayFlowTo},
				hosts:     s.hosts(fields["may_connect_to"]),
				read:      stateOf[string](s.session.SessionState, s.stateKey(entry.Key)),
			})
		}
	}
	s.need(g.labels != nil, "labels, as in labels: {customer: {paths: data, may_flow_to: reports}}")
	return g
}

func (g *informationFlow) review(a *Event) (policy.Decision, error) {
	for _, l := range g.labels {
		if reason := l.objection(a); reason != "" {
			return policy.Decision{Source: l.source, Reason: reason, Alternative: "what is labelled " + l.name + " may go to " + l.cleared.String()}, nil
		}
		if a.Alias != nil && l.separates(a.Path, a.To) && a.Alias() != "" {
			return policy.Decision{
				Source:      l.source,
				Reason:      a.Alias() + ", which could get round the label " + l.name,
				Alternative: "copy it, and delete the original",
			}, nil
		}
	}
	return allow, nil
}

// objection returns the reason why the label forbids an event, or "".
func (l *label) objection(a *Event) string {
	onlyRemoves := a.Op == groups.Delete || (a.Op == groups.Move && a.To == "")
	if a.Stage == Save || !a.Op.Changes() || onlyRemoves {
		return ""
	}
	if a.To != "" {
		if l.labelled.has(a.Path) && !l.cleared.has(a.To) {
			return "it is labelled " + l.name + ", and its new name is not cleared for that"
		}
		if a.Op == groups.Link && l.separates(a.Path, a.To) {
			return "its two names would not be treated alike under the label " + l.name
		}
	}
	destination := cmp.Or(a.To, a.Path)
	if *l.read == "" || l.cleared.has(destination) {
		return ""
	}
	if a.Op == groups.Mkdir && l.leadsThrough(destination) {
		return ""
	}
	return l.notCleared("this path")
}

// separates reports whether two names are not treated alike.
func (l *label) separates(a, b string) bool {
	return l.labelled.has(a) != l.labelled.has(b) || l.cleared.has(a) != l.cleared.has(b)
}

func (l *label) notCleared(place string) string {
	return "this session has read " + quote.Single(*l.read) + ", which is labelled " + l.name + ", and " + place + " is not cleared for that"
}

func (g *informationFlow) judgeConnection(to Destination) policy.Decision {
	for _, l := range g.labels {
		if *l.read != "" && l.hosts.findRequested(to) == nil {
			return policy.Decision{
				Source: l.source, Reason: l.notCleared(to.String()),
				Alternative: "what is labelled " + l.name + " may go to " + l.hosts.String() + "; ask the user to add to its may_connect_to, or for a new session",
			}
		}
	}
	return allow
}

// leadsThrough reports whether a pattern of the cleared paths names dir as a parent directory.
func (l *label) leadsThrough(dir string) bool { return len(l.cleared.Through(dir, nil)) > 0 }

// count records the first read of a labelled file. Moving one to an unlabelled name counts as a read, since later reads would go unnoticed.
func (g *informationFlow) count(a *Event) {
	for _, l := range g.labels {
		reads := a.Op == groups.Read || a.To != "" && !l.labelled.has(a.To)
		if *l.read == "" && reads && l.labelled.has(a.Path) {
			*l.read = a.Path
		}
	}
}

func (g *informationFlow) noteSearch(path string) {
	g.count(&Event{Check: policy.Check{Path: path, Op: groups.Read}})
}

func (g *informationFlow) needs(path string) Needs {
	if slices.ContainsFunc(g.labels, func(l *label) bool { return !l.cleared.has(path) }) {
		return Writes
	}
	return 0
}

func (g *informationFlow) indexes() (all []*index.Index) {
	for _, l := range g.labels {
		all = append(all, l.labelled.Index, l.cleared.Index)
	}
	return all
}

func (g *informationFlow) summary() string {
	var parts []string
	for _, l := range g.labels {
		text := "after reading anything in " + l.labelled.String() + ", a session can write only there"
		if len(l.mayFlowTo.patterns) > 0 {
			text += " and in " + l.mayFlowTo.String()
		}
		parts = append(parts, text+", and under run may then connect to "+l.hosts.String())
	}
	return strings.Join(parts, "; ")
}
