//go:build !linux

package session

import (
	"errors"

	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/state"
)

var errNeedsLinux = errors.New("a sandbox can only be mounted on Linux; use a Linux virtual machine or container")

// InitMain has nothing to do where no sandbox can run.
func InitMain() {}

// Run needs Linux.
func Run(RunOptions, []string) (int, error) { return 0, errNeedsLinux }

// Mount needs Linux.
func Mount(MountOptions) error { return errNeedsLinux }

// Unmount needs Linux.
func Unmount(string) error { return errNeedsLinux }

// Diff needs Linux, as only there can a session have been.
func Diff(state.Session, []string, func(string), func([]history.Difference) error) error {
	return errNeedsLinux
}

// Undo needs Linux.
func Undo(state.Session, UndoOptions) (Undone, error) { return Undone{}, errNeedsLinux }
