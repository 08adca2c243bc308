package guard

import (
	"net/netip"
	"slices"
)

// privateRanges are all that is not the public internet.
var privateRanges = prefixes(
	"0.0.0.0/8", "127.0.0.0/8", // this machine
	"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", // local networks, and carriers'
	"169.254.0.0/16", "168.63.129.16/32", // link-local, which has clouds' metadata, and Azure's host agent
	"192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", // reserved
	"224.0.0.0/3",                  // multicast, reserved and broadcast
	"::/3", "4000::/2", "8000::/1", // all but global unicast: loopback, unique local, link-local, multicast
	"2001::/23", "2002::/16", // tunnels, which wrap any IPv4 address
	"2001:db8::/32", "3fff::/20", // reserved
)

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

// effectiveAddr returns the address that a connection really reaches: it drops the zone, and unwraps IPv4-mapped and NAT64 addresses.
func effectiveAddr(addr netip.Addr) netip.Addr {
	addr = addr.WithZone("")
	if nat64.Contains(addr) {
		bytes := addr.As16()
		return netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return addr.Unmap()
}

func isPrivate(addr netip.Addr) bool {
	addr = effectiveAddr(addr)
	return allPrivate(netip.PrefixFrom(addr, addr.BitLen()))
}

func allPrivate(p netip.Prefix) bool {
	return slices.ContainsFunc(privateRanges, func(r netip.Prefix) bool { return r.Bits() <= p.Bits() && r.Contains(p.Addr()) })
}
