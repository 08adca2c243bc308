package guard

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// hostPattern matches one name, the subdomains of a name, or a range of addresses. If none of those is set, it matches any host.
type hostPattern struct {
	text, source string
	// suffix starts with a dot.
	name, suffix string
	addresses    netip.Prefix
	port         uint16 // 0 for any
}

type hosts []hostPattern

func (s *settings) hosts(values ...strictyaml.Value) (all hosts) {
	for _, v := range values {
		for _, item := range v.List() {
			p := read(s, item, parseHostPattern)
			p.source = item.Source()
			all = append(all, p)
		}
	}
	return all
}

func parseHostPattern(text string) (hostPattern, error) {
	p := hostPattern{text: text}
	if err := p.setHostAndPort(text); err != nil {
		return p, fmt.Errorf("bad host %.100q: %w", text, err)
	}
	return p, nil
}

func (p *hostPattern) setHostAndPort(text string) error {
	if strings.Contains(text, "://") {
		return errors.New("this is a URL; write only its host, as in example.com or example.com:443")
	}
	if strings.ContainsAny(text, ", ") {
		return errors.New("this is read as one host; write a list in brackets, as in [a.com, b.com]")
	}
	if host, port, err := net.SplitHostPort(text); err == nil {
		p.port, err = parsePort(port)
		if err != nil {
			return err
		}
		return p.setHost(host)
	}
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		return p.setHost(text[1 : len(text)-1])
	}
	return p.setHost(text)
}

func (p *hostPattern) setHost(host string) (err error) {
	first, _, ranged := strings.Cut(host, "/")
	addr, addrErr := netip.ParseAddr(first)
	isAddress := addrErr == nil
	parent, beneath := strings.CutPrefix(host, "*.")
	switch {
	case host == "*":
		return nil
	case isAddress && (addr.Zone() != "" || effectiveAddr(addr) != addr):
		return fmt.Errorf("write it as %s", effectiveAddr(addr))
	case isAddress && !ranged:
		p.addresses = netip.PrefixFrom(addr, addr.BitLen())
	case isAddress:
		p.addresses, err = netip.ParsePrefix(host)
		if err != nil {
			return errors.New("a range is an address and a number of bits, as in 10.0.0.0/8")
		}
		if p.addresses != p.addresses.Masked() {
			return fmt.Errorf("write %s for the whole range, or %s for the one address", p.addresses.Masked(), addr)
		}
	case ranged:
		return errors.New("only the host of a connection is judged, never a path; leave out the / and what follows it")
	case strings.Contains(parent, "*") || strings.HasPrefix(host, "."):
		return errors.New(`write "*.example.com" for the names beneath one, or a range such as 10.0.0.0/8; a * can stand nowhere else`)
	case beneath:
		parent, err = parseHostName(parent)
		p.suffix = "." + parent
	default:
		p.name, err = parseHostName(host)
	}
	return err
}

func (p *hostPattern) matches(to Destination) bool {
	switch {
	case p.port != 0 && p.port != to.Port:
		return false
	case p.addresses.IsValid():
		return p.addresses.Contains(effectiveAddr(to.Addr))
	case p.name != "":
		return p.name == to.Name
	}
	return strings.HasSuffix(to.Name, p.suffix)
}

// find gives the first pattern that matches the name or the address, or nil.
func (h hosts) find(to Destination) *hostPattern {
	for i := range h {
		if h[i].matches(to) {
			return &h[i]
		}
	}
	return nil
}

// findRequested is like find, but matches only what the client asked for.
// A name must be allowed as a name, because resolving it already sends it out over DNS.
func (h hosts) findRequested(to Destination) *hostPattern {
	if to.Name != "" {
		to.Addr = netip.Addr{}
	}
	return h.find(to)
}

// listsPrivate reports whether a pattern lists the destination's address, by itself or in a wholly private range.
// It ignores a range such as 0.0.0.0/0, whose author meant the internet.
func (h hosts) listsPrivate(to Destination) bool {
	return slices.ContainsFunc(h, func(p hostPattern) bool {
		return (p.addresses.IsSingleIP() || allPrivate(p.addresses)) && p.matches(to)
	})
}

func (h hosts) String() string {
	const shown = 8
	var texts []string
	for _, p := range h[:min(shown, len(h))] {
		texts = append(texts, p.text)
	}
	if more := len(h) - shown; more > 0 {
		texts = append(texts, fmt.Sprintf("and %d more", more))
	}
	return cmp.Or(strings.Join(texts, ", "), "no host")
}
