package egress

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/guard"
)

const (
	// fallbackDelay is how long one address is tried before the next is tried as well. A network that drops IPv6 packets gives no error.
	fallbackDelay = 250 * time.Millisecond
	// chainedLookupTimeout is short, because behind a company's proxy a public name often cannot be looked up at all.
	chainedLookupTimeout = 2 * time.Second
	ownAddressesTTL      = time.Second
)

// Route says where a client wants to go.
type Route struct {
	Client net.Addr
	// Candidates are one name that is yet to be looked up, or one address under each name that it is known by.
	Candidates []guard.Destination
	// via, if not nil, is the host's own proxy. isPlain says that it is sent a request, and is not asked for a tunnel.
	via     *url.URL
	isPlain bool
}

// authorize gives the addresses that may be dialled for a route. It looks up only a name that may be reached, since that takes the name outside.
func (g *Gateway) authorize(r Route) (*authorizer, []guard.Destination, *failure) {
	a := &authorizer{Gateway: g, findClient: sync.OnceValue(func() uint32 { return g.options.FindClient(r.Client) })}
	to := r.Candidates[0]
	candidates := slices.Clone(r.Candidates)
	var lookupErr error
	if !to.Addr.IsValid() {
		if err := a.check(to); err != nil {
			return nil, nil, refusal(err)
		}
		timeout := connectTimeout
		if r.via != nil {
			timeout = chainedLookupTimeout
		}
		ctx, cancel := context.WithTimeout(g.ctx, timeout)
		defer cancel()
		var found []guard.Destination
		found, lookupErr = g.resolve(ctx, to)
		if lookupErr == nil {
			candidates = found
		}
	}
	for i := range candidates {
		candidates[i].Own = g.own.has(candidates[i].Addr)
	}
	allowed, err := a.open(candidates)
	if err != nil {
		return nil, nil, refusal(err)
	}
	if lookupErr != nil && r.via == nil {
		return nil, nil, newFailure(http.StatusBadGateway, "the policy does not refuse %s, but its address cannot be found: %v", to, lookupErr)
	}
	return a, slices.CompactFunc(allowed, func(a, b guard.Destination) bool { return a.Addr == b.Addr && a.Port == b.Port }), nil
}

// Dial makes a TCP connection, if the policy allows that. The caller closes it.
func (g *Gateway) Dial(r Route) (*Upstream, error) {
	u, f := g.connect(r)
	if f != nil {
		return nil, f
	}
	return u, nil
}

func (g *Gateway) connect(r Route) (*Upstream, *failure) {
	a, allowed, f := g.authorize(r)
	if f != nil {
		return nil, f
	}
	ctx, cancel := context.WithTimeout(g.ctx, connectTimeout)
	defer cancel()
	var u *Upstream
	var err error
	if r.via != nil {
		u = &Upstream{to: allowed[0]}
		u.Conn, err = dialThrough(ctx, r, u.to)
	} else {
		u, err = dialFirst(ctx, allowed)
	}
	if err != nil {
		return nil, newFailure(http.StatusBadGateway, "the policy does not refuse %s, but it cannot be reached: %v", allowed[0], err)
	}
	u.authorizer = a
	u.route = r
	// The sandbox could otherwise pose as a host that a secret is bound to.
	if u.isLoopback() && g.options.LeadsBack(u.to.Port) {
		_ = u.Close()
		return nil, newFailure(http.StatusBadGateway, "%s is the sandbox's own server; connect to it without the proxy", u.to)
	}
	return u, nil
}

// DialUDP is Dial for datagrams.
func (g *Gateway) DialUDP(r Route) (net.Conn, error) {
	a, allowed, f := g.authorize(r)
	if f != nil {
		return nil, f
	}
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(allowed[0].Addr, allowed[0].Port)))
	if err != nil {
		return nil, err
	}
	return &datagrams{Conn: conn, to: allowed[0], authorizer: a}, nil
}

// resolve returns one destination for each address of a name. It is the gateway's only DNS lookup, so the address
// that is dialled is one that was authorized, even if the name's records change.
func resolve(ctx context.Context, to guard.Destination) (all []guard.Destination, err error) {
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", to.Name)
	for _, address := range addresses {
		to.Addr = address.Unmap()
		all = append(all, to)
	}
	return all, err
}

// ownAddresses caches this machine's addresses.
type ownAddresses struct {
	mu      sync.Mutex // guards the fields below
	all     []net.Addr
	expires time.Time
}

// has takes any address for the machine's own if it cannot tell.
func (o *ownAddresses) has(addr netip.Addr) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Now().After(o.expires) {
		all, err := net.InterfaceAddrs()
		if err != nil {
			return true
		}
		o.all = all
		o.expires = time.Now().Add(ownAddressesTTL)
	}
	return slices.ContainsFunc(o.all, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(addr.AsSlice())
	})
}

// dialFirst returns the first connection that succeeds. It tries each address once the one before has failed, or after fallbackDelay.
func dialFirst(ctx context.Context, allowed []guard.Destination) (*Upstream, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	made := make(chan *Upstream)
	failures := make(chan error, len(allowed))
	err := errors.New("it has no address")
	next := 0
	failed := 0
	for failed < len(allowed) {
		if next < len(allowed) {
			go attempt(ctx, allowed[next], made, failures)
			next++
		}
		select {
		case u := <-made:
			return u, nil
		case err = <-failures:
			failed++
		case <-time.After(fallbackDelay):
		}
	}
	return nil, err
}

// attempt dials one address, and sends the result to made or failures. It closes a connection that dialFirst no longer wants.
func attempt(ctx context.Context, to guard.Destination, made chan<- *Upstream, failures chan<- error) {
	conn, err := new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPort{}, netip.AddrPortFrom(to.Addr, to.Port))
	if err != nil {
		failures <- err
		return
	}
	select {
	case made <- &Upstream{Conn: conn, to: to}:
	case <-ctx.Done():
		_ = conn.Close()
		failures <- ctx.Err()
	}
}
