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
	} else if options.Detach && !isDetached() {
		return detach()
	}
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	// A reader of standard error or of the log that goes away must not take the mount with it.
	signal.Ignore(syscall.SIGPIPE)
	point, err := claimMountpoint(options)
	if err != nil {
		return err
	}
	defer point.unclaim()
	defer func() { point.unmounter.Close() }()
	s, err := prepare(options.Options)
	if err != nil {
		return err
	}
	defer s.end()
	if err := s.checkPlaces(point.path, options.Rotation); err != nil {
		return err
	}
	var monitor *metrics.Server
	if options.Listen != "" {
		if monitor, err = metrics.Listen(options.Listen); err != nil {
			return err
		}
		defer monitor.Close()
		s.logging.Observe = monitor.Count
	}
	if err := s.mount(point, options); err != nil {
		return err
	}
	if options.AllowOther && isDynamic() {
		s.options.Warn(dynamicWarning)
	}
	if warning := openNetworkWarning(s.pipeline); warning != "" {
		s.options.Warn(warning)
	}
	if monitor != nil {
		monitor.Ready.Store(true)
	}
	s.options.Warn(fmt.Sprintf("serving %s at %s as session %s", quote.Single(s.Root), quote.Single(point.path), s.live.ID))
	if err := s.announce(options.Detach); err != nil {
		return errors.Join(err, point.detach())
	}
	return s.await(signals, point)
}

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

func (s *session) mount(point *mountpoint, options MountOptions) error {
	s.logging.Rotation = options.Rotation
	if err := s.begin(point.path); err != nil {
		return err
	}
	device, err := point.attach(options.AllowOther)
	if err != nil {
		return err
	}
	if err := jail.ConfineServer(jail.ServerNeeds{Unmount: point.unmounter.UsesSyscall()}); err != nil {
		return errors.Join(err, syscall.Close(device), point.detach())
	}
	if err = s.serve(device, options.Owner); err != nil {
		return errors.Join(err, point.detach())
	}
	point.fetchRootAttributes()
	return nil
}

func (s *session) await(signals <-chan os.Signal, point *mountpoint) error {
	for {
		select {
		case <-s.server.Done():
			return nil
		case received := <-signals:
			if received != syscall.SIGHUP {
				return point.detach()
			}
			reply, err := s.reload()
			if err != nil {
				s.options.Warn(err.Error())
				continue
			}
			for _, line := range reply.Lines() {
				s.options.Warn(line)
			}
		}
	}
}
