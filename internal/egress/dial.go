package egress

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/guard"
)

// fallbackDelay is how long one address is tried before the next is tried as well. A network that drops IPv6 packets gives no error.
const fallbackDelay = 250 * time.Millisecond

// connect connects to the request's host, if the policy allows that. The caller closes the connection.
func (p *Proxy) connect(r *http.Request, defaultPort string) (*upstream, *failure) {
	to, err := guard.ParseDestination(r.URL.Hostname(), cmp.Or(r.URL.Port(), defaultPort))
	if err != nil {
		return nil, newFailure(http.StatusBadRequest, "bad host %.100q: %v", r.URL.Host, err)
	}
	authorizer := p.begin(r.Context().Value(clientKey{}).(net.Addr))
	var resolveErr error
	allowed, refused := authorizer.Open(to, func() (all []guard.Destination) {
		all, resolveErr = resolve(p.ctx, to)
		return all
	})
	if refused != nil {
		return nil, refusal(refused)
	}
	if resolveErr != nil {
		return nil, newFailure(http.StatusBadGateway, "the policy does not refuse %s, but its address cannot be found: %v", to, resolveErr)
	}
	u, err := dial(p.ctx, allowed)
	if err != nil {
		return nil, newFailure(http.StatusBadGateway, "the policy does not refuse %s, but it cannot be reached: %v", to, err)
	}
	u.authorizer = authorizer
	return u, nil
}

// resolve returns one destination for each address of to. It is the proxy's only DNS lookup, so the address
// that is dialled is one that was authorized, even if the name's records change.
func resolve(ctx context.Context, to guard.Destination) (all []guard.Destination, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	addresses := []netip.Addr{to.Addr}
	if to.Name != "" {
		addresses, err = net.DefaultResolver.LookupNetIP(ctx, "ip", to.Name)
		if err != nil {
			return nil, err
		}
	}
	own, err := net.InterfaceAddrs()
	if err != nil {
		return nil, err
	}
	for _, address := range addresses {
		to.Addr = address.Unmap()
		to.Own = slices.ContainsFunc(own, func(a net.Addr) bool {
			network, ok := a.(*net.IPNet)
			return ok && network.IP.Equal(address.AsSlice())
		})
		all = append(all, to)
	}
	return all, nil
}

// dial returns the first connection that succeeds. It tries each address once the one before has failed, or after fallbackDelay.
func dial(ctx context.Context, allowed []guard.Destination) (*upstream, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	made := make(chan *upstream)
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

// attempt dials one address, and sends the result to made or failures. It closes a connection that dial no longer wants.
func attempt(ctx context.Context, to guard.Destination, made chan<- *upstream, failures chan<- error) {
	conn, err := new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPort{}, netip.AddrPortFrom(to.Addr, to.Port))
	if err != nil {
		failures <- err
		return
	}
	select {
	case made <- &upstream{halfCloser: conn, to: to}:
	case <-ctx.Done():
		_ = conn.Close()
		failures <- ctx.Err()
	}
}
