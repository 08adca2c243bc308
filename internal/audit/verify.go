package audit

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Source is a log that can say which file it is reading.
type Source interface {
	io.Reader
	Name() string
}

// Report is what [Verify] found.
type Report struct {
	// Chains has one for each session, in the order in which they first appear.
	Chains []*Chain
	// Torn are incomplete lines, as a failed write leaves them. They are never read as records.
	Torn Lines
	// Foreign are lines that no session wrote.
	Foreign Lines
	// Deleted is the highest part that a seal says --log-keep has deleted.
	Deleted int
}

// Lines counts some lines, and says where the first is.
type Lines struct {
	Count int
	First Place
}

func (l *Lines) add(at Place) {
	l.Count++
	if l.Count == 1 {
		l.First = at
	}
}

// Place is a line of a file.
type Place struct {
	File string
	Line int
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", quote.Name(p.File), p.Line) }

// Verify checks the chain of one session in log, or of each if session is "".
// An error means that the log could not be read.
func Verify(log Source, key ed25519.PublicKey, session string) (*Report, error) {
	v := verifier{key: key, only: session, chains: map[string]*Chain{}}
	var at Place
	err := readLines(log, func(line []byte, tooLong bool) error {
		at.Line++
		if at.File != log.Name() {
			at = Place{log.Name(), 1}
		}
		v.addLine(line, tooLong, at)
		return nil
	})
	for _, c := range v.Chains {
		c.Rotated = c.Headless && 0 < c.left && c.left <= v.Deleted
	}
	return &v.Report, err
}

type verifier struct {
	Report
	key    ed25519.PublicKey
	only   string
	chains map[string]*Chain
}

// addLine classifies one line of the log, and adds it to its session's chain.
func (v *verifier) addLine(line []byte, tooLong bool, at Place) {
	e, raw := salvage(line)
	if rest := line[:len(line)-len(raw)]; tooLong || !torn(rest) {
		v.Foreign.add(at)
	} else if len(rest) > 0 {
		v.Torn.add(at)
	}
	if e == nil {
		return
	}
	signed := e.Seal > 0 && signedBy(raw, v.key)
	if signed {
		v.Deleted = max(v.Deleted, e.Deleted)
	}
	if v.only == "" || e.Session == v.only {
		v.chain(e.Session).add(&chainLine{e, raw, at, signed}, v.key)
	} else if ambiguous(raw) {
		v.Foreign.add(at)
	}
}

func (v *verifier) chain(session string) *Chain {
	if v.chains[session] == nil {
		v.chains[session] = &Chain{Session: session}
		v.Chains = append(v.Chains, v.chains[session])
	}
	return v.chains[session]
}

// torn reports whether text consists only of the beginnings of log lines, none of them a complete JSON value.
func torn(text []byte) bool {
	for len(text) > 0 {
		start := max(bytes.LastIndex(text, []byte(recordStart)), 0)
		piece := bytes.TrimSpace(text[start:])
		if !bytes.HasPrefix(piece, []byte(recordStart)) && !strings.HasPrefix(recordStart, string(piece)) {
			return false
		}
		if err := json.NewDecoder(bytes.NewReader(piece)).Decode(new(json.RawMessage)); !errors.Is(err, io.ErrUnexpectedEOF) {
			return false
		}
		text = text[:start]
	}
	return true
}

// ambiguous reports whether a line has a key such as "Session". Go ignores the case of keys and jq does not, so the two
// could assign such a line to different sessions.
func ambiguous(raw []byte) bool {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(raw, &fields) // it has been parsed once
	for name := range fields {
		if name != "session" && strings.EqualFold(name, "session") {
			return true
		}
	}
	return false
}
