package vault

import (
	"cmp"
	"compress/gzip"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"strconv"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/guard"
)

// PlainTransport gives a transport for requests without TLS, which next sends to peer.
func (v *Vault) PlainTransport(peer Peer, next http.RoundTripper) http.RoundTripper {
	return swapper{next: next, secretsFor: func(r *http.Request) []secret {
		const httpPort = 80
		to, err := hostOf(r, httpPort)
		if err != nil {
			return nil
		}
		return v.plainlyBoundTo(peer, to)
	}}
}

// hostOf reads a request's Host header.
func hostOf(r *http.Request, defaultPort uint16) (guard.Destination, error) {
	named := url.URL{Host: r.Host}
	if named.Hostname() == "0.0.0.0" {
		named.Host = "127.0.0.1:" + named.Port()
	}
	return guard.ParseDestination(named.Hostname(), cmp.Or(named.Port(), strconv.Itoa(int(defaultPort))))
}

// swapper puts secrets into requests, and takes them out of replies.
type swapper struct {
	next       http.RoundTripper
	secretsFor func(*http.Request) []secret
}

func (s swapper) RoundTrip(r *http.Request) (*http.Response, error) {
	secrets := s.secretsFor(r)
	if secrets == nil {
		return s.next.RoundTrip(r)
	}
	r = r.Clone(r.Context())
	// Only a reply that can be read can be masked.
	acceptsGzip := strings.Contains(r.Header.Get("Accept-Encoding"), "gzip")
	r.Header.Set("Accept-Encoding", "identity")
	if acceptsGzip && r.Header.Get("Range") == "" {
		r.Header.Set("Accept-Encoding", "gzip")
	}
	r.Header.Del("Sec-WebSocket-Extensions")
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		r.Header.Del("Upgrade")
	}
	m := swap(r.Header, secrets)
	// ReverseProxy passes on an interim reply, such as 103, from a hook of its own, which runs after this one.
	trace := &httptrace.ClientTrace{Got1xxResponse: func(_ int, header textproto.MIMEHeader) error {
		m.header(http.Header(header))
		return nil
	}}
	r = r.WithContext(httptrace.WithClientTrace(r.Context(), trace))
	// net/http's errors quote what the host has sent.
	response, err := s.next.RoundTrip(r)
	if err != nil {
		return nil, errors.New(m.text(withAdvice(err)))
	}
	if err := m.response(response); err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	return response, nil
}

func withAdvice(err error) string {
	if _, isUnknown := errors.AsType[x509.UnknownAuthorityError](err); isUnknown {
		return err.Error() + "; if that authority is the user's own, they can name its file in SSL_CERT_FILE when they start 'sandboxfs run'"
	}
	return err.Error()
}

// swap replaces the stand-ins in a header, and gives the masks for the reply.
func swap(header http.Header, secrets []secret) (m masks) {
	var pairs []string
	for _, s := range secrets {
		pairs = append(pairs, s.standIn, s.value)
		m.add(s.value, s.standIn)
		m.add(url.QueryEscape(s.value), s.standIn)
	}
	replacer := strings.NewReplacer(pairs...)
	for _, values := range header {
		for i, value := range values {
			values[i] = replacer.Replace(value)
			scheme, sent, _ := strings.Cut(value, " ")
			login, err := base64.StdEncoding.DecodeString(sent)
			if values[i] != value || !strings.EqualFold(scheme, "basic") || err != nil {
				continue
			}
			if swapped := replacer.Replace(string(login)); swapped != string(login) {
				encoded := base64.StdEncoding.EncodeToString([]byte(swapped))
				values[i] = scheme + " " + encoded
				m.add(encoded, sent)
			}
		}
	}
	return m
}

func (m masks) header(header http.Header) {
	for name, values := range header {
		for i, value := range values {
			values[i] = m.text(value)
		}
		if m.isIn(name) {
			delete(header, name)
		}
	}
}

// response masks a reply as it is read.
func (m masks) response(response *http.Response) error {
	m.header(response.Header)
	body := response.Body
	var content io.Reader = body
	hasBody := body != http.NoBody && response.ContentLength != 0
	switch encoding := strings.ToLower(strings.Join(response.Header.Values("Content-Encoding"), ",")); {
	case encoding == "" || encoding == "identity" || !hasBody || response.Request.Method == http.MethodHead:
	case encoding == "gzip":
		content = &gunzipped{compressed: body}
		response.Header.Del("Content-Encoding")
		response.Header.Del("Content-Length")
		response.ContentLength = -1
	default:
		return errors.New("its reply is in an encoding that was not asked for, and cannot be searched for the secret")
	}
	masked := &maskedReader{from: content, masks: m, ended: func() { m.header(response.Trailer) }}
	if socket, isUpgraded := body.(io.WriteCloser); isUpgraded {
		response.Body = struct {
			io.Reader
			io.WriteCloser
		}{masked, socket}
		return nil
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{masked, body}
	return nil
}

// gunzipped starts to decompress at its first read, so that a streamed reply's header does not wait for its body.
type gunzipped struct {
	compressed io.Reader
	reader     *gzip.Reader
}

func (g *gunzipped) Read(data []byte) (n int, err error) {
	if g.reader == nil {
		g.reader, err = gzip.NewReader(g.compressed)
	}
	if err != nil {
		return 0, err
	}
	return g.reader.Read(data)
}
