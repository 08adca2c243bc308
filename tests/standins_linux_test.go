package tests

import (
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

const dotenv = `# the old one was hunter2-old
PORT=3000
NODE_ENV=development
APP_NAME=shop
VITE_TITLE=Shop
API_KEY="hunter2-api"
DATABASE_URL=postgres://app:hunter2-db@localhost:5432/shop
`

func withDotenv(t *testing.T) *testbed.Sandbox {
	t.Helper()
	s := testbed.Ordinary().NewSandbox(t, "", files{".env": dotenv, ".env.example": "APP_NAME=shop\nAPI_KEY=\n", ".gitignore": ".env\n"})
	s.Host("git init -q; git add .; git commit -qm first; ln -s .env link")
	return s
}

func TestEveryViewOfADotenvFileHasStandIns(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open("", files{".env": dotenv})
		s.Host("ln -s .env link")
		shown := s.Works("cat .env")
		contains(t, shown, "# sandboxfs:", "\nPORT=3000\nNODE_ENV=development\nAPP_NAME=standin", "\nVITE_TITLE=Shop\nAPI_KEY=standin",
			"postgres://app:standin", "@localhost:5432/shop\n")
		omits(t, shown, "hunter2")
		equal(t, "through a symlink", s.Works("cat link"), shown)
		equal(t, "mapped", s.Works(`python3 -c 'import mmap; f = open(".env"); print(mmap.mmap(f.fileno(), 0, prot=1)[:].decode(), end="")'`), shown)
		equal(t, "size", s.Works(`test $(stat -c %s .env) = $(wc -c < link) && echo same`), "same\n")
		omits(t, s.Sh(".sandboxfs/bin/sandboxfs grep hunter2 .env").Stdout, ".env")
		contains(t, s.Works(".sandboxfs/bin/sandboxfs grep standin .env"), ".env")
		s.Holds(".env", dotenv)
	})
}

func TestAChangeToADotenvFileIsMergedByKey(t *testing.T) {
	s := withDotenv(t)
	contains(t, s.Works("cat .env; git status -s"), "APP_NAME=shop\n")
	inside := isHeld(t, s, "sed -i -e s/3000/4000/ -e /VITE_/d .env; echo NEW=value >> .env; diff .env.example link || true", ".env")
	contains(t, inside, "NEW=value")
	omits(t, inside, "hunter2")
	s.Holds(".env", dotenv)
	contains(t, answer(t, s, "accept", ".env"), "undo will not take this back")
	s.Holds(".env", strings.NewReplacer("3000", "4000", "VITE_TITLE=Shop\n", "").Replace(dotenv)+"NEW=value\n")
	omits(t, s.Works("cat .env")+s.Host("grep -r hunter2 ~ || true"), "hunter2")
}

func TestNoStandInReachesTheHostUnasked(t *testing.T) {
	s := withDotenv(t)
	s.Host("cp .env .env.staging")
	isHeld(t, s, "echo NEW=1 >> .env.staging", ".env.staging")
	isHeld(t, s, "cp .env .env.local", ".env.local")
	s.Holds(".env.staging", dotenv)
	s.Lacks(".env.local")
	r := s.Do("accept", ".env.local")
	equal(t, "accept's status", r.Status, 1)
	contains(t, r.Stdout, "it has stand-ins")
	omits(t, answer(t, s, "diff"), "take its login")
	s.Lacks(".env.local")
	answer(t, s, "accept", "--force", ".env.local")
	contains(t, s.Host("cat .env.local"), "API_KEY=standin")
}

func TestEditsOnBothSidesAreMergedUnlessTheyConflict(t *testing.T) {
	s := withDotenv(t)
	isHeld(t, s, "echo INSIDE=1 >> .env", ".env")
	s.Host("sed -i s/hunter2-api/rotated/ .env")
	answer(t, s, "accept", ".env")
	s.Holds(".env", strings.Replace(dotenv, "hunter2-api", "rotated", 1)+"INSIDE=1\n")

	isHeld(t, s, "sed -i s/3000/4000/ .env", ".env")
	s.Host("sed -i s/3000/5000/ .env")
	contains(t, s.Do("accept", ".env").Stdout, "not the one that the sandbox started from")
}

