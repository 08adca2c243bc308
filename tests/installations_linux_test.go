package tests

import (
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// printing returns a shell program that prints file. The path may use $dir, the program's directory with symlinks resolved.
func printing(file string) string {
	return "#!/bin/sh\ndir=$(dirname \"$(readlink -f \"$0\")\")\ncat " + file + "\n"
}

func TestInstallationsBehindThePathRunAndShowNothingBeside(t *testing.T) {
	for name, c := range map[string]struct {
		path, env string
		content   files
	}{
		"nvm": {"home/.nvm/versions/node/v20/bin", "NVM_DIR=/srv/home/.nvm", files{
			"home/.nvm/versions/node/v20/bin/tool":                  "-> ../lib/node_modules/tool/cli",
			"home/.nvm/versions/node/v20/lib/node_modules/tool/cli": printing("$NVM_DIR/nvm.sh"),
			"home/.nvm/nvm.sh": "works", "home/.nvm/.git/": "", "home/.nvm/.npmrc": "SECRET",
			"home/.nvm/versions/node/v20/etc/npmrc": "//a/:_authToken=SECRET",
		}},
		"pyenv on another disk": {"home/.pyenv/shims", "", files{
			"home/.pyenv": "-> ../disk/pyenv", "disk/other": "SECRET", "disk/pyenv/.git/": "",
			"disk/pyenv/shims/tool": printing("~/.pyenv/versions/3/data"), "disk/pyenv/versions/3/data": "works",
		}},
		"rustup": {"home/.cargo/bin", "", files{
			"home/.cargo/bin/tool": "-> rustup", "home/.cargo/bin/rustup": printing("~/.rustup/toolchains/stable/data"),
			"home/.rustup/toolchains/stable/data": "works", "home/.cargo/credentials.toml": "SECRET", "home/.cargo/other": "SECRET",
		}},
		"mise": {"home/.local/share/mise/shims", "", files{
			"home/.local/share/mise/shims/tool": "-> /srv/home/.local/bin/mise", "home/.local/share/mise/installs/t/data": "works",
			"home/.local/bin/mise": printing("~/.local/share/mise/installs/t/data"), "home/.local/share/other": "SECRET",
		}},
		"conda": {"home/conda/condabin", "", files{
			"home/conda/condabin/tool": printing("$dir/../envs/a/data"), "home/conda/envs/a/data": "works",
			"home/conda/conda-meta/state": `{"env_vars": {"API_KEY": "SECRET"}}`, "home/conda/.condarc": "SECRET",
		}},
		"pipx with uv's Python": {"home/.local/bin", "", files{
			"home/.local/bin/tool": "-> ../share/pipx/venvs/tool/bin/tool", "home/.local/share/pipx/venvs/tool/pyvenv.cfg": "",
			"home/.local/share/pipx/venvs/tool/bin/tool":   "#!/srv/home/.local/share/pipx/venvs/tool/bin/python\n",
			"home/.local/share/pipx/venvs/tool/bin/python": "-> /srv/pythons/latest/bin/python", "pythons/latest": "-> 3.13",
			"pythons/3.13/bin/python": printing("$dir/../lib/data"), "pythons/3.13/lib/data": "works", "home/.local/share/keys": "SECRET",
		}},
		"pip's user folder": {"home/.local/bin", "", files{
			"home/.local/bin/tool": printing("~/.local/lib/data"), "home/.local/lib/data": "works", "home/.local/share/keys": "SECRET",
		}},
		"a script in another project": {"home/bin", "", files{
			"home/bin/tool": "-> ../src/app/dist/tool", "home/src/app/dist/tool": printing("$dir/../node_modules/data"),
			"home/src/app/package.json": "", "home/src/app/node_modules/data": "works", "home/src/app/notes": "SECRET",
			"home/bin/diary": "-> ../diary", "home/diary": "SECRET",
		}},
		"another project's bin": {"app/bin", "", files{
			"app/bin/tool": printing("$dir/../lib/data"), "app/lib/data": "works", "app/.git/config": "SECRET", "app/config/keys": "SECRET",
		}},
		"a folder of work with a bin and a lib": {"home/work/bin", "DATA_DIR=/srv/data OPS_ROOT=/srv/ops", files{
			"home/work/bin/tool": printing("$dir/../lib/data"), "home/work/lib/data": "works", "home/work/client/a": "SECRET", "home/work/env.zsh": "SECRET",
			"data/lib/": "", "data/prod/a": "SECRET", "ops/versions/": "", "ops/a": "SECRET",
		}},
		"a checkout of libraries": {"tools", "PYTHONPATH=/srv/other", files{
			"tools/tool": printing("/srv/other/app/data.py"), "tools/prod.env": "SECRET", "tools/server.pem": "SECRET PRIVATE KEY-----", "other/app/data.py": "works",
			"other/.git/config": "SECRET", "other/config/.env": "SECRET", "other/config/secrets.yml": "SECRET", "other/id_rsa": "SECRET",
		}},
		"npm link": {"home/.local/bin", "", files{
			"home/.local/bin/tool": "-> ../lib/node_modules/cli/cli.js", "home/.local/lib/node_modules/cli": "-> ../../../src/cli",
			"home/src/cli/cli.js": printing("$dir/util.js"), "home/src/cli/util.js": "works", "home/src/cli/package.json": "", "home/src/cli/env.sh": "SECRET",
		}},
		"an authority in npm's settings": {"bin", "", files{
			"bin/tool": printing("~/certs/corp.pem"), "home/.npmrc": "cafile=~/certs/corp.pem\n", "home/certs/corp.pem": "works", "home/certs/key": "SECRET",
		}},
		"node_modules": {"agents/node_modules/.bin", "", files{
			"agents/node_modules/.bin/tool": "-> ../tool/cli", "agents/node_modules/tool/cli": printing("$dir/../dependency/data"),
			"agents/node_modules/dependency/data": "works", "agents/notes": "SECRET",
		}},
		"variables": {"bin", "JAVA_HOME=/srv/jdk SSL_CERT_FILE=/srv/home/ca.pem CURL_CA_BUNDLE=/srv/home/both.pem GITHUB_HOME=/srv/home", files{
			"bin/tool": printing("$JAVA_HOME/lib/data $SSL_CERT_FILE"), "jdk/lib/data": "wor", "jdk/release": "", "home/ca.pem": "ks", "home/lib/": "",
			"home/both.pem": "SECRET\n-----BEGIN PRIVATE KEY-----\n", "home/diary": "SECRET",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
				s := onLaptop(t, u, c.content)
				s.Host("grep -rl '^#!' /srv | xargs chmod +x")
				prependPath(s, "/srv/"+c.path)
				s.Env = append(s.Env, strings.Fields(c.env)...)
				equal(t, "outside", s.Host("tool"), "works")
				equal(t, "inside", s.Works("tool; grep -rs SECRET /srv || true"), "works")
			})
		})
	}
}

