// Package replay makes the kernel raise inotify events on a FUSE mount for changes that were made behind it.
//
// FUSE has no message for that. So a helper makes the system call that would have caused the change, and the server
// answers it without acting. The helper is another process, because a server must never wait on its own mount.
package replay

import (
	"encoding/gob"
	"io"
)

// Kind is the system call of a Step.
type Kind uint8

const (
	// Greet asks for the extended attribute Name, by which the server learns the helper's thread. It must come first.
	Greet Kind = iota
	// Create makes a file, a directory or a symlink.
	Create
	// Write changes a file's mtime, which raises IN_MODIFY. With IsClosed it also opens the file for writing, and closes it.
	Write
	// Remove is unlink or rmdir.
	Remove
	// Rename moves an entry to ToDir and ToName.
	Rename
	// Stat looks the entry up, and raises no event.
	Stat
)

// Welcome is the server's answer to Greet. Without it the helper does nothing, since its calls would be carried out.
const Welcome = "replay"

// Step is one change. Its directories are relative to the root of the mount.
type Step struct {
	Kind          Kind
	Dir, Name     string
	ToDir, ToName string
	// FileType is the S_IFMT part of the entry's mode.
	FileType uint32
	IsClosed bool
}

// Client is the server's end of the link to a helper. It is not safe for concurrent use.
type Client struct {
	encoder *gob.Encoder
	link    io.Reader
}

// NewClient talks to the helper on link.
func NewClient(link io.ReadWriter) *Client { return &Client{encoder: gob.NewEncoder(link), link: link} }

// Do returns once the helper has made the call, whatever came of it. An error means that the helper has gone.
func (c *Client) Do(step Step) error {
	if err := c.encoder.Encode(step); err != nil {
		return err
	}
	_, err := io.ReadFull(c.link, make([]byte, 1))
	return err
}
