package notify

import "sync"

// Process is a thread group. Command is its comm: a short name that the process can choose.
type Process struct {
	PID     int
	Command string
}

// Processes finds the process behind a thread id. It is safe for concurrent use.
type Processes struct {
	// Thread ids are handed out in order, so those alive together seldom share a slot.
	slots [128]slot
}

type slot struct {
	mu     sync.Mutex // guards thread and closed
	thread *thread
	closed bool
}

// NewProcesses returns an empty cache, which will hold at most 128 descriptors.
func NewProcesses() *Processes { return &Processes{} }

// Identify returns the process that the thread belongs to, or the zero Process if tid is 0 or gone.
func (p *Processes) Identify(tid uint32) Process {
	if tid == 0 {
		return Process{}
	}
	s := &p.slots[tid%uint32(len(p.slots))]
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return Process{}
	}
	if s.thread != nil && s.thread.id == int(tid) && s.thread.refresh() {
		return s.thread.process
	}
	s.thread.close()
	s.thread = openThread(int(tid))
	if s.thread == nil || !s.thread.refresh() {
		return Process{}
	}
	return s.thread.process
}

// Close releases the cache. After that, Identify always returns the zero Process.
func (p *Processes) Close() {
	for i := range p.slots {
		s := &p.slots[i]
		s.mu.Lock()
		s.thread.close()
		s.thread = nil
		s.closed = true
		s.mu.Unlock()
	}
}
