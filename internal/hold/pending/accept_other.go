//go:build !linux

package pending

import "errors"

// Accept needs Linux.
func Accept(Selection, []Change, AcceptOptions) (Resolved, error) {
	return Resolved{}, errors.New("accepting a change needs Linux; run this where the session ran")
}
