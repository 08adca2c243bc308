package egress

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/egress/duplex"
)

// tunnel answers CONNECT.
func (g *Gateway) tunnel(w http.ResponseWriter, r *http.Request) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close() //nolint:errcheck // Relay may have closed it
	host, f := g.connectFor(r)
	if f != nil {
		f.writeConnect(conn)
		return
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n") // Relay finds a client that has gone
	// A client may send its first bytes without waiting for the answer.
	sent := io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), conn)
	g.Relay(duplex.WithReader(conn.(Conn), sent), host)
}

// writeConnect sends f as the response to CONNECT. The message goes in the status line too,
// because clients discard the body, but Python's and Go's show the status line.
func (f *failure) writeConnect(client io.Writer) {
	_, _ = fmt.Fprintf(client, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
		f.status, strings.ReplaceAll(f.line, "—", "-"), len(f.line)+1, f.line)
}
