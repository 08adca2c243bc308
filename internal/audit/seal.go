package audit

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/clock"
)

const (
	// sealDelay is less than a second, so that a record is signed within a second even if the timer is late.
	sealDelay = 900 * time.Millisecond
	prevField = `,"prev":"`
	prevSize  = len(prevField) + 2*sha256.Size + len(`"`)
	sigField  = `,"sig":"`
)

// digest is a line's hash. The zero value stands before a session's first line.
type digest = [sha256.Size]byte

// seal holds the fields of a signed line.
type seal struct {
	Seal    int    `json:"seal"`    // from 1, within the session
	Records uint64 `json:"records"` // how many records came before the seal
	Closed  bool   `json:"closed"`
	rotationNote
	Key string `json:"key"`
}

// sealKind says whether a seal ends the session's chain.
type sealKind int

const (
	interimSeal sealKind = iota
	closingSeal
)

// seals is the writer's signing state. Log.mu guards it.
type seals struct {
	key     ed25519.PrivateKey
	written int
	signed  uint64      // the last record that a seal covers
	timer   clock.Timer // runs only while a record is unsigned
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

// scheduleSeal is called after each record, and starts the timer if that record is the first unsigned one. The caller
// holds l.mu.
func (l *Log) scheduleSeal() {
	if l.seals.key != nil && l.seq == l.seals.signed+1 {
		l.restartSealTimer()
	}
}

// restartSealTimer has sealDue called after sealDelay, in place of any call that is still to come. The caller holds l.mu.
func (l *Log) restartSealTimer() {
	if l.seals.timer != nil {
		l.seals.timer.Stop()
	}
	l.seals.timer = l.options.Clock.AfterFunc(sealDelay, l.sealDue)
}

// sealDue is the timer's callback, and seals the unsigned records. It retries while the disk is full.
func (l *Log) sealDue() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil || l.seals.signed >= l.seq {
		return
	}
	if err := l.seal(interimSeal); err != nil {
		l.restartSealTimer()
	}
}

// sealNewPart rotates the file if it is full, and makes a seal the session's first line in the new file. A verifier can
// then detect lines cut from the start of the oldest file. The caller holds l.mu.
func (l *Log) sealNewPart() error {
	if note, err := l.rotateIfFull(); err != nil || note == nil {
		return err
	}
	return l.writeSeal(interimSeal)
}

// rotateIfFull rotates a full file, and returns the note of any rotation that no seal has recorded yet.
func (l *Log) rotateIfFull() (*rotationNote, error) {
	parts, rotates := l.file.(*rotating)
	if !rotates {
		return nil, nil
	}
	err := parts.rotateIfFull()
	return parts.rotationNote, err
}

// seal writes a seal, after rotating the file if it is full. The caller holds l.mu.
func (l *Log) seal(kind sealKind) error {
	_, err := l.rotateIfFull()
	if err == nil {
		err = l.writeSeal(kind)
	}
	if err != nil {
		return l.unwritable(err)
	}
	return nil
}

func (l *Log) writeSeal(kind sealKind) error {
	if l.seals.key == nil {
		return nil
	}
	s := seal{
		Seal:    l.seals.written + 1,
		Records: l.seq,
		Closed:  kind == closingSeal,
		Key:     keyID(l.seals.key.Public().(ed25519.PublicKey)),
	}
	parts, rotates := l.file.(*rotating)
	if rotates && parts.rotationNote != nil {
		s.rotationNote = *parts.rotationNote
	}
	if err := l.extendChain(append(sign(l.sealFields(&s), l.seals.key), '\n')); err != nil {
		return err
	}
	l.seals.written = s.Seal
	l.seals.signed = s.Records
	if rotates {
		parts.rotationNote = nil
	}
	return nil
}

// sealFields encodes the part of a seal that is signed. It includes a count of 0, so that summing the log's counts still
// totals the decisions. It includes the labels, so that a collector that sorts lines by label keeps a chain together.
func (l *Log) sealFields(s *seal) []byte {
	b := appendNumber([]byte(recordStart), `,"seal":`, s.Seal)
	b = appendTime(b, `,"time":`, l.options.Clock.Now())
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

// signedBy reports whether key signed line. It accepts only the canonical encoding of the signature, because no later
// hash would reveal a change to the closing seal.
func signedBy(line []byte, key ed25519.PublicKey) bool {
	at := bytes.LastIndex(line, []byte(sigField))
	if at < 0 {
		return false
	}
	signature, err := base64.StdEncoding.AppendDecode(nil, bytes.TrimSuffix(line[at+len(sigField):], []byte(`"}`)))
	return err == nil && bytes.Equal(line[at:], appendSignature(nil, signature)) && ed25519.Verify(key, line[:at], signature)
}
