package home

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
)

// maxLoginSize is the largest login that goes to the host, in bytes.
const maxLoginSize = 1 << 20

// Login is a credentials file that is kept equal in a private folder and on the host. A refresh token works only once, so each
// side must get the other's new token at once. A bind mount would not work, because agents save by rename: inside, a rename onto a
// mountpoint fails, and outside, it removes the mount.
type Login struct {
	Folder *Folder
	// Name is the file's name in Folder, and Host is its path on the host.
	Name, Host string
	// Check, if not nil, can refuse content from inside. host is nil if the host has no such file.
	Check func(inside, host []byte) error
}

func (l Login) recordPath() string { return filepath.Join(l.Folder.Records, "logins", l.Name) }

// fingerprint returns the SHA-256 of content, or nil for an absent file.
func fingerprint(content []byte) []byte {
	if content == nil {
		return nil
	}
	sum := sha256.Sum256(content)
	return sum[:]
}

// prepare is the first synchronisation of a run. A private copy that is missing at that point is restored, and not treated as a logout.
func (l Login) prepare() error {
	if info, err := l.Folder.Root.Lstat(l.Name); err != nil || !info.Mode().IsRegular() {
		if err := errors.Join(l.Folder.Root.RemoveAll(l.Name), ignoreAbsent(os.Remove(l.recordPath()))); err != nil {
			return err
		}
	}
	return l.synchronize()
}

// synchronize copies a change on either side to the other. Call it within [Store.Exclusively].
func (l Login) synchronize() error {
	host, hostErr := ReadHostFile(l.Host)
	inside, insideErr := l.Folder.Read(l.Name)
	last, recordErr := os.ReadFile(l.recordPath())
	if err := errors.Join(ignoreAbsent(hostErr), ignoreAbsent(insideErr), ignoreAbsent(recordErr)); err != nil {
		return err
	}
	hostChanged := !bytes.Equal(fingerprint(host), last)
	insideChanged := !bytes.Equal(fingerprint(inside), last)
	if !hostChanged && !insideChanged {
		return nil
	}
	// A file that has just become empty is being rewritten in place. Closing it will trigger another call.
	hostEmptied := hostChanged && hostErr == nil && len(host) == 0
	insideEmptied := insideChanged && insideErr == nil && len(inside) == 0
	if (hostEmptied || insideEmptied) && len(last) > 0 {
		return nil
	}
	agreed := host
	var err error
	switch {
	case bytes.Equal(fingerprint(host), fingerprint(inside)): // both sides made the same change
	case !hostChanged, insideChanged && l.insideWins():
		agreed = inside
		err = l.copyToHost(inside, host)
	case host == nil:
		err = l.Folder.Root.Remove(l.Name)
	default:
		err = l.Folder.Write(l.Name, host)
	}
	if err != nil {
		return err
	}
	return writeRecord(l.recordPath(), fingerprint(agreed))
}

// insideWins reports whether the sandbox's version wins when both sides have changed.
// The newer file wins, and a login always wins over a logout.
func (l Login) insideWins() bool {
	inside, err := l.Folder.Root.Stat(l.Name)
	if err != nil || inside.Size() == 0 {
		return false
	}
	host, err := os.Stat(l.Host)
	return err != nil || inside.ModTime().After(host.ModTime())
}

func (l Login) copyToHost(inside, host []byte) error {
	if inside == nil {
		return os.Remove(l.Host)
	}
	if len(inside) > maxLoginSize {
		return fmt.Errorf("it is larger than %d MiB", maxLoginSize>>20)
	}
	if l.Check != nil {
		if err := l.Check(inside, host); err != nil {
			return err
		}
	}
	_, target := hostpath.Resolve(l.Host) // replace a symlink's target, and keep the symlink
	return replaceDurably(target, inside)
}

// replaceDurably saves by rename, and gives the file to the owner of its folder, who differs under sudo.
func replaceDurably(path string, content []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, ".sandboxfs-")
	if err != nil {
		return err
	}
	var folder syscall.Stat_t
	if syscall.Stat(dir, &folder) == nil {
		_ = file.Chown(int(folder.Uid), int(folder.Gid)) // only root can change the owner
	}
	_, err = file.Write(content)
	err = errors.Join(err, file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// RemoveCopy takes the login out of the private folder, unless it holds something that the host lacks.
// No run may be using the folder.
func (l Login) RemoveCopy() {
	inside, err := l.Folder.Read(l.Name)
	last, _ := os.ReadFile(l.recordPath())
	if err == nil && bytes.Equal(fingerprint(inside), last) {
		_ = l.Folder.Root.Remove(l.Name)
	}
}
