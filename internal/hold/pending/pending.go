// Package pending shows a root's held changes to a person, and accepts or discards them.
package pending

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/action"
	"github.com/sandboxfs/sandboxfs/internal/standin"
	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// Selection chooses among a root's held changes.
type Selection struct {
	// StateDir and Root are absolute.
	StateDir, Root string
	// Paths are relative to the root, and cover what lies beneath them. Without any, every change is chosen.
	Paths []string
	// Session, if not "", chooses only that session's changes.
	Session string
}

// Change is a held change as it was at one moment. Its Difference is from the host's version to the sandbox's.
type Change struct {
	history.Difference
	// WasShown says that a person has been shown this very version. IsOutdated says that they were shown another.
	WasShown, IsOutdated bool
	// InGit is as in [hold.Pending].
	InGit bool

	// isBinary says that the host would run or obey it, and that diff cannot show it.
	isBinary bool
	// losesSecrets says that it removes a file whose real values neither the sandbox nor diff has shown.
	losesSecrets bool
	// addsStandIns says that it gives the host a credential file with stand-ins, which no merge takes out.
	addsStandIns  bool
	treeDir, name string
	wanted        hold.Version
	hostDigest    string
}

func (s *Selection) covers(path string, entry hold.Entry) bool {
	isAsked := len(s.Paths) == 0 || slices.Contains(s.Paths, ".") || hostpath.WithinAny(path, s.Paths)
	return isAsked && (s.Session == "" || entry.IsBy(s.Session))
}

// List gives the chosen changes. A directory comes before what is in it.
func List(s Selection) (changes []Change, err error) {
	err = hold.UpdateAll(s.StateDir, s.Root, func(store *hold.Store) error {
		names := store.ChangedPaths()
		if len(names) == 0 {
			return nil
		}
		host, err := action.OpenTree(s.StateDir, store.TreeDir())
		if err != nil {
			return err
		}
		defer host.Close()
		for _, name := range names {
			isCurrent := store.Rebase(host, name)
			entry, _ := store.Entry(name)
			if entry.Masked != nil {
				isCurrent = entry.Masked.Host == store.HostDigest(host, name)
			}
			path := store.FromRoot(s.Root, name)
			if !store.IsChanged(name) || !s.covers(path, entry) {
				continue
			}
			change, err := describe(store, host, name)
			if err != nil {
				return fmt.Errorf("cannot read the held change to %s: %w", quote.Single(path), err)
			}
			change.Path = quote.Text(path)
			change.ChangedSince = !isCurrent
			changes = append(changes, change)
		}
		return nil
	})
	return changes, err
}

func describe(store *hold.Store, host *tree.Tree, name string) (Change, error) {
	entry, _ := store.Entry(name)
	wanted, err := store.Version(name)
	if err != nil {
		return Change{}, err
	}
	c := Change{treeDir: store.TreeDir(), name: name, wanted: wanted, hostDigest: store.HostDigest(host, name)}
	c.WasShown = entry.Shown != nil && *entry.Shown == wanted.Digest()
	c.IsOutdated = entry.Shown != nil && !c.WasShown
	c.InGit = entry.IsStaged
	current, err := entry.ReadHost(host)
	if err != nil {
		c.NotSeen = quote.Text(err.Error())
	}
	// A shell runs a script that has a zero byte in a comment.
	isText := func(v hold.Version) bool { return !bytes.Contains(v.Data, []byte{0}) }
	c.isBinary = entry.IsObeyed && wanted.Exists() && !bytes.Equal(current.Data, wanted.Data) && (!isText(wanted) || !isText(current))
	actual, _ := hold.Read(host, name) // NotSeen has the error
	c.losesSecrets = !wanted.IsFile() && entry.HasSecrets(actual)
	isMerged := entry.Masked != nil && actual.IsFile()
	c.addsStandIns = !isMerged && guard.IsDefaultCredential(name) && standin.IsIn(wanted.Data) && !standin.IsIn(actual.Data)
	c.Held = entry.Reason
	c.Old = versionOf(current)
	c.New = versionOf(wanted)
	c.SameContent = current.Kind == wanted.Kind && bytes.Equal(current.Data, wanted.Data)
	switch {
	case c.Old == nil:
		c.Status = history.Added
	case c.New == nil:
		c.Status = history.Deleted
	case c.SameContent:
		c.Status = history.Metadata
	default:
		c.Status = history.Modified
	}
	return c, nil
}

var typeNames = map[uint32]string{syscall.S_IFREG: history.TypeFile, syscall.S_IFDIR: history.TypeFolder, syscall.S_IFLNK: history.TypeSymlink}

func versionOf(v hold.Version) *history.Version {
	if !v.Exists() {
		return nil
	}
	described := &history.Version{
		Type:       cmp.Or(typeNames[v.Kind], history.TypeOther),
		Mode:       fmt.Sprintf("%04o", v.Mode),
		Size:       int64(len(v.Data)),
		Executable: v.IsExecutable(),
		Open:       func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(v.Data)), nil },
	}
	if v.Kind == syscall.S_IFLNK {
		described.Mode = "0777"
		described.Target = quote.Text(v.Data)
	}
	return described
}

// Differences gives the changes as diff shows them.
func Differences(changes []Change) (differences []history.Difference) {
	for _, c := range changes {
		differences = append(differences, c.Difference)
	}
	return differences
}

// MarkShown records which versions a person has been shown, so that accept takes no other.
func MarkShown(s Selection, changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	return hold.UpdateAll(s.StateDir, s.Root, func(store *hold.Store) error {
		for _, c := range changes {
			if entry, found := store.Entry(c.name); found && c.treeDir == store.TreeDir() && !c.WasShown {
				entry.Shown = new(c.wanted.Digest())
				if err := store.Set(entry); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// Outcome is what became of a change. Reason is set if it was left as it is.
type Outcome struct {
	*Change
	Reason string
	// IsFinal says that undo cannot take the accepted change back, since history has no copy of a file with secrets.
	IsFinal bool
}

// Resolved is the result of an accept or a discard.
type Resolved struct {
	Outcomes []Outcome
	// Session is the one by which it can be undone, or "" if nothing was done.
	Session string
}

// AcceptOptions are the choices of Accept.
type AcceptOptions struct {
	History history.Settings
	// Force replaces a file that the host has changed since the sandbox's change began.
	Force bool
}
