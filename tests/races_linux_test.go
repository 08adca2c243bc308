package tests

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// raceRounds is the least number of rounds in each race.
const raceRounds = 3000

// meanwhile calls round at least raceRounds times, while each of others runs in a loop of its own. The scheduler decides
// whether they overlap, so the rounds go on until round reports that they have overlapped often enough.
func meanwhile(round func(i int) (enough bool), others ...func()) {
	var done atomic.Bool
	var running sync.WaitGroup
	for _, other := range others {
		running.Go(func() {
			for !done.Load() {
				other()
				runtime.Gosched()
			}
		})
	}
	defer running.Wait()
	defer done.Store(true)
	for i := range 50 * raceRounds {
		if round(i) && i >= raceRounds {
			return
		}
	}
}

func exchange(dir, a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, filepath.Join(dir, a), unix.AT_FDCWD, filepath.Join(dir, b), unix.RENAME_EXCHANGE)
}

// meddle reads the name f in dir, and makes one kind of change to it, chosen by round. It follows no
// symlink itself, so an operation can land outside dir only if the server follows one.
func meddle(dir, round int) (read string, worked bool) {
	const noFollow = unix.O_NOFOLLOW | unix.O_CLOEXEC
	if fd, err := unix.Openat(dir, "f", unix.O_RDONLY|noFollow, 0); err == nil {
		buf := make([]byte, 64)
		n, _ := unix.Read(fd, buf)
		read = string(buf[:max(n, 0)])
		_ = unix.Close(fd)
	}
	var err error
	switch round % 7 {
	case 0, 1:
		var fd int
		fd, err = unix.Openat(dir, "f", unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC|noFollow, 0o644)
		if err == nil {
			_, _ = unix.Write(fd, []byte("meddled"))
			err = errors.Join(unix.Fchmod(fd, 0o600), unix.Fsetxattr(fd, "user.a", nil, 0), unix.Close(fd))
		}
	case 2:
		err = unix.UtimesNanoAt(dir, "f", make([]unix.Timespec, 2), unix.AT_SYMLINK_NOFOLLOW)
	case 3:
		err = errors.Join(unix.Linkat(dir, "f", dir, "g", 0), unix.Unlinkat(dir, "g", 0))
	case 4:
		err = errors.Join(unix.Mkdirat(dir, "sub", 0o755), unix.Unlinkat(dir, "sub", unix.AT_REMOVEDIR))
	case 5:
		err = errors.Join(unix.Renameat(dir, "f", dir, "h"), unix.Renameat(dir, "h", dir, "f"))
	case 6:
		err = unix.Unlinkat(dir, "f", 0)
	}
	return read, err == nil
}

func TestRaceSwappingAFolderForASymlinkTouchesNothingBehindIt(t *testing.T) {
	for _, swapper := range []string{"inside", "host"} {
		for _, behind := range []string{"../outside", "vault"} {
			t.Run(swapper+" to "+filepath.Base(behind), func(t *testing.T) {
				s, m := mounted(t, `rules: [{path: vault, deny: [read, mutate-content, mutate-structure]}]`,
					files{"d/in/f": "plain", "link": "-> " + behind, behind + "/in/f": "SECRET", behind + "/f": "SECRET"}, "--notify=off")
				before := testbed.TakeSnapshot(t, filepath.Join(s.Root, behind))
				dirs := []*os.File{openFile(t, m.Path("d"), os.O_RDONLY), openFile(t, m.Path("d/in"), os.O_RDONLY)}
				var swaps, worked atomic.Int64
				raced := func() bool { return swaps.Load() >= 100 && worked.Load() >= 100 }
				meanwhile(func(i int) bool {
					for _, dir := range dirs {
						read, ok := meddle(int(dir.Fd()), i)
						if ok {
							worked.Add(1)
						}
						omits(t, read, "SECRET")
					}
					if swapper == "host" { // the host's swap can make the old descriptor stale, so open the directory again
						if fresh, err := os.OpenFile(m.Path("d"), os.O_RDONLY|unix.O_NOFOLLOW, 0); err == nil {
							_ = dirs[0].Close()
							dirs[0] = fresh
						}
					}
					return raced()
				}, func() {
					if exchange(map[string]string{"inside": m.Dir, "host": s.Root}[swapper], "d", "link") == nil {
						swaps.Add(1)
					}
				})
				_ = dirs[0].Close()
				equal(t, "behind the symlink", before.Diff(testbed.TakeSnapshot(t, filepath.Join(s.Root, behind))), "")
				if !raced() {
					t.Errorf("there was no race: %d swaps, %d operations that worked", swaps.Load(), worked.Load())
				}
			})
		}
	}
}

