package tests

import (
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func withSettings(t *testing.T, s *testbed.Sandbox, config string) {
	files{".config/sandboxfs/config.yaml": config}.WriteIn(t, s.Home)
}

func TestPruneRemovesWhatHasExpiredAndNothingThatIsThePersons(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"root/a": "a", "gone/": "", "busy/": "", "home/.npm/": "", "home/.local/bin/": ""})
		prependPath(s, "/srv/home/.local/bin")
		const fill = "mkdir ~/.npm/sealed; touch ~/.npm/sealed/a ~/.local/bin/tool ~/notes; chmod 555 ~/.npm/sealed; "
		runWith(s, fill+"rm a", "--session", "old")
		runWith(s, "touch b", "--session", "placed", "--log", "/srv/home/placed.jsonl")
		runWith(s, fill, "--session", "orphan", "--root", "../gone")
		live := startPaused(t, s.Command("sandboxfs", "run", "-q", "--root", "../busy", "--session", "live", "--", "sh", "-c", fill+"touch c; echo; cat; ls ~/.npm"))
		s.Host("rmdir ../gone")

		equal(t, "while all is recent", answer(t, s, "prune"), "removed 0 bytes\n")
		const list = "cd ~/.local/state/sandboxfs; find . | sort"
		before := s.Host(list)
		foretold := answer(t, s, "prune", "--dry-run", "--keep", "0")
		contains(t, foretold, "history  old: ", "log      old: ", "session  placed: ", "layers   /srv/root: ", "home     /srv/gone: ")
		omits(t, foretold, "live", "busy")
		equal(t, "after a dry run", s.Host(list), before)
		equal(t, "the real run", answer(t, s, "prune", "--keep", "0"), strings.Replace(foretold, "would remove", "removed", 1))

		equal(t, "the live run's cache", live.finish(), "sealed\n")
		equal(t, "what is left", s.Host("cd ~/.local/state/sandboxfs; ls -A history sessions homes | cut -d- -f1 | xargs"),
			"history: live homes: busy root sessions: live\n")
		equal(t, "the home", s.Works("ls ~/notes ~/.local/bin/tool; ls ~/.npm"), "/srv/home/.local/bin/tool\n/srv/home/notes\n")
		equal(t, "the placed log", s.Do("log", "verify", "/srv/home/placed.jsonl").Status, 0)
	})
}

func TestTheOldestLogsAndLayersMakeWayAndUndoStillWorks(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), files{"root/a": "a", "second/": "", "home/.npm/": ""})
	const fill = "head -c 600k /dev/zero > ~/.npm/large; touch $(seq 20)"
	runWith(s, "rm a; "+fill, "--session", "one")
	runWith(s, fill, "--session", "two", "--root", "../second")
	withSettings(t, s, "prune: {max_log_size: 1KiB, max_layer_size: 1MiB}")
	said := answer(t, s, "prune")
	contains(t, said, "log      one: ", "logs are over 1 KiB", "layers   /srv/root: ")
	omits(t, said, "two", "second")
	contains(t, s.Do("log", "--session", "one").Stderr, "has been pruned")
	undone(t, s, 0, "--session", "one")
	s.Holds("a", "a")
	withSettings(t, s, "prune: {kep: 1d}")
	contains(t, s.Do("prune").Stderr, `did you mean "keep"?`)
}

func TestASessionPrunesByItself(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	runWith(s, "true", "--session", "old")
	withSettings(t, s, "prune: {keep: 1ms}")
	s.Host("touch -d '2 hours ago' ~/.local/state/sandboxfs/pruned")
	runWith(s, "true", "--session", "new")
	equal(t, "the sessions", s.Host("ls -A ~/.local/state/sandboxfs/sessions"), "new\n")
}

func TestAKeyOfTheUsersOwnMayResembleANewerSetting(t *testing.T) {
	s := withRepository(t, testbed.Ordinary())
	files{".config/sandboxfs/config.yaml": "profile: work\npruned: [a]\n"}.WriteIn(t, s.Home)
	equal(t, "output", runWith(s, "echo started").Stdout, "started\n")
}
