package egress

import (
	"net"
	"sync"
)

// limitListener limits the number of open connections. At the limit, Accept blocks.
type limitListener struct {
	net.Listener
	slots chan struct{}   // a semaphore, with one token for each open connection
	ended <-chan struct{} // closed to unblock Accept
}

func (l *limitListener) Accept() (net.Conn, error) {
	select {
	case l.slots <- struct{}{}:
	case <-l.ended:
		return nil, net.ErrClosed
	}
	conn, err := l.Listener.Accept()
	if err != nil {
		<-l.slots
		return nil, err
	}
	return &limitedConn{halfCloser: conn.(halfCloser), release: sync.OnceFunc(func() { <-l.slots })}, nil
}

// halfCloser is a TCP connection without its ReadFrom method, through which io.Copy would bypass a wrapper's Write.
type halfCloser interface {
	net.Conn
	CloseWrite() error
}

// limitedConn releases its slot in a limitListener when it is closed.
type limitedConn struct {
	halfCloser
	release func()
}

func (c *limitedConn) Close() error {
	defer c.release()
	return c.halfCloser.Close()
}
