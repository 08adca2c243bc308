package proxy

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
	ctx, cut := context.WithCancel(p.life)
	defer cut()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	host, f := p.reach(r, "")
	if f != nil {
		f.answerConnect(client)
		return
	}
	context.AfterFunc(ctx, func() { _ = host.Close() })
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	relay := func(to halfCloser, from io.Reader) {
		if _, err := io.Copy(to, from); err != nil || to.CloseWrite() != nil {
			cut()
		}
	}
	var outward sync.WaitGroup
	// A client may send its first bytes without waiting for the answer.
	outward.Go(func() {
		relay(host, io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), client))
	})
	relay(client, host)
	_ = client.SetReadDeadline(time.Now().Add(idleTime)) // with the host finished, nothing else bounds a client that lingers
	outward.Wait()
}

// answerConnect puts the line in the status too: clients drop the body, but Python's and Go's show that.
func (f *failure) answerConnect(client io.Writer) {
	_, _ = fmt.Fprintf(client, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
		f.status, strings.ReplaceAll(f.line, "—", "-"), len(f.line)+1, f.line)
}
