package secrets

import (
	"strings"
	"testing"
)

func TestNamesOfCredentials(t *testing.T) {
	for name := range strings.FieldsSeq(`GITHUB_TOKEN AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID PGPASSWORD MYSQL_PWD SSHPASS STRIPE_KEY gh_pat
		_authToken _auth _password npmAuthIdent smtpPass SLACK_WEBHOOK_URL SENTRY_DSN BW_SESSION OP_SESSION_team TOKEN2 apikey`) {
		if !IsCredentialName(name) {
			t.Errorf("%s is taken for harmless", name)
		}
	}
	for name := range strings.FieldsSeq(`PATH GIT_AUTHOR_NAME XAUTHORITY SSH_AUTH_SOCK MAX_TOKENS TOKENIZERS_PARALLELISM AUTH_URL
		XDG_SESSION_TYPE DBUS_SESSION_BUS_ADDRESS KEYTIMEOUT signingkey PASSWORD_STORE_DIR GIT_ASKPASS _`) {
		if IsCredentialName(name) {
			t.Errorf("%s is taken for a credential", name)
		}
	}
}

func TestValuesThatHoldCredentials(t *testing.T) {
	for value, want := range map[string]bool{
		"postgres://pat:pw@db/app": true, "redis://:pw@cache": true, "https://token@example.com/a.git": true, "mysql://pat:p@ss@db": true,
		"amqp://pat:a/b@queue": true, "jdbc:postgresql://db/app?user=pat&password=pw": true, "Server=db;Pwd=pw": true,
		"-Dhttp.proxyPassword=pw": true, "Authorization: Basic cGF0": true, `{"client_secret": "a"}`: true,
		"root:pw@tcp(db:3306)/app": true, "-h db --password pw": true, "!curl -u pat:pw a.example": true,

		"postgres://pat@db/app": false, "ssh://git@example.com/a": false, "git@example.com:a/b": false, "pat@example.com": false,
		"https://example.com:8443/@scope/name": false, "https://example.com/@scope": false, "di=01;34:*passwd=38;5": false, "/usr/bin:/bin": false,
	} {
		if got := HoldsCredential(value); got != want {
			t.Errorf("%q: got %v", value, got)
		}
	}
}

func TestStrippingAURLLeavesNoPartOfItsLogin(t *testing.T) {
	for text, want := range map[string]string{
		"https://pat:p@ss@a.example/x,https://b.example,https://token@c.example": "https://a.example/x,https://b.example,https://c.example",
		"https://pat:a/b@a.example/@scope/":                                      "https://a.example/@scope/",
	} {
		if got := StripURLLogins(text); got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}
