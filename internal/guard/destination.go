package guard

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Destination is where a connection is to go.
type Destination struct {
	// Name is in lower case, with no dot at its end. It is "" if the client gave an address.
	Name string
	// Addr is the address that the client gave, or one of Name's. It is invalid until Name is resolved.
	Addr netip.Addr
	// Port is 0 for a lookup of Name.
	Port uint16
	// Own says that Addr is one of this machine's, so no firewall protects it.
	Own bool
}

// ParseDestination reads a host and a port as a client gives them.
func ParseDestination(host, port string) (to Destination, err error) {
	to.Port, err = parsePort(port)
	if err != nil {
		return to, err
	}
	if addr, err := netip.ParseAddr(host); err == nil && addr.Zone() == "" {
		to.Addr = addr.Unmap()
		return to, nil
	}
	to.Name, err = parseHostName(host)
	return to, err
}

// ParseLookup reads a name that a client wants looked up.
func ParseLookup(name string) (to Destination, err error) {
	to.Name, err = parseHostName(name)
	return to, err
}

// IsPrivate reports whether the address is known, and is this machine's or off the public internet.
func (d Destination) IsPrivate() bool { return d.Addr.IsValid() && (d.Own || isPrivate(d.Addr)) }

// String gives the host and port that the client asked for.
func (d Destination) String() string {
	if d.Port == 0 {
		return d.Name
	}
	return net.JoinHostPort(cmp.Or(d.Name, d.Addr.String()), strconv.Itoa(int(d.Port)))
}

const maxHostName = 253

var (
	// hostName is compiled on first use, because that is slow, and most runs of the program never need it.
	hostName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\w[\w-]{0,62}\.)*\w[\w-]{0,62}$`) })
	// endsInNumber matches names such as 127.1 and 0x7f000001, which C's resolver reads as addresses.
	endsInNumber = regexp.MustCompile(`(?i)(^|\.)([0-9]+|0x[0-9a-f]*)$`)
)

func parseHostName(text string) (string, error) {
	text = strings.TrimSuffix(text, ".")
	switch {
	case len(text) > maxHostName || !hostName().MatchString(text):
		return "", errors.New("a name has letters, digits, - and _ between single dots; write an international one in its xn-- form")
	case endsInNumber.MatchString(text):
		return "", errors.New("it is neither a name nor an address; write an address as four numbers up to 255, with no leading zeros")
	}
	return strings.ToLower(text), nil
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("a port is one number from 1 to 65535")
	}
	return uint16(port), nil
}
