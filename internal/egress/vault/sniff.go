package vault

// This file finds out what a connection is for, from its first bytes, and loses none of them.

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"regexp"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/egress/duplex"
)

const (
	maxFirstRead = 16 << 10
	// tlsHandshake is the first byte of a TLS connection.
	tlsHandshake = 0x16
)

var requestLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Z]{3,10} /\S*( HTTP/1\.[01]\r?\n|$)`) })

// peeked is a connection whose first read is made in the background.
type peeked struct {
	duplex.Conn
	// ready is closed once first and err are set.
	ready chan struct{}
	first []byte
	err   error
}

func peek(conn duplex.Conn) *peeked {
	p := &peeked{Conn: conn, ready: make(chan struct{})}
	go func() {
		defer close(p.ready)
		buffer := make([]byte, maxFirstRead)
		var n int
		n, p.err = conn.Read(buffer)
		p.first = buffer[:n]
	}()
	return p
}

func (p *peeked) Read(data []byte) (int, error) {
	<-p.ready
	if len(p.first) > 0 {
		n := copy(data, p.first)
		p.first = p.first[n:]
		return n, nil
	}
	if p.err != nil {
		return 0, p.err
	}
	return p.Conn.Read(data)
}

// readHello reads a TLS client's first message, or gives nil. It also gives the connection as it was before.
func readHello(conn duplex.Conn) (hello *tls.ClientHelloInfo, unread duplex.Conn) {
	var read bytes.Buffer
	config := &tls.Config{GetConfigForClient: func(info *tls.ClientHelloInfo) (*tls.Config, error) {
		hello = info
		return nil, errors.ErrUnsupported
	}}
	_ = tls.Server(mute{duplex.WithReader(conn, io.TeeReader(conn, &read))}, config).Handshake() // it is meant to fail
	return hello, duplex.WithReader(conn, io.MultiReader(&read, conn))
}

// mute is a connection that sends nothing.
type mute struct{ net.Conn }

func (mute) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }
