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

// headStart is how long one address is tried alone. A network that drops IPv6 gives no error.
const headStart = 250 * time.Millisecond

// reach connects to the request's host, if that is allowed. The caller closes the connection.
func (p *Proxy) reach(r *http.Request, usualPort string) (*upstream, *failure) {
	to, err := guard.ParseDestination(r.URL.Hostname(), cmp.Or(r.URL.Port(), usualPort))
	if err != nil {
		return nil, failed(http.StatusBadRequest, "bad host %.100q: %v", r.URL.Host, err)
	}
	passage := p.begin(r.Context().Value(clientKey{}).(net.Addr))
	open, refused := passage.Open(to, func() (all []guard.Destination) {
		all, err = resolve(p.life, to)
		return all
	})
	if refused != nil {
		return nil, refusal(refused)
	} else if err != nil {
		return nil, failed(http.StatusBadGateway, "the policy does not refuse %s, but its address cannot be found: %v", to, err)
	}
	u, err := dial(p.life, open)
	if err != nil {
		return nil, failed(http.StatusBadGateway, "the policy does not refuse %s, but it cannot be reached: %v", to, err)
	}
	u.passage = passage
	return u, nil
}

// resolve is the only lookup. What is dialled is an address that was judged, whatever the name has come to mean.
func resolve(ctx context.Context, to guard.Destination) (all []guard.Destination, err error) {
	ctx, cancel := context.WithTimeout(ctx, reachTime)
	defer cancel()
	addresses := []netip.Addr{to.Addr}
	if to.Name != "" {
		if addresses, err = net.DefaultResolver.LookupNetIP(ctx, "ip", to.Name); err != nil {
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

// dial gives the first connection that is made. Each address is tried once the one before has failed, or had its head start.
func dial(ctx context.Context, open []guard.Destination) (*upstream, error) {
	ctx, cancel := context.WithTimeout(ctx, reachTime)
	defer cancel()
	made, failures := make(chan *upstream), make(chan error, len(open))
	err := errors.New("it has no address")
	for next, failed := 0, 0; failed < len(open); {
		if next < len(open) {
			go attempt(ctx, open[next], made, failures)
			next++
		}
		select {
		case u := <-made:
			return u, nil
		case err = <-failures:
			failed++
		case <-time.After(headStart):
		}
	}
	return nil, err
}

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