// A dev server restarts without end if a file that it watches is missing from listings.
func TestADotenvFileThatGitDoesNotIgnoreIsListedButNotAdded(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{".env": dotenv, ".env.development": dotenv, "a": ""})
	s.Host("git init -q")
	equal(t, "listed, and added", s.Works("ls -A | grep env; git add -A; git ls-files"), ".env\n.env.development\na\n")
}

func TestAnAcceptedNewValueCanBeUndone(t *testing.T) {
	s := withDotenv(t)
	isHeld(t, s, "sed -i /API_KEY/s/=.*/=mine/ .env", ".env")
	answer(t, s, "accept", ".env")
	s.Holds(".env", strings.Replace(dotenv, `"hunter2-api"`, "mine", 1))
	answer(t, s, "undo")
	s.Holds(".env", dotenv)
}

func TestAStandInNeverOverwritesARealValue(t *testing.T) {
	for name, script := range map[string]string{
		"an edited stand-in": "sed -i s/5432/6543/ .env",
		"a renamed key":      "sed -i s/API_KEY/OTHER_KEY/ .env",
		"a removal":          "rm .env",
		"a move":             "mv .env old",
	} {
		t.Run(name, func(t *testing.T) {
			s := withDotenv(t)
			omits(t, succeeds(t, s, script+"; cat old .env 2>/dev/null || true"), "hunter2")
			if r := s.Do("accept", ".env"); r.Status == 0 {
				t.Errorf("it was accepted: %+v", r)
			}
			s.Holds(".env", dotenv)
		})
	}
}

func TestACredentialFileIsTheSessionsOwnUntilTheHostEditsIt(t *testing.T) {
	s := withDotenv(t)
	s.Host("rm .env")
	equal(t, "its own", succeeds(t, s, "cp .env.example .env; echo A=mine >> .env; echo mine > test.key; tail -qn1 .env test.key"), "A=mine\nmine\n")
	s.Holds("test.key", "mine\n")
	equal(t, "in the next run", s.Works("cat test.key"), "mine\n")
	s.Host("sandboxfs accept .env || true; echo B=hunter2 >> .env; echo hunter2 >> test.key")
	omits(t, s.Works("cat .env"), "hunter2")
	s.Refuses("cat test.key", "alternative: ask the user")
}

func TestTheDefaultListCoversAProjectsCredentials(t *testing.T) {
	content := files{}
	for _, name := range strings.Fields(`.envrc .npmrc .dev.vars prod.env .env~ .env-prod .env_backup server.key tls.pem id_ed25519
		terraform.tfstate terraform.tfvars terraform.tfstate.1712.backup prod.env.bak #.env# ..env.swp .pgpass .streamlit/secrets.toml`) {
		content[name] = "token=hunter2\n"
	}
	s := testbed.Ordinary().NewSandbox(t, "", content)
	s.Host("git init -q; git remote add origin https://me:hunter2@git.invalid/x.git")
	said := s.Sh("grep -r '' . ; git remote -v").Stdout
	contains(t, said, "https://me:standin", "prod.env:token=standin")
	omits(t, said, "hunter2")
}

func TestAnExplicitRuleRefusesAndShowShows(t *testing.T) {
	s := withDotenv(t)
	for _, policy := range []string{"rules: {path: .env, deny: read}", "guards: {forbidden_path: {additional_patterns: .env}}"} {
		s.Host("echo '" + policy + "' > .sandboxfs.yaml")
		s.Refuses("cat .env", "policy denied")
	}
	s.Host("echo 'secrets: {DATABASE_URL: show, MY_TOKEN: show}' > .sandboxfs.yaml")
	s.Env = append(s.Env, "MY_TOKEN=hunter2-variable")
	contains(t, s.Sh("cat .env").Stderr, "sandboxfs trust")
	contains(t, answer(t, s, "trust"), "lets the sandbox use secrets")
	said := s.Works("cat .env; echo $MY_TOKEN")
	contains(t, said, "hunter2-db", "hunter2-variable")
	omits(t, said, "hunter2-api")
	answer(t, s, "trust", "--revoke")
	s.Host("rm .sandboxfs.yaml")
	omits(t, s.Works("cat .env; echo $MY_TOKEN"), "hunter2")
}

