//go:build !linux

package generated

import (
	"time"

	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// Folders finds nothing here, since only Linux can serve a sandbox.
type Folders struct{}

// New gives a Folders that contains nothing.
func New(*tree.Tree, string, time.Time) *Folders { return &Folders{} }

// Contains is always false.
func (*Folders) Contains(string) bool { return false }

// InOutput is always false.
func (*Folders) InOutput(string) bool { return false }
