//go:build !linux

package control

import (
	"errors"
	"net"
)

// peerOf is never reached, as a session runs only on Linux.
func peerOf(*net.UnixConn) (string, error) { return "", errors.ErrUnsupported }
