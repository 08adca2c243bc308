package audit

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/clock"
)

// maxLine bounds a record with its newline, for the writer and the reader alike.
const maxLine = 1 << 20

// StandardOutput stands for a log's path where its records are not put in a file.
const StandardOutput = "-"

// Options configure a Log.
type Options struct {
	Labels   Labels
	Rotation Rotation
	// Observe, if not nil, is called with each decision, even one that is only counted as a repeat or cannot be written.
	Observe func(*Record)
	// WithRoom, if not nil, wraps each write. If write fails because the disk is full, WithRoom may free space and call it
	// again.
	WithRoom func(write func() error) error
	// Clock gives the records their times, and runs the rate limit and the timers for repeats and seals. If it is nil,
	// the machine's clock does.
	Clock clock.Clock
}

// sink is a destination for whole lines.
type sink interface {
	appendLine(line []byte) error
	Name() string
	Close() error
}

// Log is one session's writer. It is safe for concurrent use.
type Log struct {
	options Options
	session string
	closed  chan struct{}

	mu          sync.Mutex // guards all below, and keeps the file in the order of seq
	file        sink       // nil once closed
	policy      string
	seq         uint64
	line        []byte // the last record encoded
	head        digest // of the last line that reached the file
	seals       seals
	dedup       dedupState
	bursts      bursts
	rateLimiter rateLimiter
	feeds       []*Feed
}

// Open opens the log at path for appending, and creates it with mode 0600 if need be.
// Several sessions may share one file.
func Open(path, session, policyHash string, options Options) (*Log, error) {
	file, err := openSink(path, options.Rotation)
	if err != nil {
		return nil, fmt.Errorf("cannot open the log: %w; name a file that you can write with --log", err)
	}
	options.Clock = clock.OrSystem(options.Clock)
	return &Log{options: options, session: session, policy: policyHash, closed: make(chan struct{}), file: file, bursts: bursts{}}, nil
}

func openSink(path string, rotation Rotation) (sink, error) {
	if path == StandardOutput {
		return stream{os.Stdout}, nil
	}
	file, err := openLineFile(path)
	if err != nil || rotation.MaxSize == 0 {
		return file, err
	}
	return newRotating(file, rotation)
}

// stream is the sink for standard output. It blocks on a slow reader, because a change must not go ahead before its
// record is written.
type stream struct{ *os.File }

func (s stream) appendLine(line []byte) error {
	_, err := s.Write(line)
	return err
}

// SetPolicy gives the hash for the records that follow.
func (l *Log) SetPolicy(hash string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.policy = hash
}

// Append records a decision, filling in r's V, Seq, Time, Session and Policy. An error means that it is not recorded. A
// repeated refusal that is only counted gets the Seq of the record that it repeats.
//
// Append never sleeps, so the caller may hold locks. After a refusal, release them and call [Log.Pace].
func (l *Log) Append(r *Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, err := l.begin(r)
	if err != nil {
		return err
	}
	if r.Refused() {
		return l.appendOrCount(r, now)
	}
	return l.write(r)
}

// begin fills in the fields that every record has, and tells those who follow the log. The caller holds l.mu.
func (l *Log) begin(r *Record) (now time.Time, err error) {
	if l.file == nil {
		return now, fmt.Errorf("cannot write to the log: %w", os.ErrClosed)
	}
	now = l.options.Clock.Now()
	r.V = version
	r.Time = now.UTC().Truncate(time.Millisecond)
	r.Session = l.session
	r.Policy = l.policy
	r.Labels = l.options.Labels
	if l.options.Observe != nil && r.Event == "" {
		l.options.Observe(r)
	}
	for _, feed := range l.feeds {
		feed.add(r)
	}
	return now, nil
}

// write appends r to the file. It uses up a sequence number only if the record reached the file, so a gap in seq means a
// lost line. The caller holds l.mu.
func (l *Log) write(r *Record) error {
	if err := l.sealNewPart(); err != nil {
		return l.unwritable(err)
	}
	r.Seq = l.seq + 1
	line := append(appendPrev(r.appendFields(l.line[:0]), &l.head), "}\n"...)
	if len(line) > maxLine {
		return fmt.Errorf("cannot log a record of %d bytes, as the limit is %d; use a shorter path", len(line), maxLine)
	}
	l.line = line
	if err := l.extendChain(line); err != nil {
		return l.unwritable(err)
	}
	l.seq++
	l.scheduleSeal()
	return nil
}

// extendChain writes a line and makes it the head of the chain. A line that fails to be written stays out of the chain,
// so a full disk does not break it. The caller holds l.mu.
func (l *Log) extendChain(line []byte) error {
	var err error
	if l.options.WithRoom == nil {
		err = l.file.appendLine(line)
	} else {
		err = l.options.WithRoom(func() error { return l.file.appendLine(line) })
	}
	if err == nil {
		l.head = sha256.Sum256(line[:len(line)-len("\n")])
	}
	return err
}

func (l *Log) unwritable(err error) error {
	return fmt.Errorf("cannot write to the log %s: %w; check that its disk has room", l.file.Name(), err)
}

// Close writes the repeats that are still being counted and the closing seal, and closes the file.
// A second call does nothing.
func (l *Log) Close() error { return l.close(sessionStarted) }

// Abandon is Close for a session that failed to start. It leaves an empty chain unsealed, since the id may be used again.
func (l *Log) Abandon() error { return l.close(sessionAbandoned) }

// sessionOutcome says whether the session whose log is being closed ever started.
type sessionOutcome int

const (
	sessionStarted sessionOutcome = iota
	sessionAbandoned
)

func (l *Log) close(outcome sessionOutcome) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return nil
	}
	close(l.closed)
	if l.dedup.timer != nil {
		l.dedup.timer.Stop()
	}
	err := l.writeRepeats()
	// Write no closing seal if counts were lost, so that the log does not verify as complete.
	if err == nil && (outcome == sessionStarted || l.seq > 0) {
		err = l.seal(closingSeal)
	}
	if l.seals.timer != nil {
		l.seals.timer.Stop()
	}
	err = errors.Join(err, l.file.Close())
	l.file = nil
	l.dedup = dedupState{}
	return err
}
