//go:build !linux

package review

import "errors"

var errNeedsLinux = errors.New("history needs Linux; run this where the session ran")

// Diff needs Linux.
func Diff(Request, func(Changes) error) error { return errNeedsLinux }

// Undo needs Linux.
func Undo(Request, UndoOptions) (Undone, error) { return Undone{}, errNeedsLinux }