func TestRaceAFileMovedIntoProtectionIsNeverWrittenThere(t *testing.T) {
	for _, moved := range []string{"d/f", "d"} {
		t.Run(moved, func(t *testing.T) {
			s, m := mounted(t, testbed.Example(t), files{"d/f": "", "inbox/d/": ""}, "--notify=off")
			if moved == "d" {
				s.Host("rmdir inbox/d")
			}
			size := func() int64 {
				info, err := os.Stat(filepath.Join(s.Root, "inbox/d/f"))
				must(t, err)
				return info.Size()
			}
			var writing sync.RWMutex
			var writes atomic.Int64
			writer := func() {
				writing.RLock()
				defer writing.RUnlock()
				if f, err := os.OpenFile(m.Path("d/f"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
					runtime.Gosched()
					if _, err := f.WriteString("x"); err == nil {
						writes.Add(1)
					}
					_ = f.Close()
				}
			}
			arrivals := 0
			raced := func() bool { return writes.Load() >= 100 && arrivals >= 100 }
			meanwhile(func(int) bool {
				if unix.Rename(m.Path(moved), m.Path("inbox/"+moved)) != nil {
					return raced()
				}
				arrivals++
				arrived := size()
				writing.Lock() // every write that began before the rename has now ended
				equal(t, "size in the inbox", size(), arrived)
				writing.Unlock()
				must(t, unix.Rename(m.Path("inbox/"+moved), m.Path(moved)))
				return raced()
			}, writer)
			if !raced() {
				t.Errorf("there was no race: %d writes, %d moves", writes.Load(), arrivals)
			}
		})
	}
}

func TestRaceRenamesNeverLoseAnOpenFileOrAName(t *testing.T) {
	_, m := mounted(t, "", files{"a/sub/f": "content", "b/sub/f": "content", "saved": "version 0"})
	held := openFile(t, m.Path("a/sub/f"), os.O_RDONLY)
	dir := openFile(t, m.Path("a/sub"), os.O_RDONLY)
	read := func(name, prefix string) func() {
		return func() {
			if got, err := os.ReadFile(m.Path(name)); err != nil || !strings.HasPrefix(string(got), prefix) {
				t.Errorf("reading %s: %q, %v", name, got, err)
			}
		}
	}
	meanwhile(func(i int) bool {
		must(t, exchange(m.Dir, "a", "b"))
		must(t, os.WriteFile(m.Path("saved.tmp"), fmt.Append(nil, "version ", i), 0o644))
		must(t, os.Rename(m.Path("saved.tmp"), m.Path("saved")))
		must(t, errors.Join(os.WriteFile(m.Path("brief"), nil, 0o644), os.Remove(m.Path("brief"))))
		var st unix.Stat_t
		must(t, errors.Join(unix.Fstat(int(held.Fd()), &st), unix.Fstatat(int(dir.Fd()), "f", &st, 0)))
		return true
	}, read("a/sub/f", "content"), read("saved", "version "), read("saved", "version "), func() {
		if _, err := os.ReadFile(m.Path("brief")); err != nil {
			fails(t, "a name that comes and goes", err, unix.ENOENT)
		}
		// An exclusive create makes the kernel revalidate the name, without the folder's lock.
		_ = unix.Mkdir(m.Path("b/sub"), 0o755)
		if _, err := os.Stat(m.Path("saved")); err != nil {
			t.Error(err)
		}
	})
}
