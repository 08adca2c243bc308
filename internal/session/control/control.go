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
	"slices"
	"sync"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
)

const (
	socketName     = "control"
	maxRequest     = 4096
	requestTimeout = 5 * time.Second
	pendingTimeout = 2 * time.Second
)

// The values of Request.Op.
const (
	// Reload reads the policy again.
	Reload = "reload"
	// Locate asks for a path to the backing directory of a root that is covered by its own mount.
	Locate = "locate"
	// Pending lists the open requests, and Approve and Reject answer one.
	Pending = "pending"
	Approve = "approve"
	Reject  = "reject"
	// Checkpoint marks this moment for diff and undo.
	Checkpoint = "checkpoint"
	// Watch gets a reply whenever there are new records or the open requests change.
	// While a client watches, operations that need approval wait for an answer.
	Watch = "watch"
)

// Request is a client's command to the session.
type Request struct {
	Op string `json:"op"`
	// ID and Always are the arguments of Approve and Reject.
	ID     string `json:"id,omitempty"`
	Always bool   `json:"always,omitempty"`
	// Name is the argument of Checkpoint.
	Name quote.Text `json:"name,omitempty"`

	// Peer describes the sender, from the socket's SO_PEERCRED.
	Peer string `json:"-"`
	// Send sends an intermediate reply. Ended is closed once the client or the session has gone.
	Send  func(Reply) error `json:"-"`
	Ended <-chan struct{}   `json:"-"`
}

// Reply is the session's response to a Request.
type Reply struct {
	Error quote.Text `json:"error,omitempty"`
	// Policy is the hash of the policy that is now in force.
	Policy string `json:"policy,omitempty"`
	// Backing is a path to the root, for as long as the session lives.
	Backing string `json:"backing,omitempty"`
	// HandlesNowDenied are the open handles that the reloaded policy would refuse.
	HandlesNowDenied []audit.Record `json:"outlawed,omitempty"`
	// Changes say how the reloaded policy differs from the one before.
	Changes []quote.Text `json:"changes,omitempty"`
	// Notes are what a session would warn of if it started with that policy.
	Notes []quote.Text `json:"notes,omitempty"`
	// Open are the requests that have no answer.
	Open []approval.Request `json:"open,omitempty"`
	// For Watch, Records are the new log records, and Missed counts those that were dropped before them.
	// For Approve and Reject, Records holds the request that was answered.
	Records    []audit.Record      `json:"records,omitempty"`
	Missed     int                 `json:"missed,omitempty"`
	Checkpoint timeline.Checkpoint `json:"checkpoint,omitzero"`
}

// Lines formats the reply to Reload for the user.
func (r *Reply) Lines() []string {
	lines := []string{"reloaded the policy; it is now " + r.Policy}
	for _, note := range slices.Concat(r.Changes, r.Notes) {
		lines = append(lines, quote.Line(string(note)))
	}
	for _, record := range r.HandlesNowDenied {
		line := fmt.Sprintf("%s is open and keeps its right to %s, though %s", quote.Single(string(record.Path)), record.Tool, record.Reason)
		lines = append(lines, quote.Line(line))
	}
	return lines
}

// withSocketAddress calls act with an address for the control socket in dir. The socket's real path may be too long for
// a socket address, so on Linux the address goes through /proc/self/fd, and is valid only during the call.
func withSocketAddress[T any](dir string, act func(address *net.UnixAddr) (T, error)) (result T, err error) {
	folder, err := os.Open(dir)
	if err != nil {
		return result, err
	}
	defer folder.Close() //nolint:errcheck // opened only for its descriptor
	if runtime.GOOS == "linux" {
		dir = fmt.Sprint("/proc/self/fd/", folder.Fd())
	}
	return act(&net.UnixAddr{Net: "unix", Name: filepath.Join(dir, socketName)})
}

// Listen answers requests on a socket in dir until stop is called.
func Listen(dir string, answer func(Request) (Reply, error)) (stop func(), err error) {
	listener, err := withSocketAddress(dir, func(address *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", address) })
	if err != nil {
		return nil, fmt.Errorf("cannot make the session's control socket: %w; set XDG_STATE_HOME to a folder on a local disk", err)
	}
	listener.SetUnlinkOnClose(false) // the /proc/self/fd path that it was bound to is no longer valid
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.AcceptUnix()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil {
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
	_ = conn.SetReadDeadline(time.Now().Add(requestTimeout))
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
		request.Ended = ctx.Done()
		request.Send = func(r Reply) error { return json.NewEncoder(conn).Encode(r) }
		reply, err = answer(request)
	}
	if err != nil {
		reply.Error = quote.Text(err.Error())
	}
	_ = conn.SetWriteDeadline(time.Now().Add(requestTimeout))
	_ = json.NewEncoder(conn).Encode(reply)
}

// Send sends a request to the session whose directory is dir, and waits for its reply.
func Send(dir string, request Request) (Reply, error) {
	for reply, err := range Replies(dir, request) {
		return reply, err
	}
	return Reply{}, errors.New("the session has ended")
}

// Replies is Send for a request that gets any number of replies. The sequence ends after the first error.
func Replies(dir string, request Request) iter.Seq2[Reply, error] {
	return func(yield func(Reply, error) bool) {
		if err := exchange(dir, request, yield); err != nil {
			yield(Reply{}, fmt.Errorf("cannot reach the session: %w", err))
		}
	}
}

// exchange sends request, and yields each reply. It yields an error that the session reports, and returns an error of the connection.
func exchange(dir string, request Request, yield func(Reply, error) bool) error {
	conn, err := withSocketAddress(dir, func(address *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) })
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // the reply says how it went
	if request.Op == Pending {
		// A suspended session must not keep the user from answering the requests of other sessions.
		_ = conn.SetDeadline(time.Now().Add(pendingTimeout))
	}
	if err := json.NewEncoder(conn).Encode(request); err != nil {
		return err
	}
	decoder := json.NewDecoder(conn)
	for {
		var reply Reply
		err := decoder.Decode(&reply)
		if err == io.EOF {
			return nil
		}
		if reply.Error != "" {
			yield(reply, errors.New(string(reply.Error)))
			return nil
		}
		if err != nil {
			return err
		}
		if !yield(reply, nil) {
			return nil
		}
	}
}
