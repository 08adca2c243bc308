package guard

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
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

// Hosts is a list of patterns for hosts.
type Hosts []hostPattern

func (s *settings) hosts(values ...strictyaml.Value) (all Hosts) {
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
func (h Hosts) find(to Destination) *hostPattern {
	for i := range h {
		if h[i].matches(to) {
			return &h[i]
		}
	}
	return nil
}

// findRequested gives the narrowest pattern that matches what the client asked for, or nil.
// A name must be allowed as a name, because resolving it already sends it out over DNS.
func (h Hosts) findRequested(to Destination) (narrowest *hostPattern) {
	if to.Name != "" {
		to.Addr = netip.Addr{}
	}
	isLookup := to.Port == 0
	for i := range h {
		p := &h[i]
		if isLookup {
			to.Port = p.port // a name may be looked up if it may be reached at any port
		}
		if p.matches(to) && p.narrowness() > narrowest.narrowness() {
			narrowest = p
		}
	}
	return narrowest
}

// narrowness is higher for a pattern that matches less, and lowest for nil.
func (p *hostPattern) narrowness() int {
	if p == nil {
		return -1
	}
	length := max(len(p.suffix), p.addresses.Bits())
	if p.name != "" {
		length = maxHostName + 1
	}
	return 2*length + int(min(p.port, 1))
}

// Add adds a pattern as a policy writes it.
func (h *Hosts) Add(text string) error {
	p, err := parseHostPattern(text)
	if err == nil {
		*h = append(*h, p)
	}
	return err
}

// AddSite adds the host and port of a URL, or of a git remote in the form of scp. It adds nothing for any other text.
func (h *Hosts) AddSite(site string) {
	if before, after, found := strings.Cut(site, ":"); found && !strings.HasPrefix(after, "//") && !strings.Contains(before, "/") {
		site = "ssh://" + before
	}
	parsed, err := url.Parse(site)
	if err != nil || strings.Contains(parsed.Host, "*") {
		return
	}
	ports := map[string]string{"http": "80", "ws": "80", "https": "443", "wss": "443", "ssh": "22", "git": "9418", "socks5": "1080", "socks5h": "1080"}
	scheme := parsed.Scheme[strings.LastIndex(parsed.Scheme, "+")+1:]
	host := parsed.Hostname()
	if host == "0.0.0.0" {
		host = "127.0.0.1" // which is where a connection to it goes
	}
	_ = h.Add(net.JoinHostPort(host, cmp.Or(parsed.Port(), ports[scheme])))
}

// Has reports whether a pattern matches the destination's name or its address.
func (h Hosts) Has(to Destination) bool { return h.find(to) != nil }

// HasRequested reports whether a pattern matches the name or, if there is none, the address.
func (h Hosts) HasRequested(to Destination) bool { return h.findRequested(to) != nil }

// LoopbackPorts gives the ports of this machine's loopback that the patterns name.
func (h Hosts) LoopbackPorts() (ports []uint16) {
	for _, p := range h {
		if p.port != 0 && (p.name == "localhost" || p.addresses.Addr().IsLoopback()) {
			ports = append(ports, p.port)
		}
	}
	return ports
}

// listsPrivate reports whether a pattern lists the destination's address, by itself or in a wholly private range.
// It ignores a range such as 0.0.0.0/0, whose author meant the internet.
func (h Hosts) listsPrivate(to Destination) bool {
	return slices.ContainsFunc(h, func(p hostPattern) bool {
		return (p.addresses.IsSingleIP() || p.isPrivate()) && p.matches(to)
	})
}

func (p *hostPattern) isPrivate() bool { return allPrivate(p.addresses) }

func (h Hosts) String() string {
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
