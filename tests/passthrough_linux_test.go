package tests

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

var largeContent = strings.Repeat("0123456789abcdef", 1<<17)

func TestALargeFileBypassesTheServerAsRoot(t *testing.T) {
	testbed.NeedRoot(t)
	s, m := mounted(t, "", files{"old": largeContent, "rewritten": "small"})
	// History must see each write to a file that keeps its old content, so only these two are passed through.
	reader := openFile(t, m.Path("old"), os.O_RDONLY)
	writer := openFile(t, m.Path("rewritten"), os.O_WRONLY|os.O_TRUNC)
	_, err := writer.WriteString("A") // the first write asks the server about capabilities
	must(t, err)
	must(t, m.Server.Process.Kill())
	m.Wait()
	if _, err := reader.ReadAt(make([]byte, 1), 1<<20); err != nil {
		testbed.Missing(t, "FUSE passthrough (Linux 6.9): "+err.Error())
	}
	_, err = writer.WriteString("B")
	must(t, err)
	s.Holds("rewritten", "AB")
}

func TestAReadersPassthroughGivesAnAppenderNoWayToOverwrite(t *testing.T) {
	s, m := mounted(t, `rules: [{path: logs, allow: [read, search, append, move]}]`, files{"large": largeContent, "logs/": ""}, "--notify=off")
	reader := openFile(t, m.Path("large"), os.O_RDONLY)
	must(t, os.Rename(m.Path("large"), m.Path("logs/large")))
	appender := openFile(t, m.Path("logs/large"), os.O_WRONLY|os.O_APPEND)
	_, err := appender.WriteString("end")
	must(t, err)
	_, _ = unix.Pwritev2(int(appender.Fd()), [][]byte{[]byte("!")}, 0, unix.RWF_NOAPPEND)
	_, err = unix.FcntlInt(appender.Fd(), unix.F_SETFL, 0)
	must(t, err)
	_, err = unix.Pwrite(int(appender.Fd()), []byte("X"), 0)
	fails(t, "without O_APPEND", err, syscall.EACCES)
	if both, err := os.OpenFile(m.Path("logs/large"), os.O_RDWR|os.O_APPEND, 0); err == nil {
		if _, err := unix.Mmap(int(both.Fd()), 0, 1, unix.PROT_WRITE, unix.MAP_SHARED); err == nil {
			t.Error("an append-only file was mapped for writing")
		}
		must(t, both.Close())
	}
	equal(t, "the old content", s.Host("head -c 2097155 logs/large"), largeContent+"end")
	tail := make([]byte, 3)
	_, err = reader.ReadAt(tail, int64(len(largeContent)))
	must(t, err)
	equal(t, "what the reader sees", string(tail), "end")
}

func TestHandlesOfEveryKindShareOneContent(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open("", files{"small": "aaaa", "large": largeContent})
		for _, name := range []string{"small", "large"} {
			equal(t, name, s.Works(`perl -e '
				sub show { sysseek $_[0], 0, 0; sysread $_[0], my $text, 4; print "$text " }
				sub put { sysseek $_[0], 0, 0; syswrite $_[0], $_[1] or die $! }
				for my $order ([0, 1, 2], [1, 0, 2], [2, 1, 0]) {
					my @f; sysopen $f[$_], $ARGV[0], $_ or die $! for @$order;
					put $f[1], "1111"; show $f[0]; show $f[2]; put $f[2], "2222"; show $f[0]; put $f[1], "3333"; show $f[2];
				}' `+name+"; head -c4 "+name), strings.Repeat("1111 1111 2222 3333 ", 3)+"3333")
		}
	})
}

func TestAMappingThatOutlivesItsPassedThroughHandleStillCountsAsOpen(t *testing.T) {
	s, m := mounted(t, testbed.Example(t), files{"large": largeContent, "inbox/": ""})
	f := openFile(t, m.Path("large"), os.O_RDWR)
	mapped, err := unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	must(t, err)
	must(t, f.Close())
	s.Refuses("mv large inbox/", "it is open in a way")
	must(t, unix.Munmap(mapped))
	s.Works("mv large inbox/")
}

func TestAReaderIsNotTakenForTheWriterThatWasPassedThroughBeforeIt(t *testing.T) {
	s, m := mounted(t, `rules: [{path: inbox, allow: [read, search, move]}]`, files{"large": largeContent, "inbox/": ""})
	writer := openFile(t, m.Path("large"), os.O_RDWR)
	openFile(t, m.Path("large"), os.O_RDONLY)
	must(t, writer.Close())
	must(t, os.Rename(m.Path("large"), m.Path("inbox/large")))
	s.Holds("inbox/large", largeContent)
}
