package tests

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestFollowingEndsWithTheSession(t *testing.T) {
	for _, ending := range []string{"ended", "crashed"} {
		t.Run(ending, func(t *testing.T) {
			log := filepath.Join(t.TempDir(), "shared.jsonl")
			s, m := mounted(t, "", nil, "--session", "followed", "--log", log)
			follower := s.Command("sandboxfs", "log", "--follow")
			pipe, err := follower.StdoutPipe()
			must(t, err)
			must(t, follower.Start())
			lines := bufio.NewReader(pipe)
			for _, name := range []string{"first", "second"} {
				equal(t, "a session that shares the log", s.Do("run", "--root", t.TempDir(), "--log", log, "--", "mkdir", "other-"+name).Status, 0)
				must(t, os.Mkdir(m.Path(name), 0o755))
				line, err := lines.ReadString('\n')
				must(t, err)
				contains(t, line, "mkdir    "+name)
			}
			// A user whose working directory is in a mount is not inside a sandbox, so status must work there.
			contains(t, s.Works("sandboxfs status --json"), `"state":"live"`, `"changes":2`, `"mountpoint":"`+m.Dir)

			must(t, os.Mkdir(m.Path("last"), 0o755))
			if ending == "crashed" {
				must(t, m.Server.Process.Kill())
				m.Wait()
			} else {
				s.Unmount()
			}
			rest, err := io.ReadAll(lines)
			must(t, err)
			must(t, follower.Wait())
			contains(t, string(rest), "mkdir    last")
			contains(t, s.Do("status", "--json").Stdout, `"state":"`+ending+`"`, `"changes":3`)
		})
	}
}

func TestALogThatIsAPipeIsNotWaitedFor(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", nil)
	s.Host("sandboxfs run --log ../log -- true; rm ../log; mkfifo ../log")
	contains(t, s.Do("status").Stdout, "is not a plain file")
	equal(t, "log's status", s.Do("log").Status, 2)
}
