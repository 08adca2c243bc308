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

// Read tries once more after the writer has gone, for what it wrote as it went.
func (f *follower) Read(p []byte) (int, error) {
	for {
		n, err := f.log.Read(p)
		if err != io.EOF || !f.more {
			return n, err
		} else if n > 0 {
			return n, nil
		}
		if f.more, err = f.wait(); err != nil {
			return 0, err
		}
	}
}
