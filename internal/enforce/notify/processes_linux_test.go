package notify

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func newProcesses(t testing.TB) *Processes {
	p := NewProcesses()
	t.Cleanup(p.Close)
	return p
}

func expectProcess(t *testing.T, p *Processes, tid int, want Process) {
	t.Helper()
	if got := p.Identify(uint32(tid)); got != want {
		t.Errorf("thread %d is %+v, want %+v", tid, got, want)
	}
}

func TestTheNameFollowsExecAndEndsWithTheProcess(t *testing.T) {
	p, c := newProcesses(t), start(t, nil)
	expectProcess(t, p, c.PID, Process{c.PID, "sh"})
	c.send(t, `exec sed -n -u '$!p' /proc/self/status -`)
	expectProcess(t, p, c.PID, Process{c.PID, "sed"})
	c.stop()
	expectProcess(t, p, c.PID, Process{})
	expectProcess(t, p, 0, Process{})
}

func TestANameCannotForgeAPid(t *testing.T) {
	c := start(t, nil)
	c.send(t, `printf '\nTgid:\t1\n' >/proc/$$/comm; echo`)
	expectProcess(t, newProcesses(t), c.PID, Process{c.PID, "\nTgid:\t1\n"})
}

func TestAReusedPidIsNotTakenForItsLastOwner(t *testing.T) {
	p, last, next := newProcesses(t), start(t, nil), start(t, nil)
	stale := openThread(last.PID)
	last.stop()
	// This is the cache as it would be had the kernel given both the same pid.
	stale.id = next.PID
	p.slots[next.PID%len(p.slots)].thread = stale
	expectProcess(t, p, next.PID, next.Process)
}

func ownThreads(t testing.TB) (tids []int) {
	tasks, err := os.ReadDir("/proc/self/task")
	testbed.Must(t, err)
	for _, task := range tasks {
		tid, _ := strconv.Atoi(task.Name())
		tids = append(tids, tid)
	}
	return tids
}

func TestEveryThreadIsKnownByItsProcessAndCloseLeaksNothing(t *testing.T) {
	comm, err := os.ReadFile("/proc/self/comm")
	testbed.Must(t, err)
	before, p := descriptors(t), NewProcesses()
	for _, tid := range ownThreads(t) {
		expectProcess(t, p, tid, Process{os.Getpid(), strings.TrimSpace(string(comm))})
	}
	p.Close()
	expectProcess(t, p, os.Getpid(), Process{})
	if after := descriptors(t); after > before {
		t.Errorf("%d descriptors became %d", before, after)
	}
}

func BenchmarkIdentify(b *testing.B) {
	for name, tid := range map[string]int{"leader": os.Getpid(), "thread": ownThreads(b)[1]} {
		b.Run(name, func(b *testing.B) {
			p := newProcesses(b)
			for b.Loop() {
				p.Identify(uint32(tid))
			}
		})
	}
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			thread := openThread(os.Getpid())
			thread.refresh()
			thread.close()
		}
	})
}
