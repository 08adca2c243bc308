// Package control is the operator's socket to a live session. It lies in the
// state directory, which only its user can enter and no sandbox can see.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
)

const (
	socketName  = "control"
	maxRequest  = 4096
	requestTime = 5 * time.Second
	pendingTime = 2 * time.Second
)

// The orders.
const (
	// Reload reads the policy again.
	Reload = "reload"
	// Locate asks for a way to a root that its own mount covers.
	Locate = "locate"
	// Pending lists the open requests, and Approve and Reject answer one.
	Pending = "pending"
	Approve = "approve"
	Reject  = "reject"
	// Checkpoint marks this moment for diff and undo.
	Checkpoint = "checkpoint"
	// Watch gets a reply whenever there are new records or the open requests change. While it lasts, asks wait.
	Watch = "watch"
)

// Request is an order to the session.
type Request struct {
	Op string `json:"op"`
	// ID and Always are for an answer.
	ID     string `json:"id,omitempty"`
	Always bool   `json:"always,omitempty"`
	// Name is a checkpoint's.
	Name quote.Text `json:"name,omitempty"`

	// Peer says who has sent it, by the kernel's word.
	Peer string `json:"-"`
	// Send gives a reply before the last. Ended is closed once the client or the session has gone.
	Send  func(Reply) error `json:"-"`
	Ended <-chan struct{}   `json:"-"`
}

// Reply is how it went.
type Reply struct {
	Error quote.Text `json:"error,omitempty"`
	// Policy is the hash of the policy that is now in force.
	Policy string `json:"policy,omitempty"`
	// Backing is a path to the root, for as long as the session lives.
	Backing string `json:"backing,omitempty"`
	// HandlesNowDenied are the open handles that it would refuse.
	HandlesNowDenied []audit.Record `json:"outlawed,omitempty"`
	// Notes are what a session would warn of if it started with that policy.
	Notes []quote.Text `json:"notes,omitempty"`
	// Open are the requests that have no answer.
	Open []approval.Request `json:"open,omitempty"`
	// Records are a watcher's news, before which it has missed so many, or else the request that was answered.
	Records    []audit.Record      `json:"records,omitempty"`
	Missed     int                 `json:"missed,omitempty"`
	Checkpoint timeline.Checkpoint `json:"checkpoint,omitzero"`
}

// Lines tells a person how a reload went.
func (r *Reply) Lines() []string {
	lines := []string{"reloaded the policy; it is now " + r.Policy}
	for _, note := range r.Notes {
		lines = append(lines, quote.Line(string(note)))
	}
	for _, record := range r.HandlesNowDenied {
		lines = append(lines, quote.Line(fmt.Sprintf("%s is open and keeps its right to %s, though %s", quote.Single(string(record.Path)), record.Tool, record.Reason)))
	}
	return lines
}

// reach calls act with a name for the socket in dir that fits in a socket's address, as its own may not.
func reach[T any](dir string, act func(address *net.UnixAddr) (T, error)) (result T, err error) {
	folder, err := os.Open(dir)
	if err != nil {
		return result, err
	}
	defer folder.Close() //nolint:errcheck // only named
	if runtime.GOOS == "linux" {
		dir = fmt.Sprint("/proc/self/fd/", folder.Fd())
	}
	return act(&net.UnixAddr{Net: "unix", Name: filepath.Join(dir, socketName)})
}

// Listen answers requests on a socket in dir until stop is called.
func Listen(dir string, answer func(Request) (Reply, error)) (stop func(), err error) {
	listener, err := reach(dir, func(address *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", address) })
	if err != nil {
		return nil, fmt.Errorf("cannot make the session's control socket: %w; set XDG_STATE_HOME to a folder on a local disk", err)
	}
	listener.SetUnlinkOnClose(false) // the name that it was bound by is gone
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.AcceptUnix()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				time.Sleep(time.Second) // out of descriptors
				continue
			}
			serving.Go(func() { serve(ctx, conn, answer) })
		}
	})
	return func() {
		cancel()
		_ = listener.Close()
		serving.Wait()
		_ = os.Remove(filepath.Join(dir, socketName))
	}, nil
}

func serve(ctx context.Context, conn *net.UnixConn, answer func(Request) (Reply, error)) {
	defer conn.Close() //nolint:errcheck // the client sees any failure
	var request Request
	var reply Reply
	_ = conn.SetReadDeadline(time.Now().Add(requestTime))
	err := json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&request)
	if err == nil {
		request.Peer, err = peerOf(conn)
	}
	if err == nil {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() {
			_ = conn.SetReadDeadline(time.Time{})
			_, _ = io.Copy(io.Discard, conn) // until the client goes
			cancel()
		}()
		context.AfterFunc(ctx, func() { _ = conn.SetWriteDeadline(time.Now().Add(time.Second)) })
		request.Ended, request.Send = ctx.Done(), func(r Reply) error { return json.NewEncoder(conn).Encode(r) }
		reply, err = answer(request)
	}
	if err != nil {
		reply.Error = quote.Text(err.Error())
	}
	_ = conn.SetWriteDeadline(time.Now().Add(requestTime))
	_ = json.NewEncoder(conn).Encode(reply)
}

// Send gives an order to the session whose folder is dir, and waits for it to be carried out.
func Send(dir string, request Request) (Reply, error) {
	for reply, err := range Replies(dir, request) {
		return reply, err
	}
	return Reply{}, errors.New("the session has ended")
}

// Replies is Send for an order that gets any number of replies. An error is the last of them.
func Replies(dir string, request Request) iter.Seq2[Reply, error] {
	return func(yield func(Reply, error) bool) {
		conn, err := reach(dir, func(address *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) })
		if err == nil {
			defer conn.Close()         //nolint:errcheck // the reply says how it went
			if request.Op == Pending { // a session that is suspended must not keep a person from answering the others
				_ = conn.SetDeadline(time.Now().Add(pendingTime))
			}
			err = json.NewEncoder(conn).Encode(request)
		}
		for decoder := json.NewDecoder(conn); err == nil; {
			var reply Reply
			if err = decoder.Decode(&reply); err == io.EOF {
				return
			} else if reply.Error != "" {
				yield(reply, errors.New(string(reply.Error)))
				return
			} else if err == nil && !yield(reply, nil) {
				return
			}
		}
		yield(Reply{}, fmt.Errorf("cannot reach the session: %w", err))
	}
}
