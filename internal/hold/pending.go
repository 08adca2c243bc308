package hold

import (
	"path"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Pending is a held change, as status and a run's report list it. Its JSON is a contract.
type Pending struct {
	// Path is relative to the root.
	Path    quote.Text `json:"path"`
	Reason  quote.Text `json:"reason"`
	Session string     `json:"session"`
	// InGit says that git has recorded the change. Outside, git then takes the host's file for an edit that reverts it.
	InGit bool `json:"in_git,omitempty"`
}

// InGitWarning words what follows if git has recorded some of the changes. It gives "" if it has recorded none.
func InGitWarning(paths []string) string {
	const shown = 3
	if len(paths) == 0 {
		return ""
	}
	return "git has the sandbox's version of " + quote.List(paths, shown) +
		": outside, git commit -a would revert that, and git restore or git stash would bring it in"
}

// ListPending gives a root's held changes. It leaves out a directory whose creation or removal follows from a change in it.
func ListPending(stateDir, root string) (all []Pending, err error) {
	err = UpdateAll(stateDir, root, func(s *Store) error {
		for _, name := range s.ChangedPaths() {
			if e, _ := s.Entry(name); !s.IsImplied(name) {
				all = append(all, Pending{Path: quote.Text(s.FromRoot(root, name)), Reason: e.Reason, Session: e.Session, InGit: e.IsStaged})
			}
		}
		return nil
	})
	return all, err
}

// ChangedPaths gives the paths that have held changes. A directory comes before what is in it.
func (s *Store) ChangedPaths() []string {
	return slices.DeleteFunc(s.PathsBeneath("."), func(name string) bool { return !s.IsChanged(name) })
}

// IsImplied reports whether a path is a directory that was created or removed along with a held change in it.
func (s *Store) IsImplied(dir string) bool {
	e, _ := s.Entry(dir)
	isCreatedOrRemoved := e.Dir != nil && e.Base == "" || !s.Exists(dir)
	return isCreatedOrRemoved && slices.ContainsFunc(s.PathsBeneath(dir), s.IsChanged)
}

// FromRoot makes a path in the store's tree relative to the root.
func (s *Store) FromRoot(root, name string) string {
	dir, _ := filepath.Rel(root, s.treeDir) // both are absolute
	return path.Join(dir, name)
}