func TestAMistakeInABindingIsNamed(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"../home/.config/sandboxfs/config.yaml": ""})
	for text, want := range map[string]string{
		"{KEY: hunter2}":                 "and not its value",
		"{KEY: {host: a.com}}":           "hosts",
		`{KEY: {hosts: ["*"]}}`:          "is no secret",
		"{KEY: {hosts: https://a.com/}}": "this is a URL",
	} {
		s.Host("echo 'secrets: " + text + "' > ~/.config/sandboxfs/config.yaml")
		r := s.Sh("true")
		contains(t, r.Stderr, "config.yaml:1", want)
		omits(t, r.Stderr, "hunter2")
	}
	s.Host("echo 'secrets: {patterns: [a, b]}' > ~/.config/sandboxfs/config.yaml") // data for Rego
	s.Works("true")
}

func TestATrackedKeyNeedsTrust(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{".env": "A=harmless\n"})
	s.Host("git init -q; git add .; git commit -qm first")
	s.Works("git show HEAD:.env")
	for range 2 {
		key := testbed.Token()
		s.Host("echo A=" + key + " > .env; git commit -qam key")
		r := s.Sh("git show HEAD:.env")
		equal(t, "status", r.Status, 125)
		contains(t, r.Stderr, "key in .env", "sandboxfs trust")
		omits(t, r.Stdout+r.Stderr+answer(t, s, "trust"), key)
		contains(t, s.Works("git show HEAD:.env"), key)
	}
}

func TestTheFileBehindASymlinkWithACredentialsNameIsOneToo(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"settings/dev": dotenv, "settings/deploy": "hunter2-key", "settings/other": "plain"})
	s.Host("ln -s settings/dev .env; ln -s settings/deploy id_rsa")
	shown := s.Works("cat .env settings/dev settings/other")
	contains(t, shown, "API_KEY=standin", "plain")
	omits(t, shown, "hunter2")
	s.Refuses("cat id_rsa", "credentials")
	omits(t, s.Sh("mv settings moved; cat moved/*").Stdout, "hunter2")
	answer(t, s, "undo")
	s.Sh("sed -i s/3000/4000/ settings/dev")
	answer(t, s, "accept", "settings/dev")
	s.Holds("settings/dev", strings.Replace(dotenv, "3000", "4000", 1))
}

func TestASymlinkInASubfolderMakesItsFileACredentialToo(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"settings/dev": dotenv, "apps/web/.env": "-> ../../settings/dev"})
	shown := s.Works("cat apps/web/.env settings/dev")
	contains(t, shown, "API_KEY=standin")
	omits(t, shown, "hunter2")
}

func TestAnExceptionForASymlinkShowsItsFile(t *testing.T) {
	const policy = "extends: default\nguards: {forbidden_path: {exceptions: .env}}"
	s := testbed.Ordinary().NewSandbox(t, policy, files{"settings/dev": dotenv, ".env": "-> settings/dev"})
	equal(t, "content", s.Works("cat .env"), dotenv)
}

func TestAChangeBehindASymlinkIsMergedInTheFormatOfTheLinksName(t *testing.T) {
	const login = "//registry.example.com/:_authToken=hunter2-hunter2\n"
	s := testbed.Ordinary().NewSandbox(t, "", files{"settings/npm": "@a:registry=https://registry.example.com\n" + login, ".npmrc": "-> settings/npm"})
	s.Sh("sed -i /^@a/d settings/npm")
	answer(t, s, "accept", "settings/npm")
	s.Holds("settings/npm", login)
}

func TestAPlantedSymlinkCannotChooseAFormatThatShowsMore(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"settings/dev": "SALT=hunter2\n", ".env": "-> settings/dev", ".env.local": "-> settings/dev"})
	contains(t, s.Works("cat .env; mkdir z; ln -s ../settings/dev z/.npmrc"), "SALT=standin")
	omits(t, s.Refuses("cat settings/dev", "z/.npmrc").Stdout, "hunter2")
}
