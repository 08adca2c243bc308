package hold

import (
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// MaxConfigSize bounds a git config file that is compared key by key.
const MaxConfigSize = 1 << 20

// SetBase makes the host's version the one that the change starts from.
func (e *Entry) SetBase(host Version) {
	e.Base = host.Digest()
	if e.Config != nil {
		e.Config = new(quote.Text(host.Data))
	}
}

// Rebase takes in a change of the host's that is no conflict: one that has the same result as the held change,
// or that sets other keys of a git config file. It reports whether the host's version is now the entry's base.
func (s *Store) Rebase(host *tree.Tree, path string) bool {
	e, found := s.Entry(path)
	if !found {
		return false
	}
	hostDigest := s.HostDigest(host, path)
	if hostDigest == e.Base {
		return true
	}
	if e.Masked != nil || e.Config == nil && hostDigest != s.Digest(path) {
		return false
	}
	theirs, err := e.ReadHost(host)
	if err != nil {
		return false
	}
	if theirs.Digest() == e.Base {
		return true
	}
	isSame := theirs.Digest() == s.Digest(path)
	if !isSame && (e.Config == nil || s.IsBeingWritten(path)) {
		return false
	}
	if isSame {
		e.SetBase(theirs)
		return s.Set(e) == nil
	}
	ours, err := s.Version(path)
	if err != nil || !ours.IsFile() || !theirs.IsFile() || len(ours.Data)+len(theirs.Data) > 2*MaxConfigSize {
		return false
	}
	wasShown := e.Shown != nil && *e.Shown == ours.Digest()
	var isMerged bool
	ours.Data, isMerged = mergeConfig([]byte(*e.Config), ours.Data, theirs.Data)
	if !isMerged {
		return false
	}
	e.SetBase(theirs)
	if wasShown {
		e.Shown = new(ours.Digest()) // the keys that it changes are the same
	}
	attr, _ := s.Stat(path)
	return s.Put(e, ours, &vfs.Attr{Owner: attr.Owner}) == nil
}

// mergeConfig gives theirs with the keys that ours has changed since base. It fails if both have changed a key, in different ways.
func mergeConfig(baseText, ourText, theirText []byte) (merged []byte, ok bool) {
	base, baseErr := gitrepo.ReadConfig(baseText)
	ours, ourErr := gitrepo.ReadConfig(ourText)
	theirs, theirErr := gitrepo.ReadConfig(theirText)
	if baseErr != nil || ourErr != nil || theirErr != nil {
		return nil, false
	}
	changed := base.ChangedKeys(ours)
	ourValues := ours.Values()
	theirValues := theirs.Values()
	for key := range base.ChangedKeys(theirs) {
		if changed[key] && !slices.Equal(ourValues[key], theirValues[key]) {
			return nil, false
		}
	}
	return theirs.With(ours, changed), true
}

// IsBeingWritten reports whether any process has a path's copy open or mapped for writing.
func (s *Store) IsBeingWritten(path string) bool {
	if attr, exists := s.Stat(path); !exists || !attr.IsRegular() {
		return false
	}
	file, _, err := s.copies.OpenContent(path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // only read
	// The kernel refuses a read lease on such a file. Other systems have no leases, and no sessions either.
	const setLease = 1024
	_, err = unix.FcntlInt(file.Fd(), setLease, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(file.Fd(), setLease, unix.F_UNLCK)
	}
	return err == syscall.EAGAIN
}
