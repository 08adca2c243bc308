package query

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	// File is where a mount takes requests, relative to its root.
	File = vfs.OwnFolder + "/query"
	// FileInode is that file's inode number. It distinguishes the file from one of the same
	// name that came with a repository, because nobody can choose a real file's inode number.
	FileInode = 1<<63 | 0x5a4dbf5
	// RootVariable is the environment variable that tells a command under run where the root is, whatever its working directory.
	RootVariable = "SANDBOXFS_ROOT"
)

// Client asks a live session, through its mount.
type Client struct{ root string }

// Connect finds the session whose mount holds dir, or else the one that
// RootVariable names. It returns nil if there is none.
func Connect(dir string) *Client {
	if root, found := findMountRoot(dir); found {
		return &Client{root: root}
	}
	if root := os.Getenv(RootVariable); filepath.IsAbs(root) && isMountRoot(root) {
		return &Client{root: root}
	}
	return nil
}

// IsUnderRun reports whether this process is in the sandbox of a live run.
func IsUnderRun() bool { return os.Getenv(RootVariable) != "" && Connect("/") != nil }

// ConnectToRoot is Connect for the value of --root. If that names a directory, the session must contain it.
func ConnectToRoot(root string) *Client {
	c := Connect(root)
	if c == nil || root == "" || root == "." {
		return c
	}
	if _, isWithin := hostpath.Relative(hostpath.Canonical(root), c.root); !isWithin {
		return nil
	}
	return c
}

// findMountRoot returns the nearest directory, at or above dir, that is the root of a session's mount.
func findMountRoot(dir string) (root string, found bool) {
	dir = hostpath.Canonical(dir)
	if dir == "" {
		return "", false
	}
	for !isMountRoot(dir) {
		if dir == filepath.Dir(dir) {
			return "", false
		}
		dir = filepath.Dir(dir)
	}
	return dir, true
}

// isMountRoot reports whether dir has a session's query file. A symlink to another session's does not count.
func isMountRoot(dir string) bool {
	if _, ok := inodeOf(filepath.Join(dir, vfs.OwnFolder)); !ok {
		return false
	}
	inode, ok := inodeOf(filepath.Join(dir, File))
	return ok && inode == FileInode
}

// inodeOf returns false if path is a symlink or cannot be reached.
func inodeOf(path string) (inode uint64, ok bool) {
	var stat syscall.Stat_t
	if err := syscall.Lstat(path, &stat); err != nil {
		return 0, false
	}
	return stat.Ino, stat.Mode&syscall.S_IFMT != syscall.S_IFLNK
}

// Root returns the path at which this process sees the mount.
func (c *Client) Root() string { return c.root }

// Ask sends one request to the session, and returns its reply.
func (c *Client) Ask(r Request) (Reply, error) {
	r.Root = quote.Text(c.root)
	text, err := json.Marshal(r)
	if err != nil {
		return Reply{}, err
	}
	if len(text) > MaxRequest {
		return Reply{}, fmt.Errorf("the request is larger than %d KiB; name fewer paths, or a shorter pattern", MaxRequest>>10)
	}
	if len(r.Event) > MaxEvent {
		return Reply{}, ErrLargeEvent
	}
	reply, err := c.roundTrip(append(text, r.Event...))
	switch {
	case errors.Is(err, syscall.EBUSY):
		return reply, errors.New("the session has too many questions open; try again")
	case err != nil:
		return reply, fmt.Errorf("cannot ask the session: %w", err)
	case reply.Error != "":
		return reply, errors.New(string(reply.Error))
	}
	return reply, nil
}

// roundTrip writes a request to the query file, and reads the reply from the same descriptor.
func (c *Client) roundTrip(request []byte) (Reply, error) {
	file, err := os.OpenFile(filepath.Join(c.root, File), os.O_RDWR, 0)
	if err != nil {
		return Reply{}, err
	}
	defer file.Close() //nolint:errcheck // the reply says whether the request arrived
	if _, err := file.Write(request); err != nil {
		return Reply{}, err
	}
	var reply Reply
	err = json.NewDecoder(file).Decode(&reply)
	return reply, err
}
