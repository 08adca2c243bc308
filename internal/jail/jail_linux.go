package jail

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/replay"
)

// Jail is one confined command, from its namespaces to its end.
type Jail struct {
	config   Config
	init     *initProcess
	link     *link
	outputs  *outputs
	devices  []int
	timedOut atomic.Bool
}

// Starting is a jail whose init is starting in the background. That takes about as long as planning the mounts, so the two overlap.
type Starting struct {
	jail    *Jail
	err     error
	spawned chan struct{} // closed once jail and err may be read
}

// Begin starts init in the background. Follow it with Finish or Abandon.
func Begin() *Starting {
	s := &Starting{jail: &Jail{}, spawned: make(chan struct{})}
	s.err = checkStdio()
	if s.err == nil {
		// This looks at whether the files are empty, so it comes before the caller can print to them.
		s.jail.outputs, s.err = openOutputs()
	}
	if s.err != nil {
		close(s.spawned)
		return s
	}
	go func() {
		defer close(s.spawned)
		s.jail.init, s.jail.link, s.err = spawnInit(s.jail.outputs)
		if s.err != nil {
			_ = s.jail.outputs.finish() // nothing was written
		}
	}()
	return s
}

// Abandon ends init. It is safe after Finish, when it does what [Jail.Close] does.
func (s *Starting) Abandon() {
	<-s.spawned
	if s.err == nil {
		s.jail.Close()
	}
}

// Finish makes the FUSE superblocks. The command has not started, and nothing has touched the mount.
func (s *Starting) Finish(cfg Config) (*Jail, error) {
	<-s.spawned
	err := cmp.Or(cfg.check(), s.err)
	if err == nil {
		cfg.Hide, err = absolute(cfg.Hide)
	}
	if err == nil {
		s.jail.config = cfg
		s.jail.devices, err = createSuperblocks(s.jail.link, cfg.fuseMounts())
	}
	if err != nil {
		s.Abandon()
		return nil, err
	}
	return s.jail, nil
}

// Start is Begin and Finish.
func Start(cfg Config) (*Jail, error) { return Begin().Finish(cfg) }

// Devices returns the /dev/fuse descriptors, which are close-on-exec: the root's, and then each Served
// grant's. The caller serves them and closes them. Requests carry pids of the caller's namespace,
// and reads fail with ENODEV once the jail ends.
func (j *Jail) Devices() []int { return j.devices }

// Replay returns the link to a helper that makes calls on the root's mount. Call it once.
func (j *Jail) Replay() *replay.Client { return replay.NewClient(j.init.replaySocket) }

// Run finishes the view, starts the command, and returns when nothing is left inside. Call it once,
// when the device is being served. Meanwhile, signals to this process are passed to the command.
//
// The status is the command's, 128+N for signal N, or 126 or 127 as from env(1), with a line on
// standard error. An error means that the command could not be confined, that init failed, or that output was lost.
func (j *Jail) Run() (status int, err error) {
	job := newJob(j.link, j.init.process.Pid)
	defer job.end()
	defer func() {
		j.Close()
		err = cmp.Or(err, j.outputs.finish())
	}()
	if err := j.link.send(plan{Config: j.config, Group: job.group}); err != nil {
		return 0, fmt.Errorf("the sandbox ended before the command started: %w", err)
	}
	go job.forwardSignals()
	stopTimers := j.limitTime()
	defer stopTimers()
	// If init has ended, its report has the reason.
	if err := j.serveNetwork(); err != nil && !errors.Is(err, errInitEnded) {
		return 0, err
	}
	for {
		var r report
		err := j.link.receive(&r)
		switch {
		case err != nil:
			return j.init.outcome()
		case r.Failure != "":
			return 0, errors.New(r.Failure)
		case r.Stop != nil:
			job.suspend(*r.Stop)
		default:
			return r.Status, nil
		}
	}
}

// Close kills and reaps whatever is left. It is safe after Run, instead of it, or during it, when
// Run returns the status of SIGKILL. A process that is waiting for the answer to a FUSE request
// cannot die, so keep serving the device until Close returns, or close it first.
func (j *Jail) Close() {
	j.init.kill()
	_ = j.outputs.finish() // Run reports a failure
	j.link.close()
	j.init.fdSocket.close()
	release(j.init.replaySocket)
}

// exitStatus converts a wait status to the exit status that a shell would report.
func exitStatus(ws syscall.WaitStatus) int {
	if ws.Signaled() {
		return 128 + int(ws.Signal())
	}
	return ws.ExitStatus()
}

// release closes f and ignores the error. Use it only where a failed close loses nothing.
func release(f *os.File) { _ = f.Close() }
