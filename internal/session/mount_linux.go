package session

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/audit/metrics"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// Mount serves the sandbox until it is unmounted, or until SIGINT or SIGTERM.
func Mount(options MountOptions) error {
	if err := options.check(); err != nil {
		return err
	}
	if options.Detach && !isDetached() {
		return startDetached()
	}
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	// The mount must survive if the reader of standard error or of the log goes away.
	signal.Ignore(syscall.SIGPIPE)
	point, err := lockMountpoint(options)
	if err != nil {
		return err
	}
	defer point.unlock()
	defer func() { point.unmounter.Close() }() // in a closure, because point.attach sets the field later
	s, err := newSession(options.Options, nil, nil)
	if err != nil {
		return err
	}
	defer s.stop()
	if err := s.checkLayout(point.path, options.Rotation); err != nil {
		return err
	}
	var monitor *metrics.Server
	if options.Listen != "" {
		monitor, err = metrics.Listen(options.Listen)
		if err != nil {
			return err
		}
		defer monitor.Close()
		s.logOptions.Observe = monitor.Count
	}
	if err := s.mount(point, options); err != nil {
		return err
	}
	if options.AllowOther && isDynamicallyLinked() {
		s.options.Warn(dynamicLinkWarning)
	}
	if warning := hostNetworkWarning(s.Pipeline); warning != "" {
		s.options.Warn(warning)
	}
	if monitor != nil {
		monitor.Ready.Store(true)
	}
	s.options.Warn(fmt.Sprintf("serving %s at %s as session %s", quote.Single(s.Root), quote.Single(point.path), s.live.ID))
	if err := s.announceReady(options.Detach); err != nil {
		return errors.Join(err, point.unmount())
	}
	return s.waitForUnmount(signals, point)
}

// check refuses flags that contradict each other.
func (o *MountOptions) check() error {
	toOutput := o.Log == audit.StandardOutput
	switch {
	case toOutput && o.Detach:
		return errors.New("with --detach nobody would read --log -; give --log a file")
	case toOutput && o.Rotation.MaxSize > 0:
		return errors.New("standard output cannot be rotated; leave out --log-max-size, or give --log a file")
	case o.Rotation.Keep < 0 || o.Rotation.Keep > 0 && o.Rotation.MaxSize == 0:
		return errors.New("--log-keep takes a number above zero, and needs --log-max-size")
	}
	return nil
}

// mount registers the session, makes the mount, confines this process, and starts to serve.
func (s *session) mount(point *mountpoint, options MountOptions) error {
	s.logOptions.Rotation = options.Rotation
	if err := s.register(point.path); err != nil {
		return err
	}
	device, err := point.attach(options.AllowOther)
	if err != nil {
		return err
	}
	if err := jail.ConfineServer(jail.ServerNeeds{Unmount: point.unmounter.UsesSyscall()}); err != nil {
		return errors.Join(err, syscall.Close(device), point.unmount())
	}
	if err := s.serve(device, options.Owner); err != nil {
		return errors.Join(err, point.unmount())
	}
	point.fetchRootAttributes()
	return nil
}

// waitForUnmount returns when the mount has gone. It reloads the policy on SIGHUP, and unmounts on any other signal.
func (s *session) waitForUnmount(signals <-chan os.Signal, point *mountpoint) error {
	for {
		select {
		case <-s.server.Done():
			return nil
		case received := <-signals:
			if received != syscall.SIGHUP {
				return point.unmount()
			}
			s.reloadAndReport()
		}
	}
}

func (s *session) reloadAndReport() {
	reply, err := s.reload()
	if err != nil {
		s.options.Warn(err.Error())
		return
	}
	for _, line := range reply.Lines() {
		s.options.Warn(line)
	}
}
