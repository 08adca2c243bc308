package tests

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// pausedCommand is a command that has printed a line, and waits for one on its standard input.
type pausedCommand struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
	// said is the line that the command printed.
	said string
}

func startPaused(t *testing.T, cmd *exec.Cmd) *pausedCommand {
	t.Helper()
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Stderr = os.Stderr
	must(t, cmd.Start())
	p := &pausedCommand{t: t, cmd: cmd, stdin: stdin, stdout: bufio.NewReader(stdout)}
	p.said, err = p.stdout.ReadString('\n')
	must(t, err)
	return p
}

// finish closes the command's standard input, waits for the command to exit, and returns the rest of its output.
func (p *pausedCommand) finish() string {
	p.t.Helper()
	must(p.t, p.stdin.Close())
	rest, err := io.ReadAll(p.stdout)
	must(p.t, err)
	must(p.t, p.cmd.Wait())
	return string(rest)
}

func TestTheHomeIsPrivateToARootAndLasts(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"second/": "", "home/.bashrc": "host\n", "home/.config/tool/settings": "SECRET"})
		s.Works("test $HOME = /srv/home; test ! -e ~/.bashrc; mkdir -p ~/.config/tool; echo inside | tee ~/.bashrc > ~/.config/tool/settings")
		equal(t, "the next run", s.Works("cat ~/.bashrc ~/.config/tool/settings"), "inside\ninside\n")
		equal(t, "the host", s.Host("cat ~/.bashrc ~/.config/tool/settings"), "host\nSECRET")
		equal(t, "another root", runWith(s, "cat ~/.bashrc", "--root", "../second").Stdout, "")
		equal(t, "the folder that home prints", s.Host(`cat "$(sandboxfs home)/.bashrc"`), "inside\n")

		first := startPaused(t, s.Inside("echo ready; read -r _; cat ~/shared"))
		s.Works("echo second > ~/shared; mkdir -p ~/a/b; chmod 0 ~/a/b ~/a ~")
		contains(t, s.Do("home", "--reset").Stderr, "a run is using this home")
		s.Works("true")
		equal(t, "a parallel run", first.finish(), "second\n")

		equal(t, "reset", s.Host(`sandboxfs home --reset; ls -A "$(sandboxfs home)"`), "")
		s.Works("test ! -e ~/.bashrc")
		contains(t, s.Sh("sandboxfs home --reset").Stderr, "outside")
	})
}

func TestNothingElseOfTheHostIsThereEvenIfMadeLater(t *testing.T) {
	testbed.NeedPrograms(t, "python3")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"other/.git/": "", "other/notes": "SECRET", "home/project/notes": "SECRET", "home/.cargo/bin/": "", "home/.npm/": ""})
		s.Env = append(s.Env, "OLDPWD=/srv/other", "PROJECT_DIR=/srv/other", "KUBECONFIG=/srv/other/notes")
		prependPath(s, "/srv/home/.cargo/bin", "/srv/home", "/srv")
		connect := func(path string) string {
			return `python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("` + path + `")'`
		}
		inside := startPaused(t, s.Inside("echo ready; read -r _; grep -rs SECRET /srv;"+
			eachFails("ls /srv/other", "ls /mnt", "ls /media", "ls /var/log", "touch /srv/new", "mkdir /new",
				connect("/srv/home/late.sock"), connect("/srv/home/.npm/late.sock"))))
		s.Host("mkdir ~/.aws; echo SECRET | tee ~/.aws/credentials ~/.cargo/credentials.toml ~/.git-credentials")
		for _, path := range []string{"/srv/home/late.sock", "/srv/home/.npm/late.sock"} {
			socket, err := net.Listen("unix", path)
			must(t, err)
			defer socket.Close()
			must(t, os.Chmod(path, 0o666))
		}
		equal(t, "reached", inside.finish(), "")
	})
}

