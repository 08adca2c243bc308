package guard

import (
	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
	"github.com/sandboxfs/sandboxfs/policy"
)

// output checks what a read returns.
type output struct {
	pathless
	scanner
	covered paths
	action  string
}

func newOutput(s *settings) guard {
	own, covered := s.regexps("patterns"), s.patterns(s.all("paths")...)
	if s.all("paths") == nil {
		covered = mustParse("**")
	}
	s.need(covered != nil, "some paths, or no such key for all of them")
	return &output{
		scanner: scanner{Scanner: secrets.New(own == nil, own)}, covered: pathsOf(covered),
		action: last(s, "action", "block", oneOf("action", "block", "ask", "redact")),
	}
}

func (g *output) review(a *Event) (policy.Decision, error) {
	if a.File == nil || a.Write != nil || !g.covered.has(a.Path) {
		return allow, nil
	}
	redacts := g.action == "redact"
	var d policy.Decision
	switch {
	case a.Op == groups.Read && !redacts || a.Op == groups.Grep:
		if d.Reason = "which may not be shown"; g.action == "ask" {
			d.Verdict, d.Reason = policy.Ask, "which needs approval to be shown"
		}
	case a.To != "" && !g.covered.has(a.To):
		d.Reason = "which its new name would reveal"
	case redacts && a.Op.Changes() && !a.Carried:
		d.Reason, d.Alternative = "which reads mask, so it is read-only: saving it would put the mask in its place", "ask a person to make this change"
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

// mask keeps the length and the lines of what it hides.
func (g *output) mask(a *Event, data []byte) error {
	if g.action != "redact" || !g.covered.has(a.Path) {
		return nil
	}
	file, err := a.File()
	if err != nil {
		return err
	}
	var ranges [][2]int64
	err = g.scan(file, a.Offset, a.Offset+a.Bytes, func(f find) bool {
		ranges = append(ranges, [2]int64{f.offset - a.Offset, f.offset - a.Offset + int64(len(f.text))})
		return true
	})
	for _, r := range ranges { // only now, as the scan reads data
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
