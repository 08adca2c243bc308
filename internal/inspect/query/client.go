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
	// FileInode is that file's inode number. It tells it from a file of the same
	// name that came with a repository, since nobody can choose a real one's.
	FileInode = 1<<63 | 0x5a4dbf5
	// RootVariable names the root to a command under run, wherever it goes.
	RootVariable = "SANDBOXFS_ROOT"
)

// Client asks a live session, through its mount.
type Client struct{ root string }

// Connect finds the session whose mount holds dir, or else the one that
// RootVariable names. It gives nil if there is none.
func Connect(dir string) *Client {
	dir, _ = filepath.Abs(dir)
	dir, err := filepath.EvalSymlinks(dir)
	for ; err == nil; dir = filepath.Dir(dir) {
		if isMountRoot(dir) {
			return &Client{dir}
		} else if dir == filepath.Dir(dir) {
			break
		}
	}
	if root := os.Getenv(RootVariable); filepath.IsAbs(root) && isMountRoot(root) {
		return &Client{root}
	}
	return nil
}

// ConnectToRoot is Connect for the value of --root. If that names a directory other than ".", the session must contain it.
func ConnectToRoot(root string) *Client {
	c := Connect(root)
	if c == nil || root == "." {
		return c
	}
	if _, isWithin := hostpath.Relative(hostpath.Canonical(root), c.root); !isWithin {
		return nil
	}
	return c
}

func isMountRoot(dir string) bool {
	for _, name := range []string{vfs.OwnFolder, File} {
		var st syscall.Stat_t
		if syscall.Lstat(filepath.Join(dir, name), &st) != nil || st.Mode&syscall.S_IFMT == syscall.S_IFLNK {
			return false
		} else if name == File {
			return st.Ino == FileInode
		}
	}
	return false
}

// Root is where this process sees the mount.
func (c *Client) Root() string { return c.root }

// Ask puts one request to the session.
func (c *Client) Ask(r Request) (reply Reply, err error) {
	r.Root = quote.Text(c.root)
	text, err := json.Marshal(r)
	if err != nil {
		return reply, err
	} else if len(text) > MaxRequest {
		return reply, fmt.Errorf("the request is larger than %d KiB; name fewer paths, or a shorter pattern", MaxRequest>>10)
	} else if len(r.Event) > MaxEvent {
		return reply, ErrLargeEvent
	}
	file, err := os.OpenFile(filepath.Join(c.root, File), os.O_RDWR, 0)
	if err == nil {
		defer file.Close() //nolint:errcheck // the reply says how it went
		if _, err = file.Write(append(text, r.Event...)); err == nil {
			err = json.NewDecoder(file).Decode(&reply)
		}
	}
	if errors.Is(err, syscall.EBUSY) {
		return reply, errors.New("the session has too many questions open; try again")
	} else if err != nil {
		return reply, fmt.Errorf("cannot ask the session: %w", err)
	} else if reply.Error != "" {
		return reply, errors.New(string(reply.Error))
	}
	return reply, nil
}
