package jail

// A file that output is redirected to belongs to the host. If it has content already, or is open
// for appending, the command gets a pipe to it.
//
// A new file is given to the command as it is, since it has nothing to lose, and some programs seek in their output.
// The command can then change the file's mode. So it may not use the setuid bit at all, and the file loses any
// new bits at the end. Until then nobody can execute it, because the server has it open for writing.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// outputs are the command's standard output and standard error.
type outputs struct {
	stdout, stderr *os.File
	cleanUps       []func() error
	// finish runs the clean-ups, the first time that it is called. Call it when nothing is left inside.
	finish func() error
}

func openOutputs() (*outputs, error) {
	o := &outputs{}
	o.finish = sync.OnceValue(o.cleanUp)
	var err error
	o.stdout, err = o.open(os.Stdout)
	if err != nil {
		return nil, err
	}
	// One pipe for both keeps their order.
	if isSameFile(os.Stdout, os.Stderr) && o.stdout != os.Stdout {
		o.stderr = o.stdout
		return o, nil
	}
	o.stderr, err = o.open(os.Stderr)
	if err != nil {
		return nil, errors.Join(err, o.finish())
	}
	return o, nil
}

// open returns what the command gets in place of file.
func (o *outputs) open(file *os.File) (*os.File, error) {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return file, err
	}
	flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0)
	if err != nil {
		return nil, err
	}
	if info.Size() == 0 && flags&unix.O_APPEND == 0 {
		o.cleanUps = append(o.cleanUps, func() error { return removeNewBits(file, info.Mode()) })
		return file, nil
	}
	relay, err := startRelay(file)
	if err != nil {
		return nil, err
	}
	o.cleanUps = append(o.cleanUps, relay.finish)
	return relay.writer, nil
}

func (o *outputs) cleanUp() error {
	var failures []error
	for _, cleanUp := range o.cleanUps {
		failures = append(failures, cleanUp())
	}
	return errors.Join(failures...)
}

// removeNewBits takes from a file's mode the bits that earlier lacks. It adds none, since the user or the kernel may have removed those.
func removeNewBits(file *os.File, earlier fs.FileMode) error {
	info, err := file.Stat()
	if err == nil && info.Mode()&^earlier != 0 {
		err = file.Chmod(info.Mode() & earlier)
	}
	if err != nil {
		return fmt.Errorf("cannot restore the mode of the output file: %w; check it with ls -l", err)
	}
	return nil
}

func isSameFile(a, b *os.File) bool {
	aInfo, aErr := a.Stat()
	bInfo, bErr := b.Stat()
	return aErr == nil && bErr == nil && os.SameFile(aInfo, bInfo)
}

// hasOutputFile reports whether this process's standard output or standard error is a regular file.
func hasOutputFile() bool {
	return slices.ContainsFunc([]*os.File{os.Stdout, os.Stderr}, func(file *os.File) bool {
		info, err := file.Stat()
		return err == nil && info.Mode().IsRegular()
	})
}