func TestInstallingIntoTheUsersOwnFoldersWorksInsideOnly(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"home/.local/bin/old": ""})
		prependPath(s, "/srv/home/.local/bin", "/srv/home/go/bin")
		defer untouched(t, "/srv/home/.local/bin")()
		s.Works("mkdir -p ~/go/bin; for f in ~/.local/bin/a ~/go/bin/b; do echo 'echo ran' > $f; chmod +x $f; done")
		equal(t, "the next run", s.Works("a; b"), "ran\nran\n")
	})
}

func TestASymlinkInTheRootShowsNoProgram(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), files{
		"root/node_modules/.bin/tool": "-> /srv/other/bin/tool", "root/venv": "-> ../other", "other/bin/tool": "SECRET", "other/lib/a": "SECRET",
		"home/bin/linked": "-> /srv/root/node_modules/.bin/tool",
	})
	s.Host("chmod +x /srv/other/bin/tool")
	prependPath(s, "/srv/root/node_modules/.bin", "/srv/root/venv/bin", "/srv/home/bin")
	s.Env = append(s.Env, "VIRTUAL_ENV=/srv/root/venv", "PYTHONPATH=/srv/root/venv/lib")
	s.Works("test ! -e /srv/other")
	equal(t, "as the command", s.Do("run", "--", "node_modules/.bin/tool").Status, 127)
}
