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
	var outward sync.WaitGroup
	outward.Go(func() {
		// A client may send its first bytes without waiting for the answer.
		sent := io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), client)
		// A host that breaks off an upload may have said why, which is still to be passed on.
		if _, err := io.Copy(host, sent); err == nil {
			_ = host.CloseWrite()
		} else if !host.deaf.Load() {
			cut()
		}
	})
	if _, err := io.Copy(client, host); err != nil || client.CloseWrite() != nil {
		cut()
	}
	_ = client.SetReadDeadline(time.Now().Add(idleTime)) // with the host finished, nothing else bounds a client that lingers
	outward.Wait()
}

// answerConnect puts the line in the status too: clients drop the body, but Python's and Go's show that.
func (f *failure) answerConnect(client io.Writer) {
	_, _ = fmt.Fprintf(client, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
		f.status, strings.ReplaceAll(f.line, "—", "-"), len(f.line)+1, f.line)
}
