package hold

// This file keeps secrets out of the store. A change is made to what the sandbox was shown, and is then merged into the host's file.

import (
	"bytes"
	"errors"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/standin"
	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// ReadHost gives the version that an entry's change is compared with: the host's, with stand-ins where the sandbox gets those.
func (e *Entry) ReadHost(host *tree.Tree) (Version, error) {
	v, err := Read(host, string(e.Path))
	switch {
	case err != nil || !v.IsFile():
	case e.Config != nil:
		v.Data, _ = standin.MaskGitConfig(v.Data)
	case e.Masked != nil:
		v.Data = []byte(e.Masked.Text)
	}
	return v, err
}

// Unmask gives what the host is to have in place of actual, where the sandbox has wanted.
func (e *Entry) Unmask(actual, wanted Version) (Version, error) {
	var err error
	switch {
	case !actual.IsFile() || !wanted.IsFile():
	case e.Masked != nil:
		wanted.Data, err = standin.Merge(string(e.Masked.Name), []byte(e.Masked.Text), wanted.Data, actual.Data)
	case e.Config != nil:
		wanted.Data, err = unmaskConfig(actual.Data, wanted.Data)
	}
	return wanted, err
}

// HasSecrets reports whether the host's version has values that the sandbox was not shown.
func (e *Entry) HasSecrets(actual Version) bool {
	_, found := standin.MaskGitConfig(actual.Data)
	return actual.IsFile() && (e.Masked != nil || e.Base == Unseen || e.Config != nil && found != nil)
}

// KeepsSecrets reports whether the host's version has secrets, and next still has them all. History then need not keep a copy.
func (e *Entry) KeepsSecrets(actual, next Version) bool {
	if !actual.IsFile() || !next.IsFile() {
		return false
	}
	if e.Masked != nil {
		return !standin.LosesValue(string(e.Masked.Name), []byte(e.Masked.Text), actual.Data, next.Data)
	}
	_, before := standin.MaskGitConfig(actual.Data)
	_, after := standin.MaskGitConfig(next.Data)
	isLost := func(old standin.Secret) bool {
		return !slices.ContainsFunc(after, func(kept standin.Secret) bool { return kept.Value == old.Value })
	}
	return e.Config != nil && before != nil && !slices.ContainsFunc(before, isLost)
}

func unmaskConfig(actualText, wantedText []byte) ([]byte, error) {
	shownText, _ := standin.MaskGitConfig(actualText)
	if bytes.Equal(shownText, actualText) {
		return wantedText, nil
	}
	actual, actualErr := gitrepo.ReadConfig(actualText)
	shown, shownErr := gitrepo.ReadConfig(shownText)
	wanted, wantedErr := gitrepo.ReadConfig(wantedText)
	if errors.Join(actualErr, shownErr, wantedErr) != nil {
		return nil, errors.New("it has a login, and cannot be merged as it is no valid config")
	}
	merged := actual.With(wanted, shown.ChangedKeys(wanted))
	if standin.IsIn(merged) {
		return nil, errors.New("a stand-in would take the place of a real login; make that change yourself, and discard this one")
	}
	return merged, nil
}
