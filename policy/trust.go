package policy

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// ErrChanged means that the project's policy is no longer the one that was trusted.
var ErrChanged = errors.New(RootFile + " or a file that it loads has changed since it was trusted")

// Trust lets the project's policy do all that a policy from --policy may. A nil Trust trusts nothing.
type Trust struct {
	// Digests has the SHA-256 of each file that the policy loads, by its path. A path in the root is relative to it.
	Digests map[string]string
	// Loosenings are what only a trusted policy may do, in the order in which they were read.
	Loosenings []Loosening
	// isNew says that Digests is being filled in, and not compared.
	isNew bool
}

// Loosening is a setting that takes something from the default protection.
type Loosening struct{ Source, What, Value string }

// NewTrust gives a Trust that takes the policy as it is, and records what it loads.
func NewTrust() *Trust { return &Trust{Digests: map[string]string{}, isNew: true} }

// check is called for each file as it is read, so that nothing can change between the comparison and its use.
func (t *Trust) check(path string, content []byte) error {
	if t == nil {
		return nil
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(content))
	if t.isNew && t.Digests[path] == "" {
		t.Digests[path] = digest
	}
	if t.Digests[path] != digest {
		return ErrChanged
	}
	return nil
}

// origin is where a file of a policy comes from.
type origin struct {
	// fromProject marks the root's own policy file and all that it loads. They may have come with a cloned repository.
	fromProject bool
	trust       *Trust
}

// IsTrusted is false for a project's policy that the user has not trusted.
func (o origin) IsTrusted() bool { return !o.fromProject || o.trust != nil }

// Loosens is called for each setting that needs trust, and fails if the policy has none. what says what the setting does.
func (o origin) Loosens(v strictyaml.Value, what string) error {
	if !o.IsTrusted() {
		return v.Errorf("this %s, and %s may have come with a cloned repository; if you trust it as it is now, run 'sandboxfs trust'", what, RootFile)
	}
	if o.trust != nil {
		o.trust.Loosenings = append(o.trust.Loosenings, Loosening{Source: v.Source(), What: what, Value: v.OneLine()})
	}
	return nil
}
