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
		keys:  []string{"allow", "block"},
		build: newEgressAllowlist,
	})
}

const askForHost = "ask the user to change egress_allowlist"

// egressAllowlist refuses connections to hosts that are not allowed, or are blocked.
type egressAllowlist struct {
	nonFSGuard
	allowed, blocked hosts
}

func (g *egressAllowlist) info() info {
	return info{offMount: true, connectionJudge: g, network: listsHosts, summary: g.summary}
}

func newEgressAllowlist(s *settings) guard {
	g := &egressAllowlist{allowed: s.hosts(s.all("allow")...), blocked: s.hosts(s.all("block")...)}
	if s.all("allow") == nil {
		s.need(g.blocked != nil, "hosts to allow or block, as in allow: [example.com]")
		g.allowed = hosts{{text: "*"}}
	}
	return g
}

// judgeConnection names the destination in each reason, as refusals with the same reason and path are shown as one.
func (g *egressAllowlist) judgeConnection(to Destination) policy.Decision {
	if p := g.blocked.find(to); p != nil {
		return policy.Decision{Rule: p.text, Source: p.source, Reason: to.String() + " is blocked by " + quote.Single(p.text), Alternative: g.offer()}
	}
	p := g.allowed.findRequested(to)
	if p == nil {
		return policy.Decision{Reason: to.String() + " is not an allowed host", Alternative: g.offer()}
	}
	if to.Addr.IsValid() && (to.Own || isPrivate(to.Addr)) && !g.allowed.listsPrivate(to) {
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
	return text + ", and only through the proxy in $HTTPS_PROXY: a program that ignores it finds no network and no DNS"
}
