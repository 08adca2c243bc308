package sessionstore

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"
)

const (
	maxIDLength = 128
	idStart     = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	idCharacter = idStart + "._-"
)

// newID returns an id that sorts by time, such as 20261225-150405-123-k7q2xm.
func newID(now time.Time) string {
	stamp := strings.Replace(now.UTC().Format("20060102-150405.000"), ".", "-", 1)
	return stamp + "-" + strings.ToLower(rand.Text()[:6])
}

// checkID accepts only an id that is safe as a directory name and as a command's argument.
func checkID(id string) error {
	isValid := id != "" && len(id) <= maxIDLength && strings.Contains(idStart, id[:1]) && strings.Trim(id, idCharacter) == ""
	if !isValid {
		return fmt.Errorf("%q cannot be a session's id; use up to %d letters, digits, '.', '_' and '-', starting with a letter or digit", id, maxIDLength)
	}
	return nil
}
