//go:build !linux

package conversation

import (
	"errors"
	"os"
)

func pathBeneath(*os.File, string) (string, error) {
	return "", errors.ErrUnsupported
}
