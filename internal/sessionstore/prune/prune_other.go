//go:build !linux

package prune

import (
	"context"
	"errors"
)

// Run needs Linux.
func Run(context.Context, string, Options) error {
	return errors.New("pruning needs Linux; run this where the sessions ran")
}