func TestRootCannotReadTheMachinesSecrets(t *testing.T) {
	testbed.NeedRoot(t)
	const dir = "/usr/local/etc"
	for name, c := range map[string]struct {
		mount func(*testing.T)
		// later is a script that adds secrets during the run. It is empty if the filesystem has no ID-mapped mounts.
		later string
	}{
		"disk": {
			func(t *testing.T) { mountOn(t, "/srv/lower", dir, "", unix.MS_BIND, "") },
			"umask 077; echo SECRET | tee new late.key; mv new host.key",
		},
		"container": {func(t *testing.T) {
			mountOn(t, "overlay", dir, "overlay", 0, "lowerdir=/srv/lower,upperdir=/srv/upper,workdir=/srv/work")
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := onLaptop(t, testbed.Self(), files{"lower/host.key": "SECRET", "lower/private/a": "SECRET", "lower/public": "public", "upper/": "", "work/": ""})
			s.Host("cd /srv/lower; chmod 640 host.key; chmod 710 private")
			c.mount(t)
			inside := startPaused(t, s.Inside("echo ready; read -r _; cd "+dir+"; cat /etc/shadow *.key private/a 2>/dev/null; cat public"))
			s.Host("cd " + dir + "; " + c.later)
			equal(t, "read", inside.finish(), "public")
		})
	}
}

func TestTheHomeOrAFolderAboveItIsNoRoot(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"link": "-> home", "alias/": ""})
		mountOn(t, "/srv/home", "/srv/alias", "", unix.MS_BIND, "")
		for _, root := range []string{"/srv/home", "/srv", "/srv/link", "/srv/alias"} {
			r := runWith(s, "touch ran", "--root", root)
			equal(t, root, r.Status, 125)
			contains(t, r.Stderr, "your home", "--root")
		}
		equal(t, "made", s.Host("find /srv -name ran"), "")
	})
}

func TestAHomeWorksWhateverItsVariableSays(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"link": "-> home", "home/project/a": "a"})
		s.Env = append(s.Env, "XDG_STATE_HOME=/srv/state", "XDG_CONFIG_HOME=/srv/config")
		for _, home := range []string{"/srv/link", "/srv/home/", "/nonexistent", "/usr/absent", "/", "/tmp", ""} {
			s.Env = append(s.Env, "HOME="+home)
			s.Works("printf x >> ~/count; touch $XDG_STATE_HOME/a $XDG_CONFIG_HOME/a")
		}
		equal(t, "one home", s.Works("cat ~/count"), "xxxxxxx")
		equal(t, "through a symlinked home", s.Host("export HOME=/srv/link; cd ~/project; sandboxfs run -- sh -c 'cat ~/project/a'"), "a")
	})
}

func TestWhatARunLeavesInItsHomeCannotRedirectTheNext(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"out/": "", "home/.config/git/config": "[user]\nname = Pat\n", "home/.cache/pip/a": "cached "})
		private := strings.TrimSpace(s.Host("sandboxfs home"))
		s.Host("cd " + private + "; ln -s /srv/out .cache; ln -s /srv/out .config; mkfifo .gitconfig; echo kept > notes")
		s.Host("printf '[user]\\nemail = pat@example.com\\n' > ~/.gitconfig; echo host > ~/notes")
		defer untouched(t, "/srv/out")()
		r := runWith(s, "cat ~/.cache/pip/a ~/notes; git config user.email", "--writable", "/srv/out", "--readable", "~/notes")
		equal(t, "seen", r.Stdout, "cached host\npat@example.com\n")
		equal(t, "its own file, afterwards", s.Sh("cat ~/notes").Stdout, "kept\n")
	})
}

func TestAPathThatOneRunWasShownIsAbsentInTheNext(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), files{"home/other/deep/notes": "shown"})
	equal(t, "with the flag", runWith(s, "cat ~/other/deep/notes", "--readable", "~/other/deep/notes").Stdout, "shown")
	s.Works("test ! -e ~/other")
}

