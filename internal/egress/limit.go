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
	return &limitedConn{Conn: conn.(Conn), release: sync.OnceFunc(func() { <-l.slots })}, nil
}

// limitedConn releases its slot in a limitListener when it is closed.
type limitedConn struct {
	Conn
	release func()
}

func (c *limitedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}
