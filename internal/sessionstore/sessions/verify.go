package sessions

import (
	"crypto/ed25519"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessionlog"
)

const (
	standardInput = "-"
	// sealTimeout is how long to wait for a live session's next seal, which it should write within a second.
	sealTimeout      = 3 * time.Second
	sealPollInterval = 250 * time.Millisecond
)

// VerifyOptions name a log, and the key to check it with.
type VerifyOptions struct {
	// File is "-" for standard input, or "" for the log of the session that [Find] gives.
	File string
	// ID, with a File, picks one of its sessions.
	ID, Root string
	// Key is "" for this machine's.
	Key string
}

// Verification is a log's report, with what this machine knows of its sessions.
type Verification struct {
	*audit.Report
	// Wanted is the session that was asked for, if any.
	Wanted string
	// States has live, ended or crashed, for the sessions that wrote to this very file here.
	States map[string]string
	// Overdue has the live sessions that left records unsigned for too long.
	Overdue map[string]bool
}

// ReadChain calls each with every raw line of the session's log, and counts the damaged lines.
func ReadChain(s sessionstore.Session, each func(raw []byte)) (damaged int, err error) {
	file, err := sessionlog.Open(s)
	if err != nil {
		return 0, err
	}
	defer file.Close() //nolint:errcheck // only read
	return audit.ReadChain(file, s.ID, each)
}

// Verify checks a log's signatures. An error means that the check could not be made, not that the log failed it.
func Verify(options VerifyOptions) (*Verification, error) {
	open := func() (logFile, error) { return openFile(options.File) }
	if options.File == "" {
		s, err := Find(options.ID, options.Root)
		if err != nil {
			return nil, err
		}
		options.File = string(s.Log)
		options.ID = s.ID
		open = func() (logFile, error) { return sessionlog.Open(s) }
	}
	key, err := publicKey(options.Key)
	if err != nil {
		return nil, err
	}
	return awaitSeals(func() (*Verification, error) {
		// Read the states before the log, or a session that ended during the reading would seem cut short.
		v := &Verification{Wanted: options.ID, States: statesOf(options.File), Overdue: map[string]bool{}}
		log, err := open()
		if err != nil {
			return nil, err
		}
		defer log.Close() //nolint:errcheck // only read
		v.Report, err = audit.Verify(log, key, options.ID)
		return v, err
	})
}

type logFile interface {
	audit.Source
	io.Closer
}

func openFile(path string) (logFile, error) {
	if path == standardInput {
		return os.Stdin, nil
	}
	log, err := audit.OpenSegments(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the log: %w; name a log's file, or leave it out to check the newest session's", err)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		_ = log.Close()
		return nil, fmt.Errorf("%s is a folder; name a log's file, or use --root for a directory's newest session", quote.Single(path))
	}
	return log, nil
}

func publicKey(path string) (ed25519.PublicKey, error) {
	if path == "" {
		dir, err := StateDir()
		if err != nil {
			return nil, err
		}
		path = sessionstore.PublicKeyPath(dir)
	}
	return sessionstore.ReadPublicKey(path)
}

// statesOf returns, by id, the state of each session that logs to path or to standard output.
// It leaves out a session of whose log path is only a copy, since the copy will never get a closing seal.
func statesOf(path string) map[string]string {
	states := map[string]string{}
	dir, err := sessionstore.Path()
	if err != nil {
		return states
	}
	// A pipe cannot be read a second time, so there is no waiting for a live session's seal.
	info, err := os.Stat(path)
	isStream := path == standardInput || (err == nil && !info.Mode().IsRegular())
	if isStream {
		return states
	}
	sessions, _ := sessionstore.List(dir) // without them, an open chain counts as cut short
	for _, s := range sessions {
		if s.Log == audit.StandardOutput || samePlace(string(s.Log), path) {
			states[s.ID] = currentStatus(dir, s).State
		}
	}
	return states
}

// samePlace reports whether two paths have the same name in the same directory.
// It does not compare the files' inodes, since a rotation may replace the file at any moment.
func samePlace(a, b string) bool {
	if filepath.Base(a) != filepath.Base(b) {
		return false
	}
	folderA, errA := os.Stat(filepath.Dir(a))
	folderB, errB := os.Stat(filepath.Dir(b))
	return errA == nil && errB == nil && os.SameFile(folderA, folderB)
}

// awaitSeals repeats check until the records that live sessions had at the first check are signed, or sealTimeout runs out.
// Otherwise a live log could be rewritten, stripped of its seals, and still pass.
func awaitSeals(check func() (*Verification, error)) (*Verification, error) {
	v, err := check()
	if err != nil {
		return nil, err
	}
	due := map[string]uint64{}
	for _, c := range v.Chains {
		due[c.Session] = c.Last
	}
	unsigned := func(c *audit.Chain) bool {
		return v.States[c.Session] == StateLive && c.Fault == nil && c.Signed < due[c.Session]
	}
	deadline := time.Now().Add(sealTimeout)
	for slices.ContainsFunc(v.Chains, unsigned) && time.Now().Before(deadline) {
		time.Sleep(sealPollInterval)
		v, err = check()
		if err != nil {
			return nil, err
		}
	}
	for _, c := range v.Chains {
		v.Overdue[c.Session] = unsigned(c)
	}
	return v, nil
}