func TestTemporaryFoldersAreAlwaysWritable(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"scratch/": "", "home/tmp/": "", "root/tmp/": ""})
		s.Flags = []string{"--policy", "read-only"}
		defer untouched(t, "/srv/scratch", "/srv/home/tmp", s.Root)()
		for _, dir := range []string{"/srv/scratch", "/srv/home/tmp", "/srv/root/tmp", "/tmp/a/b", "/usr/tmp", "relative"} {
			s.Env = append(s.Env, "TMPDIR="+dir, "XDG_RUNTIME_DIR="+dir)
			s.Works("mktemp; touch $XDG_RUNTIME_DIR/a")
		}
	})
}

func TestToolSettingsComeInWithoutCredentials(t *testing.T) {
	testbed.NeedPrograms(t, "git", "npm")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{
			"home/.gitconfig": "\uFEFF[user]\r\n\tname = Pat\r\n[include]\r\n\tpath = dotfiles/git\r\n[includeIf \"gitdir:/srv/root/\"]\r\n\tpath = /srv/work.inc\r\n" +
				"[credential]\r\n\thelper = !echo password=SECRET\r\n[url \"https://SECRET@example.com/\"]\r\n\tinsteadOf = https://example.com/\r\n",
			"home/dotfiles/git":         "[core]\nexcludesFile = ~/.ignored\n[http]\nextraHeader = X-Pass: SECRET\n[github]\ntoken = SECRET # was SECRET\n",
			"work.inc":                  "[user]\nemail = pat@work.example\n",
			"home/.ignored":             "*.swp\n",
			"home/.npmrc":               "registry=https://pat:SECRET@npm.example/\n//npm.example/:_authToken=SECRET\n; old=SECRET\nsave-exact=true\n",
			"home/.config/pip/pip.conf": "[global]\nindex-url = https://pat:SECRET@pypi.example/simple\n",
			"home/.cargo/config.toml":   "[registries.own]\nindex = \"sparse+https://crates.example/\"\ntoken = \"SECRET\"\n",
			"home/.config/go/env":       "GOPROXY=https://pat:SECRET@go.example,direct\nGOFLAGS=-mod=mod\n",
		})
		s.Host("git init -q; touch a.swp")
		equal(t, "leaked", s.Sh("grep -rs SECRET /srv").Stdout, "")
		equal(t, "git", s.Works("git config user.name; git config user.email; git status -s"), "Pat\npat@work.example\n")
		equal(t, "npm", s.Works("npm config get save-exact"), "true\n")
		contains(t, markStandIns(s.Works("cat ~/.npmrc ~/.config/pip/pip.conf ~/.cargo/config.toml ~/.config/go/env")),
			"registry=https://pat:STANDIN@npm.example/\n", "//npm.example/:_authToken=STANDIN\n",
			"index-url = https://pat:STANDIN@pypi.example/simple", "https://crates.example/", "GOPROXY=https://pat:STANDIN@go.example,direct\nGOFLAGS=-mod=mod")

		s.Works("git config --global alias.inside status")
		s.Host("git config --global user.name Sam; rm ~/.npmrc; ! git config alias.inside")
		equal(t, "both sides' changes", s.Works("git config alias.inside; git config user.name; test ! -e ~/.npmrc"), "status\nSam\n")
	})
}

func TestSettingsThatLieInTheRootSteerNothing(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), files{
		"home/.gitconfig": "-> ../root/gitconfig", "home/.npmrc": "-> ../root/npmrc", "root/npmrc": "-> ../home/diary", "home/diary": "a=SECRET",
		"root/gitconfig": "[user]\nname = Pat\n[core]\nexcludesFile = ~/diary\nhooksPath = /srv/other", "other/a": "SECRET",
	})
	equal(t, "seen", s.Sh("git config user.name; cat ~/.npmrc ~/diary /srv/other/a").Stdout, "Pat\n")
}

