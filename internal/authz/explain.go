package authz

import (
	"slices"
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// This file words refusals. Nothing in it can allow anything.

const (
	copyOut        = "read is still allowed — copy it out and work on the copy"
	changeInPlace  = "the file can still be changed in place"
	savesInPlace   = "no file can be created here — one that exists can be saved in place, as > and tee do, but not through a temporary"
	appendOnly     = "the file can still be appended to, as with >>"
	searchInstead  = "search is still allowed — `sandboxfs grep WORD` counts the lines that have a whole word"
	exceptTestData = "if it holds no secret, the user can list it under guards: {forbidden_path: {exceptions: …}} in .sandboxfs.yaml, and run `sandboxfs trust`"
)

// maxNeighbours bounds the search of a directory for something that can be offered.
const maxNeighbours = 256

// WithAlternative gives a refusal a way forward, after checking that the policy allows that.
func (a *Authorizer) WithAlternative(d Decision) Decision {
	if d.Allowed() || d.Hidden || d.NoAlternative || d.Alternative != "" {
		return d
	}
	if d.RuleID == guard.CredentialsID && isTestData(d.Path) {
		d.Alternative = exceptTestData
		return d
	}
	if d.Op == groups.Create || d.Op == groups.CreateAppend {
		d.Alternative = a.insteadOfCreating(d.Path)
		return d
	}
	file, err := a.TreeOf(d.Path).Stat(d.Path)
	switch {
	case err != nil:
	case file.IsDir():
		d.Alternative = a.insteadOnDir(d.Op, d.Path)
	case file.IsRegular():
		d.Alternative = a.insteadOnFile(d.Op, d.Path)
	}
	return d
}

// isTestData reports whether a path lies in a folder where a credential file is usually made up.
func isTestData(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		return slices.Contains([]string{"fixtures", "__fixtures__", "testdata", "test", "tests", "__tests__", "spec", "examples"}, name)
	})
}

// insteadOnDir looks at the directory's files, since what its own rules allow need not hold for them.
func (a *Authorizer) insteadOnDir(op groups.Op, path string) string {
	if op.Changes() && a.CheckDir(path, groups.List).Verdict == policy.Allow && a.insteadOfCreating(vfs.Join(path, "?")) == copyOut {
		return copyOut
	}
	return ""
}

func (a *Authorizer) insteadOnFile(op groups.Op, path string) string {
	switch {
	case op == groups.Read && a.AllowsFile(path, groups.Grep):
		return searchInstead
	case !op.Changes():
		return ""
	case a.AllowsFile(path, groups.Edit):
		return changeInPlace
	case a.AllowsFile(path, groups.Append):
		return appendOnly
	case a.canCopyOut(path):
		return copyOut
	}
	return ""
}

func (a *Authorizer) canCopyOut(path string) bool {
	return a.AllowsFile(path, groups.Read) && a.AllowsFile(path, groups.Copy)
}

// insteadOfCreating looks at the files beside path, since a file that cannot be created
// is most often the temp file through which a tool saves one of them.
func (a *Authorizer) insteadOfCreating(path string) (alternative string) {
	dir, _ := vfs.Split(path)
	if a.AllowsFile(vfs.Join(dir, "?"), groups.Create) {
		return "" // only this name is refused, so it is no temp file
	}
	seen := 0
	_ = a.Tree.ReadDir(dir, func(e vfs.Entry) bool {
		neighbour := vfs.Join(dir, e.Name)
		switch {
		case e.Kind != syscall.S_IFREG || a.FileVerdict(neighbour, groups.List) == policy.Deny:
		case a.AllowsFile(neighbour, groups.Edit):
			alternative = savesInPlace
			return false
		case a.canCopyOut(neighbour):
			alternative = copyOut
		}
		seen++
		return seen < maxNeighbours
	})
	return alternative
}

// ExplainNotEmpty words the failure to remove a directory that looks empty, because all its entries are left out of listings.
func (a *Authorizer) ExplainNotEmpty(dir string) (d Decision, isUnlisted bool) {
	_ = a.Tree.ReadDir(dir, func(e vfs.Entry) bool {
		entry := a.Check(vfs.Join(dir, e.Name), groups.List, e.Kind == syscall.S_IFDIR)
		if entry.Verdict != policy.Deny {
			isUnlisted = false
			return false
		}
		// A rule that may be spoken of makes a better reason than one that hides.
		if !isUnlisted || d.Hidden {
			d = entry
		}
		isUnlisted = true
		return true
	})
	d.Errno = syscall.ENOTEMPTY
	return d.Deny("it still holds something that is left out of listings").withCheck(dir, groups.Delete), isUnlisted
}
