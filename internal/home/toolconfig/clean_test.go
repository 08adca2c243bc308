package toolconfig

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// listedByGit gives git's own reading of a config file.
func listedByGit(t *testing.T, text []byte) string {
	t.Helper()
	cmd := exec.Command("git", "config", "--file", "-", "--list", "--null")
	cmd.Stdin = strings.NewReader(string(text))
	listing, err := cmd.Output()
	testbed.Must(t, err)
	return string(listing)
}

func TestGitReadsACleanCopyAsItReadsTheOriginal(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	const harmless = "\uFEFF# note\r\n[User]\r\n\tName = Pat  Example  ; note\r\n[alias] a = \"!f() { echo \\\"#1\\\"; }; f\"\n" +
		"\tb = one \\\n two\\tthree\n c = \" padded \"\n empty =\n[branch \"A \\\"b\\\\\"]\n\tmerge = x\n[Old.Style]\nx = 1\n" +
		"[url \"git@example.com:\"]\ninsteadOf = https://example.com/\n[user]\nsigningKey = ABCD1234\n"
	const credentials = "[credential \"https://a.example\"]\nhelper = store\n[sendemail]\nsmtpPass = a \\\n b\n[http]\nextraHeader = \"A: b\"\n" +
		"[url \"https://pat:pw@a.example\"]\ninsteadOf = a\n[alias]\nup = !curl -H 'Authorization: token abc' a.example"
	entries, err := gitrepo.ParseConfig([]byte(harmless + credentials))
	testbed.Must(t, err)
	if got, want := listedByGit(t, CleanGit(entries)), listedByGit(t, []byte(harmless)); got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestABrokenGitConfigIsAnError(t *testing.T) {
	for _, text := range []string{"[a", `[a "b`, `[a "b\`, `[a "b"`, "[a]\nb = \"c", "[a]\nb = \\q", "[a]\n= b", "[a]\nb c"} {
		if _, err := gitrepo.ParseConfig([]byte(text)); err == nil {
			t.Errorf("%q was read", text)
		}
	}
}

func TestCleanCopiesKeepSettingsAndDropCredentials(t *testing.T) {
	lines := func(text []byte) ([]byte, error) {
		return CleanLines(text, func(name string) bool { return name == "PASSED" }), nil
	}
	for name, c := range map[string]struct {
		clean      func([]byte) ([]byte, error)
		text, want string
	}{
		"npm": {
			lines,
			"\uFEFF_auth = SECRET\r\n\r\n//a/:_password=\"SECRET\"\r\n//a/:_authToken=${PASSED}\r\n//b/:_authToken=${WITHHELD}\r\nalways-auth=true ; SECRET\r\n",
			"//a/:_authToken=${PASSED}\nalways-auth=true\n",
		},
		"npm's scopes":      {lines, "@auth0:registry=https://a/\n", "@auth0:registry=https://a/\n"},
		"yarn's flow style": {lines, "a: {b: 1, npmAuthToken: SECRET}\nc: d\n", "c: d\n"},
		"pip":               {lines, "[global]\npassword:\n  SECRET\nextra-index-url =\n  https://pat:SECRET@a/\n", "[global]\nextra-index-url =\n  https://a/\n"},
		"yarn": {lines, "npmRegistries:\n  //a:\n    npmAuthToken: SECRET\n    npmAlwaysAuth: true\n",
			"npmRegistries:\n  //a:\n    npmAlwaysAuth: true\n"},
		"cargo": {
			CleanTOML,
			"registries.a = {token = '''\nSECRET''', index = 'https://pat:SECRET@a/'} # SECRET\nenv.API_KEY = {value = 'SECRET'}",
			"[env]\n[registries]\n[registries.a]\nindex = 'https://a/'\n",
		},
		"Maven": {
			CleanMaven,
			"<settings><!-- SECRET --><servers><server>SECRET</server></servers><url>https://pat:SECRET@a/</url><gpg.passphrase>SECRET</gpg.passphrase><a/></settings>",
			"<settings><url>https://a/</url><a/></settings>",
		},
	} {
		if got, err := c.clean([]byte(c.text)); err != nil || string(got) != c.want {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, c.want)
		}
	}
}
