// Package duplex joins connections whose two directions end separately.
package duplex

import (
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// bufferSize is that of the largest packet in the sandbox's network.
const bufferSize = 64 << 10

// Conn is a TCP connection without its ReadFrom method, through which io.Copy would bypass a wrapper's Write.
type Conn interface {
	net.Conn
	CloseWrite() error
	// SetLinger with 0 makes Close reset the connection.
	SetLinger(seconds int) error
}

// WithReader gives conn, with its reads served by r.
func WithReader(conn Conn, r io.Reader) Conn { return &reread{Conn: conn, reader: r} }

type reread struct {
	Conn
	reader io.Reader
}

func (c *reread) Read(data []byte) (int, error) { return c.reader.Read(data) }

var errWrite = errors.New("the write failed")

// Join copies each connection to the other until both have finished, and closes them.
// Once the server has finished, the client has at most linger to do so too.
func Join(client, server Conn, linger time.Duration) {
	closeBoth := func() {
		_ = client.Close()
		_ = server.Close()
	}
	defer closeBoth()
	// A plain close would pass a broken stream off as a whole one.
	resetBoth := func() {
		_ = client.SetLinger(0)
		_ = server.SetLinger(0)
		closeBoth()
	}
	var outward sync.WaitGroup
	outward.Go(func() {
		// If the server broke off the upload, its response may say why.
		if err := pass(server, client); err != nil && !errors.Is(err, errWrite) {
			resetBoth()
		}
	})
	if pass(client, server) != nil {
		resetBoth()
	}
	_ = client.SetReadDeadline(time.Now().Add(linger))
	outward.Wait()
}

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// pass copies one direction, and its end.
func pass(to, from Conn) error {
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	for {
		n, err := from.Read(buffer[:])
		if n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				return errWrite
			}
		}
		if errors.Is(err, io.EOF) {
			_ = to.CloseWrite() // the other direction finds a peer that has gone
			return nil
		}
		if err != nil {
			return err
		}
	}
}
