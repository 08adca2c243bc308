package tests

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// smallDisk mounts a tmpfs of the given size on dir.
func smallDisk(t *testing.T, dir, size string) {
	t.Helper()
	must(t, os.MkdirAll(dir, 0o755))
	must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "size="+size))
	t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
}

func TestAKilledServerKeepsWhatWasSyncedAndHangsNobody(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open("", nil)
		writer := s.Inside(`i=0; while i=$((i+1)); echo $i | dd of=data oflag=append conv=notrunc,fsync status=none; do echo $i; done; exit 3`)
		acknowledged, err := writer.StdoutPipe()
		must(t, err)
		must(t, writer.Start())
		server := writer.Process
		synced := 0
		if s.Mounted != nil {
			server = s.Mounted.Server.Process
		}
		for lines := bufio.NewScanner(acknowledged); lines.Scan(); {
			synced++
			if synced == 30 {
				must(t, server.Kill())
			}
		}
		_ = writer.Wait()
		if s.Mounted != nil {
			equal(t, "the writer's status", writer.ProcessState.ExitCode(), 3)
			contains(t, s.Finish(s.Command("ls", s.Mounted.Dir)).Stderr, "not connected")
			equal(t, "unmounting what is left", s.Do("unmount", s.Mounted.Dir), testbed.Result{})
			s.Mounted.Wait()
		}
		equal(t, "what was synced", s.Host(fmt.Sprint("head -n ", synced, " data")), s.Host(fmt.Sprint("seq ", synced)))
		if records := len(s.Log()); records < synced {
			t.Errorf("%d records for %d changes", records, synced)
		}
	})
}

func TestAFullTreeSaysSoAndLosesNothing(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", nil)
	smallDisk(t, s.Root, "1m")
	s.Host("seq 20000 > kept")
	kept := s.Host("cat kept")
	s.Mount()
	for _, script := range []string{"cat /dev/zero > big", "sed -i s/1/2/ kept", "cp kept copy", "fallocate -l 1M reserved"} {
		r := s.Sh(script)
		contains(t, r.Stderr, "No space left on device")
		omits(t, r.Stderr, "sandboxfs:")
	}
	s.Holds("kept", kept)
	equal(t, "size inside", s.Works("wc -c < big"), s.Host("wc -c < big"))
	s.Works("rm big; cp kept copy")
	s.Holds("copy", kept)
}

func TestAFullLogRefusesChangesUntilThereIsRoom(t *testing.T) {
	s := testbed.Self().NewSandbox(t, testbed.Example(t), testbed.Sample(t))
	disk := filepath.Join(s.Home, "disk")
	smallDisk(t, disk, "64k")
	s.Flags = append(s.Flags, "--log", filepath.Join(disk, "log.jsonl"))
	s.Mount()
	s.Works("mkdir new")
	s.Host(`cat /dev/zero > "$HOME/disk/filler" 2>/dev/null || true`)
	s.Sh("i=0; while mkdir new/$i; do i=$((i+1)); done") // until the log's last page is full too
	for _, script := range []string{"mkdir new/more", "echo x > filed/README.txt", "rm filed/README.txt", "mv filed moved", "chmod 600 .index.json",
		"touch fresh"} {
		s.Refuses(script, "the log cannot be written")
	}
	s.Refuses("rm originals/a.csv", "denies mutate-structure")
	s.Works("cat originals/a.csv; ls -R")
	s.Host(`rm "$HOME/disk/filler"`)
	s.Works("mkdir new/last")
	made := 0
	for _, record := range s.Log() {
		if record["op"] == "mkdir" {
			made++
		}
	}
	equal(t, "records of the folders that exist", fmt.Sprintln(made), s.Host("find new | wc -l"))
}

func TestAFullStderrPipeHoldsUpNobody(t *testing.T) {
	s, _ := mounted(t, testbed.Example(t), testbed.Sample(t))
	unread, stderr, err := os.Pipe()
	must(t, err)
	defer unread.Close() //nolint:errcheck // never read
	size, err := unix.FcntlInt(stderr.Fd(), unix.F_GETPIPE_SZ, 0)
	must(t, err)
	_, err = stderr.Write(make([]byte, size))
	must(t, err)
	// perl prints nothing itself, so only the server could block on the pipe.
	cmd := s.Inside(`for i in 1 2 3 4 5; do perl -e 'unlink "originals/a.csv" or print "refused\n"'; done`)
	cmd.Stderr = stderr
	out, err := cmd.Output()
	must(t, err)
	must(t, stderr.Close())
	equal(t, "answers", string(out), strings.Repeat("refused\n", 5))
	s.Refuses("rm .index.json", "denies delete")
}

func TestSlowSixtyFourProcessesAtOnce(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(testbed.Example(t), testbed.Sample(t))
		r := s.Sh(`for p in $(seq 64); do ( set -e
			for i in 1 2 3; do
				mkdir -p w/$p/a; seq 1000 > w/$p/a/f; sed -i s/^1$/$p/ w/$p/a/f; mv w/$p/a w/$p/$i; echo $p >> shared
				ls w > /dev/null; ! rm originals/a.csv
			done ) & done; wait`)
		equal(t, "refusals", strings.Count(r.Stderr, "cannot remove 'originals/a.csv'"), 64*3)
		contains(t, r.Stderr, "policy denied delete on 'originals/a.csv'") // not counted, because the server drops a message if the pipe stays full
		equal(t, "results", s.Host("wc -l < shared; find w -type f | wc -l; cat w/*/*/f | wc -l; head -qn1 w/*/*/f | sort -u | wc -l"), "192\n192\n192000\n64\n")
	})
}

func TestAFloodOfRefusalsIsCountedInLittleSpace(t *testing.T) {
	s, m := mounted(t, testbed.Example(t), testbed.Sample(t), "--notify=off")
	if !testbed.Race() {
		must(t, unix.Prlimit(m.Server.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: 256 << 20, Max: 256 << 20}, nil))
	}
	const repeats, distinct = 50_000, 20_000
	for range repeats {
		fails(t, "unlink", unix.Unlink(m.Path("originals/a.csv")), unix.EACCES)
	}
	for i := range distinct {
		fails(t, "mkdir", unix.Mkdir(m.Path("originals/new"+strconv.Itoa(i)), 0o755), unix.EACCES)
	}
	s.Unmount()
	lines := map[any]int{}
	counted := map[any]int{}
	for _, record := range s.Log() {
		count, _ := record["count"].(float64)
		lines[record["op"]]++
		counted[record["op"]] += max(int(count), 1)
	}
	equal(t, "repeats", counted["unlink"], repeats)
	equal(t, "distinct refusals", counted["mkdir"], distinct)
	if lines["unlink"] > repeats/100 {
		t.Errorf("%d lines for one refusal, repeated", lines["unlink"])
	}
}

func TestAPathPastTheLimitIsRefusedAndItsTreeCanStillBeRemoved(t *testing.T) {
	s, m := mounted(t, "", nil)
	dir, err := unix.Open(m.Dir, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	depth := 0
	for ; err == nil; depth++ {
		parent := dir
		err = unix.Mkdirat(parent, "d", 0o755)
		if err == nil {
			dir, err = unix.Openat(parent, "d", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		}
		must(t, unix.Close(parent))
	}
	fails(t, "past the limit", err, syscall.ENAMETOOLONG)
	equal(t, "folders made", depth-1, 2048) // the deepest directory's path is 4,095 bytes long
	s.Works("rm -r d")
	s.Lacks("d")
}
