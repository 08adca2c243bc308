package tests

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestCachesShowTheHostsContentAndKeepChangesPerRoot(t *testing.T) {
	for name, c := range map[string]struct{ env, goEnv, dirs string }{
		"usual": {"", "", "home/.npm home/.cache/pip home/.cache/go-build home/go/pkg/mod home/go/pkg/sumdb home/.cargo/registry home/.cargo/git"},
		"newer": {"", "", "home/.local/share/pnpm/store home/.cache/yarn home/.yarn/berry/cache home/.bun/install/cache home/.cache/uv"},
		"java":  {"GRADLE_USER_HOME=/srv/gradle", "", "gradle/caches gradle/wrapper"},
		"moved": {
			"npm_config_cache=/srv/a,b:c PIP_CACHE_DIR=/srv/p GOCACHE=/srv/b GOMODCACHE=/srv/m GOPATH=/srv/g:/srv/h CARGO_HOME=/srv/c", "",
			"a,b:c p b m g/pkg/sumdb c/registry",
		},
		"saved": {"XDG_CACHE_HOME=/srv/x NPM_CONFIG_CACHE=/srv/n", "GOFLAGS=-v\nGOMODCACHE=/srv/m\n", "x/pip x/go-build n m"},
	} {
		t.Run(name, func(t *testing.T) {
			testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
				content := files{"second/": "", "home/.config/go/env": c.goEnv}
				dirs := []string{}
				for dir := range strings.FieldsSeq(c.dirs) {
					content[dir+"/d/kept"] = "host "
					content[dir+"/changed"] = "host "
					content[dir+"/gone/f"] = ""
					dirs = append(dirs, "/srv/"+dir)
				}
				s := onLaptop(t, u, content)
				s.Env = append(s.Env, strings.Fields(c.env)...)
				defer untouched(t, dirs...)()
				each := "for d in " + strings.Join(dirs, " ") + "; do cd $d; "
				s.Works(each + "printf 'agent ' > changed; rm -r gone; mkdir gone; touch d/new; done")
				const show = "cat d/kept changed; ls gone; done"
				equal(t, "the next run", s.Works(each+show), strings.Repeat("host agent ", len(dirs)))
				equal(t, "another root", runWith(s, each+show, "--root", "../second").Stdout, strings.Repeat("host host f\n", len(dirs)))
				s.Host("sandboxfs home --reset")
				equal(t, "once cleared", s.Works(each+show), strings.Repeat("host host f\n", len(dirs)))
			})
		})
	}
}

func TestCachesThatTheHostLacksLeaveItsHomeAlone(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, nil)
		const each = `for d in "$npm_config_cache" "$PIP_CACHE_DIR" "$CARGO_HOME" "$GOCACHE" "$GOMODCACHE" "$XDG_CACHE_HOME/other"; do `
		s.Env = append(s.Env, "XDG_CACHE_HOME=/srv/absent", "GOMODCACHE=/srv/elsewhere/mod")
		s.Works(each + `mkdir -p "$d"; printf x >> "$d/f"; done`)
		equal(t, "kept", s.Works(each+`cat "$d/f"; done`), "xxxxxx")
		equal(t, "home", s.Host("ls -A ~"), ".local\n")
		s.Host("test ! -e /srv/absent; test ! -e /srv/elsewhere")
	})
}

func TestACacheVariableLeadsNowhereThatIsGuarded(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"root/id_rsa": "SECRET", "root/cache/": "", "home/.ssh/id": "SECRET"})
		s.Env = append(s.Env, "GOCACHE=/srv/root/cache", "PIP_CACHE_DIR=/srv/home/.ssh", "CARGO_HOME=/srv", "npm_config_cache=/srv/home/.local/state/sandboxfs")
		r := s.Sh(`cat id_rsa $CARGO_HOME/root/id_rsa $PIP_CACHE_DIR/id ~/.ssh/id; find $npm_config_cache ~/.local -type f; echo x > $GOCACHE/f`)
		equal(t, "seen", r.Stdout, "")
		s.Holds("cache/f", "x\n")
	})
}

func TestCredentialsInACacheAreAbsent(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		for _, dir := range []string{"home/.cargo", "cargo"} {
			t.Run(dir, func(t *testing.T) {
				s := onLaptop(t, u, files{dir + "/credentials.toml": "SECRET", dir + "/git/private/a": "SECRET", dir + "/config.toml": ""})
				s.Env = append(s.Env, "CARGO_HOME=/srv/"+dir)
				s.Flags = []string{"--hide", "/srv/" + dir + "/git/private"}
				equal(t, "listed", s.Works("cd $CARGO_HOME; find * "), "config.toml\ngit\n")
				equal(t, "once an earlier run has a copy", s.Host(`sandboxfs run -- touch $CARGO_HOME/git/private/a
					sandboxfs run --hide $CARGO_HOME/git/private -- ls $CARGO_HOME/git/private`), "")
			})
		}
	})
}

func TestAParallelRunSeesEarlierInstallsAndLeavesItsOwn(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"home/.npm/host": "", "home/.npm/remade/host": ""})
		s.Works("cd ~/.npm; mkdir sealed; touch earlier removed sealed/a remade/earlier; chmod 555 sealed")
		first := startPaused(t, s.Inside("touch ~/.npm/first; echo ready; cat"))
		equal(t, "the second run", s.Works("cd ~/.npm; rm -r removed remade; mkdir remade; chmod u+w sealed; touch sealed/b second; chmod 555 sealed; ls"),
			"earlier\nfirst\nhost\nremade\nsealed\nsecond\n")
		first.finish()
		equal(t, "a later run", s.Works("cd ~/.npm; find * | sort"), "earlier\nfirst\nhost\nremade\nsealed\nsealed/a\nsealed/b\nsecond\n")
		equal(t, "the host", s.Host("cd ~/.npm; find *"), "host\nremade\nremade/host\n")
	})
}

func TestAStateDirectoryThatCannotHoldALayerIsReported(t *testing.T) {
	// Overlayfs gives its work directory mode 0, so mounting one takes CAP_DAC_OVERRIDE as well as CAP_SYS_ADMIN.
	testbed.NeedRoot(t)
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"home/.npm/a": "host ", "state/": "", "lower/": "", "upper/": "", "work/": ""})
		// Put the state directory on an overlay, as in a container. An overlay cannot be the upper layer of another.
		mountOn(t, "overlay", "/srv/state", "overlay", unix.MS_NOSUID, "userxattr,lowerdir=/srv/lower,upperdir=/srv/upper,workdir=/srv/work")
		s.Env = append(s.Env, "XDG_STATE_HOME=/srv/state")
		defer untouched(t, "/srv/home/.npm")()
		for range 2 {
			r := s.Sh("printf agent >> ~/.npm/a; cat ~/.npm/a")
			equal(t, "content", r.Stdout, "host agent")
			contains(t, r.Stderr, "'/srv/home/.npm' are kept in memory", "set XDG_STATE_HOME")
		}
	})
}

func TestACacheThatCannotBeLayeredStaysReadOnlyAndIsReported(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), files{"home/.npm/a": "host", "home/.npm/mounted/": ""})
	// In a user namespace, overlayfs refuses a lower directory that has a mount beneath it.
	mountOn(t, "tmpfs", "/srv/home/.npm/mounted", "tmpfs", 0, "")
	defer untouched(t, "/srv/home/.npm")()
	r := s.Sh("cat ~/.npm/a;" + eachFails("touch ~/.npm/a", "touch ~/.npm/mounted/a"))
	equal(t, "content", r.Stdout, "host")
	contains(t, r.Stderr, "'/srv/home/.npm' stays read-only")
}
