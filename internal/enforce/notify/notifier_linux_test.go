package notify

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func fill(t *testing.T, w *os.File) {
	fd := int(w.Fd())
	testbed.Must(t, unix.SetNonblock(fd, true))
	for writeFile(fd, make([]byte, 1024)) == nil {
	}
	testbed.Must(t, unix.SetNonblock(fd, false))
}

func TestAFullDestinationSilencesNoOtherAndIsLetGo(t *testing.T) {
	for name, ends := range map[string]ends{"pipe": pipe, "socket pair": socketPair, "terminal": terminal(unix.ICANON)} {
		t.Run(name, func(t *testing.T) {
			full, w := ends(t)
			if name == "terminal" {
				testbed.Must(t, unix.IoctlSetInt(int(w.Fd()), unix.TCXONC, unix.TCOOFF))
			}
			fill(t, w)
			stuck := start(t, w)
			r, w := pipe(t)
			other, n := start(t, w), NewNotifier()
			flags := drain(openFile(t, procPath(stuck.PID, "fdinfo/2"), os.O_RDONLY))
			var callers sync.WaitGroup
			for i := range 2 * maxWorkers {
				callers.Go(func() { n.Tell(Process{stuck.PID, strconv.Itoa(i)}, "why") })
			}
			callers.Wait()
			tell(n, Process{}, "only wait for the workers")
			tell(n, other.Process, "why")
			if after := drain(openFile(t, procPath(stuck.PID, "fdinfo/2"), os.O_RDONLY)); after != flags {
				t.Errorf("%q became %q", flags, after)
			}
			stuck.stop()
			other.stop()
			if strings.Contains(drain(full), "why") || drain(r) != "why\n" {
				t.Error("the wrong process was told")
			}
		})
	}
}

func TestALateWorkerStillTellsAProcessThatExitsAtOnce(t *testing.T) {
	r, w := pipe(t)
	c, n := start(t, w), NewNotifier()
	for range maxWorkers {
		n.workers <- struct{}{}
	}
	time.AfterFunc(5*writeTimeout, func() { <-n.workers })
	n.Tell(c.Process, "why")
	c.stop()
	if got := drain(r); got != "why\n" {
		t.Errorf("got %q", got)
	}
}

func TestAMissingReaderOrProcessHarmsAndLeaksNothing(t *testing.T) {
	for _, ends := range []ends{pipe, socketPair, terminal(unix.ICANON)} {
		r, w := ends(t)
		c, n := start(t, w), NewNotifier()
		testbed.Must(t, r.Close())
		before := descriptors(t)
		tell(n, c.Process, "why")
		if after := descriptors(t); after > before {
			t.Errorf("%d descriptors became %d", before, after)
		}
		c.stop()
		tell(n, c.Process, "gone")
	}
}

func TestNothingIsWrittenAfterClose(t *testing.T) {
	r, w := pipe(t)
	c, n := start(t, w), NewNotifier()
	n.Close()
	n.Tell(c.Process, "why")
	n.Close()
	c.stop()
	if got := drain(r); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestSplicingWritesAndDoesNotBlock(t *testing.T) {
	r, w := pipe(t)
	testbed.Must(t, splicePipe(int(w.Fd()), []byte("why\n")))
	fill(t, w)
	if err := splicePipe(int(w.Fd()), []byte("again\n")); !errors.Is(err, unix.EAGAIN) {
		t.Errorf("a full pipe gave %v", err)
	}
	testbed.Must(t, w.Close())
	if got := strings.TrimRight(drain(r), "\x00"); got != "why\n" {
		t.Errorf("got %q", got)
	}
}

func TestAMessageIsOneLineThatKeepsItsReason(t *testing.T) {
	msg := string(message("a\n" + strings.Repeat("é", maxMessage) + ": reason"))
	if len(msg) > maxMessage || !utf8.ValidString(msg) || !strings.HasPrefix(msg, `a\né`) || !strings.HasSuffix(msg, "é: reason\n") {
		t.Errorf("got %q", msg)
	}
}

func TestAProcessHearsAFewLinesAndMoreAfterAQuietSpell(t *testing.T) {
	var memory rateLimiter
	var got []string
	start := time.Now()
	refuse := func(pid int, after time.Duration, lines ...string) {
		for _, line := range lines {
			if line, ok := memory.next(Process{PID: pid}, line, start.Add(after)); ok {
				got = append(got, line)
			}
		}
	}
	refuse(1, 0, "a", "a", "b", "a", "c", "d", "e", "e", "f", "g")
	refuse(2, 0, "other")
	refuse(1, quietPeriod/2, "h")
	refuse(1, quietPeriod, "i")
	refuse(1, 2*quietPeriod, "a")
	if want := []string{"a", "b", "c", "d", "e", overflowLine, "other", "a"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	for pid := range 3 * maxProcesses {
		refuse(pid, 0, "a")
	}
	if len(memory.processes) > maxProcesses {
		t.Errorf("%d processes are remembered", len(memory.processes))
	}
}

func BenchmarkTellThroughAPipe(b *testing.B) {
	r, w := pipe(b)
	go drain(r)
	c, n := start(b, w), NewNotifier()
	for i := 0; b.Loop(); i++ {
		n.Tell(Process{c.PID, strconv.Itoa(i)}, "why")
	}
}
