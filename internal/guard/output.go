package guard

import (
	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
	"github.com/sandboxfs/sandboxfs/policy"
)

func init() {
	register(kind{
		name:  "output",
		order: 200,
		keys:  []string{"paths", "patterns", "action"},
		build: newOutput,
	})
}

// output checks what a read returns.
type output struct {
	baseReviewer
	scanner
	covered paths
	action  string
}

func (g *output) info() info {
	return info{reviewer: g, readFilter: g, inspectsIO: true, summary: g.summary}
}

func newOutput(s *settings) guard {
	custom := s.regexps("patterns")
	covered := s.patterns(s.all("paths")...)
	if s.all("paths") == nil {
		covered = mustParse("**")
	}
	s.need(covered != nil, "some paths, or no such key for all of them")
	useBuiltin := custom == nil
	return &output{
		scanner: scanner{Scanner: secrets.New(useBuiltin, custom)},
		covered: pathsOf(covered),
		action:  last(s, "action", "block", oneOf("action", "block", "ask", "redact")),
	}
}

func (g *output) filters(path string) bool { return g.covered.has(path) }

func (g *output) review(a *Event) (policy.Decision, error) {
	if a.File == nil || a.Write != nil || !g.covered.has(a.Path) {
		return allow, nil
	}
	redacts := g.action == "redact"
	var d policy.Decision
	switch {
	case a.Op == groups.Read && !redacts || a.Op == groups.Grep:
		d.Reason = "which may not be shown"
		if g.action == "ask" {
			d.Verdict = policy.Ask
			d.Reason = "which needs approval to be shown"
		}
	case a.To != "" && !g.covered.has(a.To):
		d.Reason = "which its new name would reveal"
	case redacts && a.Op.Changes() && !a.Carried:
		d.Reason = "which reads mask, so it is read-only: saving it would put the mask in its place"
		d.Alternative = "ask a person to make this change"
	default:
		return allow, nil
	}
	kind, err := g.first(a, nil)
	if kind == "" {
		return allow, err
	}
	d.Reason = "it holds " + withArticle(kind) + ", " + d.Reason
	return d, nil
}

// mask replaces each secret in data with asterisks. It keeps the length and the line breaks.
func (g *output) mask(a *Event, data []byte) error {
	if g.action != "redact" || !g.covered.has(a.Path) {
		return nil
	}
	file, err := a.File()
	if err != nil {
		return err
	}
	var ranges [][2]int64
	err = g.scan(file, a.Offset, a.Offset+a.Bytes, func(f finding) bool {
		ranges = append(ranges, [2]int64{f.offset - a.Offset, f.offset - a.Offset + int64(len(f.text))})
		return true
	})
	// Mask only after the scan, because the scan reads from data.
	for _, r := range ranges {
		for i := max(r[0], 0); i < min(r[1], int64(len(data))); i++ {
			if data[i] != '\n' && data[i] != '\r' {
				data[i] = '*'
			}
		}
	}
	return err
}

func (g *output) needs(path string) Needs {
	if g.covered.has(path) {
		return Reads
	}
	return 0
}

func (g *output) indexes() []*index.Index { return []*index.Index{g.covered.Index} }

func (g *output) summary() string {
	effect := map[string]string{"block": "cannot be read", "ask": "needs approval to be read", "redact": "shows it masked, and is read-only"}
	return "in " + g.covered.String() + ", a file that holds something secret " + effect[g.action]
}
