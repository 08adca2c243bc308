package audit

import "io"

// Follow gives a reader of a growing log, so that [Read] waits for the rest of a
// half-written line. At the end of r it calls wait, which reports whether more may come.
func Follow(r io.Reader, wait func() (more bool, err error)) io.Reader {
	return &follower{log: r, wait: wait, more: true}
}

type follower struct {
	log  io.Reader
	wait func() (bool, error)
	more bool
}

// Read waits at the end of the log. After the writer has exited it reads once more, to get the writer's last lines.
func (f *follower) Read(p []byte) (int, error) {
	for {
		n, err := f.log.Read(p)
		if err != io.EOF || !f.more {
			return n, err
		}
		if n > 0 {
			return n, nil
		}
		f.more, err = f.wait()
		if err != nil {
			return 0, err
		}
	}
}
