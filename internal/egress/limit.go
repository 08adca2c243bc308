package egress

import (
	"net"
	"sync"
)

// limited accepts a client only while it has a place for one.
type limited struct {
	net.Listener
	places chan struct{}
	ended  <-chan struct{}
}

func (l *limited) Accept() (net.Conn, error) {
	select {
	case l.places <- struct{}{}:
	case <-l.ended:
		return nil, net.ErrClosed
	}
	conn, err := l.Listener.Accept()
	if err != nil {
		<-l.places
		return nil, err
	}
	return &placed{halfCloser: conn.(halfCloser), leave: sync.OnceFunc(func() { <-l.places })}, nil
}

// halfCloser leaves out a TCP connection's ReadFrom, by which io.Copy would get round a wrapper's Write.
type halfCloser interface {
	net.Conn
	CloseWrite() error
}

type placed struct {
	halfCloser
	leave func()
}

func (c *placed) Close() error {
	defer c.leave()
	return c.halfCloser.Close()
}
