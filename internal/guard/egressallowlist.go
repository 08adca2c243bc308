package guard

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/policy"
)

func init() {
	register(kind{
		name:  "egress-allowlist",
		order: 120,
		keys:  []string{"allow", "ask", "block"},
		build: newEgressAllowlist,
	})
}

const askForHost = "ask the user to change egress_allowlist"

// egressAllowlist refuses connections to hosts that are not allowed, or are blocked.
type egressAllowlist struct {
	nonFSGuard
	allowed, asked, blocked Hosts
	// isTrusted is false for a project's own list, which can take from the network but cannot add to it.
	isTrusted bool
}

func (g *egressAllowlist) info() info {
	return info{offMount: true, connectionJudge: g, network: listsHosts, listsPrivate: g.vouchesFor, summary: g.summary}
}

func newEgressAllowlist(s *settings) guard {
	g := &egressAllowlist{
		allowed:   s.hosts(s.all("allow")...),
		asked:     s.hosts(s.all("ask")...),
		blocked:   s.hosts(s.all("block")...),
		isTrusted: !slices.ContainsFunc(s.blocks, func(b block) bool { return !b.section.IsTrusted() }),
	}
	if s.all("allow") == nil {
		s.need(g.blocked != nil || g.asked != nil, "hosts to allow, ask about or block, as in allow: [example.com]")
		g.allowed = Hosts{{text: "*"}}
	}
	for _, b := range s.blocks {
		if list := b.fields["allow"]; g.isTrusted && slices.ContainsFunc(s.hosts(list), func(p hostPattern) bool { return p.isPrivate() }) {
			s.fail(b.section.Loosens(list, "opens private addresses"))
		}
	}
	return g
}

func (g *egressAllowlist) vouchesFor(to Destination) bool {
	return g.isTrusted && g.allowed.listsPrivate(to)
}

// judgeConnection names the destination in each reason, as refusals with the same reason and path are shown as one.
func (g *egressAllowlist) judgeConnection(to Destination) policy.Decision {
	if p := g.blocked.find(to); p != nil {
		return policy.Decision{Rule: p.text, Source: p.source, Reason: to.String() + " is blocked by " + quote.Single(p.text), Alternative: g.offer()}
	}
	p := g.allowed.findRequested(to)
	if asked := g.asked.findRequested(to); asked != nil && asked.narrowness() >= p.narrowness() {
		return policy.Decision{Verdict: policy.Ask, Rule: asked.text, Source: asked.source, Reason: to.String() + " needs approval under " + quote.Single(asked.text)}
	}
	if p == nil {
		return policy.Decision{Reason: to.String() + " is not an allowed host", Alternative: g.offer()}
	}
	if to.IsPrivate() && !g.allowed.listsPrivate(to) {
		if g.asked.Has(Destination{Addr: to.Addr, Port: to.Port}) {
			return policy.Decision{Verdict: policy.Allow, Rule: p.text, Source: p.source} // the private-network guard asks
		}
		return policy.Decision{
			Reason:      to.String() + " is at the private address " + to.Addr.String() + ", which is not listed",
			Alternative: "ask the user to add that address to egress_allowlist",
		}
	}
	return policy.Decision{Verdict: policy.Allow, Rule: p.text, Source: p.source}
}

// offer words the alternative for a denial. It lists the allowed hosts, less those that are also blocked.
func (g *egressAllowlist) offer() string {
	open := slices.DeleteFunc(slices.Clone(g.allowed), func(p hostPattern) bool {
		return p.text == "*" || g.blocked.find(Destination{Name: p.name + p.suffix, Addr: p.addresses.Addr(), Port: p.port}) != nil
	})
	if len(open) == 0 {
		return askForHost
	}
	return "use an allowed host (" + open.String() + "), or " + askForHost
}

func (g *egressAllowlist) summary() string {
	text := "under run, unless the network is off, connections may go to " + g.allowed.String()
	if g.blocked != nil {
		text += " but not to " + g.blocked.String()
	}
	if g.asked != nil {
		text += "; those to " + g.asked.String() + " need approval"
	}
	return text
}
