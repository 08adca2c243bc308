package audit

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"time"
)

const (
	// sealDelay leaves a late timer some room, so that a record is signed within a second.
	sealDelay = 900 * time.Millisecond
	prevField = `,"prev":"`
	prevSize  = len(prevField) + 2*sha256.Size + len(`"`)
	sigField  = `,"sig":"`
)

// digest is a line's hash. The zero value stands before a session's first line.
type digest = [sha256.Size]byte

// seal is what a signed line says.
type seal struct {
	Seal    int    `json:"seal"`    // from 1, within the session
	Records uint64 `json:"records"` // how many came before it
	Closed  bool   `json:"closed"`
	turn
	Key string `json:"key"`
}

// seals is the writer's account of them.
type seals struct {
	key     ed25519.PrivateKey
	written int
	signed  uint64      // the last record that one covers
	timer   *time.Timer // runs only while a record is unsigned
}

// SignWith must come before the first record. Without it there are no seals, and the log cannot be verified.
func (l *Log) SignWith(key ed25519.PrivateKey) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seals.key = key
}

func appendPrev(b []byte, prev *digest) []byte {
	return append(hex.AppendEncode(append(b, prevField...), prev[:]), '"')
}

// keyID tells keys apart in messages. Nothing is trusted for its id.
func keyID(key ed25519.PublicKey) string {
	sum := sha256.Sum256(key)
	return hex.EncodeToString(sum[:8])
}

// sealSoon follows each record, and starts the timer for the first that is unsigned.
func (l *Log) sealSoon() {
	switch {
	case l.seals.key == nil || l.seq != l.seals.signed+1:
	case l.seals.timer == nil:
		l.seals.timer = time.AfterFunc(sealDelay, l.sealDue)
	default:
		l.seals.timer.Reset(sealDelay)
	}
}

// sealDue keeps trying while the disk is full.
func (l *Log) sealDue() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil && l.seals.signed < l.seq && l.seal(false) != nil {
		l.seals.timer.Reset(sealDelay)
	}
}

// sealNewPart makes a seal the session's first line in each file, so that lines cut from the oldest one's start are missed.
func (l *Log) sealNewPart() error {
	if turn, err := l.makeRoom(); err != nil || turn == nil {
		return err
	}
	return l.writeSeal(false)
}

func (l *Log) makeRoom() (*turn, error) {
	parts, rotates := l.file.(*rotating)
	if !rotates {
		return nil, nil
	}
	err := parts.makeRoom()
	return parts.turn, err
}

func (l *Log) seal(closed bool) error {
	_, err := l.makeRoom()
	if err == nil {
		err = l.writeSeal(closed)
	}
	if err != nil {
		return l.unwritable(err)
	}
	return nil
}

func (l *Log) writeSeal(closed bool) error {
	if l.seals.key == nil {
		return nil
	}
	s := seal{Seal: l.seals.written + 1, Records: l.seq, Closed: closed, Key: keyID(l.seals.key.Public().(ed25519.PublicKey))}
	parts, rotates := l.file.(*rotating)
	if rotates && parts.turn != nil {
		s.turn = *parts.turn
	}
	if err := l.extend(append(sign(l.sealFields(&s), l.seals.key), '\n')); err != nil {
		return err
	}
	if l.seals.written, l.seals.signed = s.Seal, s.Records; rotates {
		parts.turn = nil
	}
	return nil
}

// sealFields gives a count of 0, so that adding up counts still totals the decisions,
// and the labels, so that a collector that sorts lines by label keeps a chain together.
func (l *Log) sealFields(s *seal) []byte {
	b := appendNumber([]byte(recordStart), `,"seal":`, s.Seal)
	b = appendTime(b, `,"time":`, time.Now())
	b = appendText(b, `,"session":`, l.session)
	b = strconv.AppendUint(append(b, `,"records":`...), s.Records, 10)
	if s.Closed {
		b = append(b, `,"closed":true`...)
	}
	b = appendNumber(b, `,"left":`, s.Left)
	b = appendNumber(b, `,"deleted":`, s.Deleted)
	if l.options.Labels != "" {
		b = append(append(b, `,"labels":`...), l.options.Labels...)
	}
	b = appendText(append(b, `,"count":0`...), `,"key":`, s.Key)
	return appendPrev(b, &l.head)
}

func sign(fields []byte, key ed25519.PrivateKey) []byte {
	return appendSignature(fields, ed25519.Sign(key, fields))
}

func appendSignature(b, signature []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(b, sigField...), signature), `"}`...)
}

// signedBy accepts one spelling of a signature, since no later hash covers the closing seal.
func signedBy(line []byte, key ed25519.PublicKey) bool {
	at := bytes.LastIndex(line, []byte(sigField))
	if at < 0 {
		return false
	}
	signature, err := base64.StdEncoding.AppendDecode(nil, bytes.TrimSuffix(line[at+len(sigField):], []byte(`"}`)))
	return err == nil && bytes.Equal(line[at:], appendSignature(nil, signature)) && ed25519.Verify(key, line[:at], signature)
}
