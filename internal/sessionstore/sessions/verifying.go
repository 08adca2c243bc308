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
)

const (
	standardInput = "-"
	// sealPatience is how long a live session may take over a seal that is due within a second.
	sealPatience = 3 * time.Second
	sealPause    = 250 * time.Millisecond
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

// ReadChain gives each of the session's lines to each as the log holds it, and counts the damaged lines.
func ReadChain(s sessionstore.Session, each func(raw []byte)) (damaged int, err error) {
	file, err := openLog(s)
	if err != nil {
		return 0, err
	}
	defer file.Close() //nolint:errcheck // only read
	return audit.ReadChain(file, s.ID, each)
}

// Verify checks a log. An error means that it could not.
func Verify(options VerifyOptions) (*Verification, error) {
	open := func() (logFile, error) { return openFile(options.File) }
	if options.File == "" {
		s, err := Find(options.ID, options.Root)
		if err != nil {
			return nil, err
		}
		options.File, options.ID = string(s.Log), s.ID
		open = func() (logFile, error) { return openLog(s) }
	}
	key, err := publicKey(options.Key)
	if err != nil {
		return nil, err
	}
	return awaitSeals(func() (*Verification, error) {
		// States come first, or a session that ended during the reading would seem cut short.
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
	log, err := audit.OpenParts(path)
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

// statesOf leaves out a session of which path is only a copy, since the copy will never be closed.
func statesOf(path string) map[string]string {
	states := map[string]string{}
	dir, err := sessionstore.Path()
	// A pipe cannot be read again, to wait for a seal.
	if file, statErr := os.Stat(path); err != nil || path == standardInput || statErr == nil && !file.Mode().IsRegular() {
		return states
	}
	sessions, _ := sessionstore.List(dir) // without them, an open chain counts as cut short
	for _, s := range sessions {
		if s.Log == audit.StandardOutput || samePlace(string(s.Log), path) {
			states[s.ID] = standing(dir, s).State
		}
	}
	return states
}

// samePlace compares folders and names, since a rotation may replace the file at any moment.
func samePlace(a, b string) bool {
	if filepath.Base(a) != filepath.Base(b) {
		return false
	}
	folderA, errA := os.Stat(filepath.Dir(a))
	folderB, errB := os.Stat(filepath.Dir(b))
	return errA == nil && errB == nil && os.SameFile(folderA, folderB)
}

// awaitSeals checks again until the records that live sessions had at first are signed.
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
		return v.States[c.Session] == "live" && c.Fault == nil && c.Signed < due[c.Session]
	}
	for deadline := time.Now().Add(sealPatience); slices.ContainsFunc(v.Chains, unsigned) && time.Now().Before(deadline); {
		time.Sleep(sealPause)
		if v, err = check(); err != nil {
			return nil, err
		}
	}
	for _, c := range v.Chains {
		v.Overdue[c.Session] = unsigned(c)
	}
	return v, nil
}
