package egress

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

// tunnel answers CONNECT.
func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	client := conn.(halfCloser)
	ctx, closeBoth := context.WithCancel(p.ctx)
	defer closeBoth()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	host, f := p.connect(r, "")
	if f != nil {
		f.writeConnect(client)
		return
	}
	context.AfterFunc(ctx, func() { _ = host.Close() })
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	var outward sync.WaitGroup
	outward.Go(func() {
		// A client may send its first bytes without waiting for the answer.
		sent := io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), client)
		// If the host broke off the upload, keep the tunnel open: its response may say why.
		if _, err := io.Copy(host, sent); err == nil {
			_ = host.CloseWrite()
		} else if !host.writeFailed.Load() {
			closeBoth()
		}
	})
	_, err = io.Copy(client, host)
	if err == nil {
		err = client.CloseWrite()
	}
	if err != nil {
		closeBoth()
	}
	// The host has finished, so only this deadline ends a client that stays connected and idle.
	_ = client.SetReadDeadline(time.Now().Add(idleTimeout))
	outward.Wait()
}

// writeConnect sends f as the response to CONNECT. The message goes in the status line too,
// because clients discard the body, but Python's and Go's show the status line.
func (f *failure) writeConnect(client io.Writer) {
	_, _ = fmt.Fprintf(client, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
		f.status, strings.ReplaceAll(f.line, "—", "-"), len(f.line)+1, f.line)
}
