package hushspec

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/sandboxfs/sandboxfs/internal/guard"
)

var (
	errNoHost        = errors.New("it matches no host in HushSpec, which takes a name or an address without a scheme, port, path or range")
	errInternational = errors.New("write an international name in its xn-- form")

	// nat64 holds the IPv6 addresses that stand for IPv4 ones. A policy must name those as IPv4.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
)

func (c *converter) convertEgress(b mapping) {
	var blocked []string
	for _, e := range b.entries("block") {
		host, err := c.blockedHost(e)
		if err != nil {
			c.noteEntry(e, "is left out: %v", err)
			continue
		}
		blocked = append(blocked, host)
	}
	allowsByDefault := b.text("default") == "allow"
	if allowsByDefault && len(blocked) == 0 {
		return
	}
	var allowed []string
	if allowsByDefault {
		allowed = append(allowed, "*")
	}
	// The entries are kept beside "*", because that does not cover a private address.
	for _, e := range b.entries("allow") {
		host, err := exactHost(e.text)
		if err == nil {
			allowed = append(allowed, host)
		} else if !allowsByDefault {
			c.noteEntry(e, "is left out: %v", err)
		}
	}
	c.guards.line("  egress_allowlist:")
	c.guards.list("allow", allowed)
	c.guards.optionalList("block", blocked)
}

// exactHost returns the sandboxfs pattern that matches the same hosts as a HushSpec pattern, or the reason that there is none.
func exactHost(pattern string) (string, error) {
	pattern = strings.TrimSuffix(pattern, ".")
	if addr, isAddress := parseAddress(pattern); isAddress {
		if addr.Is4In6() || nat64.Contains(addr) {
			return "", errors.New("write it as an IPv4 address")
		}
		return addr.String(), nil
	}
	name, isAnyDepth := strings.CutPrefix(pattern, "**.")
	switch {
	case strings.ContainsAny(name, ":/"):
		return "", errNoHost
	case !isASCII(name):
		return "", errInternational
	case name == "**":
		return "", errors.New("it matches only names, and '*' here matches addresses too; to allow both, set default: allow")
	case strings.HasPrefix(pattern, "*."):
		return "", errors.New("* is one label in HushSpec and any depth here; list the hosts, or write ** for any depth")
	case strings.Contains(name, "*"):
		return "", errors.New("a wildcard here can only stand for all the names beneath a domain; list the hosts")
	}
	to, err := guard.ParseDestination(name, "443")
	if err != nil || to.Name == "" || strings.HasSuffix(name, ".") {
		return "", errNoHost
	}
	if isAnyDepth {
		return "*." + to.Name, nil
	}
	return to.Name, nil
}

// blockedHost returns the narrowest sandboxfs pattern that matches every host that an entry matches.
func (c *converter) blockedHost(e entry) (string, error) {
	host, whyInexact := exactHost(e.text)
	if whyInexact == nil {
		return host, nil
	}
	labels := strings.Split(strings.TrimSuffix(e.text, "."), ".")
	if !slices.ContainsFunc(labels, isInexactLabel) || errors.Is(whyInexact, errNoHost) {
		return "", whyInexact
	}
	if isAddressWildcard(e.text) {
		return "", errors.New("a wildcard never matches an address in HushSpec; add a range such as 10.0.0.0/8 to this policy")
	}
	// Keep the labels after the last one that cannot be written here.
	var domain []string
	for i, label := range labels {
		if isInexactLabel(label) {
			domain = labels[i+1:]
		}
	}
	if len(domain) == 0 {
		c.noteEntry(e, "is broader: it blocks every host, since it does not end in a domain; list the hosts")
		return "*", nil
	}
	host, err := exactHost("**." + strings.Join(domain, "."))
	if err != nil {
		return "", err
	}
	c.noteEntry(e, "is broader: it blocks every name beneath %s, at any depth", strings.TrimPrefix(host, "*."))
	return host, nil
}

// parseAddress reads an address as HushSpec writes it: IPv6 in brackets, and IPv4 without.
func parseAddress(text string) (addr netip.Addr, isAddress bool) {
	withPort, err := netip.ParseAddrPort(text + ":443")
	return withPort.Addr(), err == nil && withPort.Addr().Zone() == ""
}

// isAddressWildcard reports whether a pattern has only digits besides its dots and stars, as 10.0.*.* has.
func isAddressWildcard(pattern string) bool {
	return strings.Trim(pattern, "0123456789.*") == "" && strings.ContainsAny(pattern, "0123456789")
}

func isInexactLabel(label string) bool { return strings.Contains(label, "*") || !isASCII(label) }

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}