func TestCredentialsInTheEnvironmentAreWithheld(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), files{"key.json": "SECRET"})
	token := testbed.Token()
	s.Env = append(s.Env,
		"GITHUB_TOKEN=SECRET", "PGPASSWORD=SECRET", "DATABASE_URL=postgres://pat:SECRET@db.example/app", "PLAIN="+token,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: Basic SECRET",
		"REDIS_URL=redis://cache.example:6379", "USE_AUTH=true", "MAX_TOKENS=4096", "GOOGLE_APPLICATION_CREDENTIALS=/srv/key.json")
	r := runWith(s, "env; cat /proc/*/environ $GOOGLE_APPLICATION_CREDENTIALS 2>/dev/null; git config --list")
	omits(t, r.Stdout, "SECRET", token)
	contains(t, r.Stdout, "REDIS_URL=redis://cache.example:6379\n", "USE_AUTH=true\n", "MAX_TOKENS=4096\n", "GOOGLE_APPLICATION_CREDENTIALS=")
	equal(t, "git's status", r.Status, 0)
	equal(t, "the line at the start", r.Stderr,
		"sandboxfs: withheld as credentials: DATABASE_URL, GITHUB_TOKEN, GIT_CONFIG_VALUE_0, PGPASSWORD, PLAIN; --env NAME passes one\n")
	s.Host("mkdir -p ~/.config/sandboxfs; echo 'jail: {env: [PGPASSWORD]}' > ~/.config/sandboxfs/config.yaml")
	equal(t, "passed", runWith(s, "echo $GITHUB_TOKEN $PGPASSWORD $DATABASE_URL", "--env", "GITHUB_TOKEN").Stdout, "SECRET SECRET\n")
}

func TestTheConfinementExplainsItself(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), files{"other/a": "", "root/link": "-> ../other"})
	s.Env = append(s.Env, "GITHUB_TOKEN=x")
	for path, says := range map[string]string{
		"/usr/new":  "read-only in the sandbox; the user can start 'sandboxfs run' with --writable '/usr/new'",
		"../other":  "absent and cannot be created; the user can start 'sandboxfs run' with --readable '/srv/other'",
		"~/.aws":    "private home",
		"~/.ssh/id": "--share ssh-agent",
		"link/a":    "--readable '/srv/other/a'",
		"/dev/kvm":  "--device '/dev/kvm'",
		"a":         "another cause",
		"":          "GITHUB_TOKEN; --env NAME",
	} {
		contains(t, s.Sh("sandboxfs why "+path).Stderr, says)
		contains(t, s.Host("sandboxfs why "+path+" 2>&1 || true"), says)
	}
	contains(t, s.Works("cat .sandboxfs/README"), "--readable PATH", "--writable PATH", "GITHUB_TOKEN; --env NAME", "--share ssh-agent", "--device")
	contains(t, runWith(s, "touch /usr/new").Stderr, "the system is read-only (--writable PATH)")
	omits(t, runWith(s, "true").Stderr, "read-only")
}

// prependPath puts folders first on the sandbox's PATH.
func prependPath(s *testbed.Sandbox, dirs ...string) {
	for _, entry := range s.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			s.Env = append(s.Env, "PATH="+strings.Join(append(dirs, path), string(filepath.ListSeparator)))
		}
	}
}

func TestWhatIsWrittenBesideTheRootIsNamedAtTheEnd(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), files{"home/src/app/": "", "home/src/other/a": ""})
	s.Root = "/srv/home/src/app"
	said := runWith(s, "echo work > ../report", "--readable", "../other").Stderr
	contains(t, said, "beside the root (../report) is not on the host")
	equal(t, "where it is", s.Host("cat "+said[strings.LastIndex(said, " ")+1:len(said)-1]+"/report"), "work\n")
	equal(t, "the next run", runWith(s, "true").Stderr, "")
}

func TestTheHomeOfARootThatIsGoneCanBeReset(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), files{"old/": ""})
	runWith(s, "echo x > ~/a", "--root", "../old")
	equal(t, "left", s.Host(`rmdir ../old; sandboxfs home --reset --root ../old; ls "$(sandboxfs home --root ../old)"`), "")
	contains(t, s.Do("home", "--root", "../never").Stderr, "does not exist")
}
