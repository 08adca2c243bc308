package guard

import (
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

const allowEverything = `rules: {path: "**", allow: [read, search, mutate-content, mutate-structure], final: true}`

func TestPolicyFilesAndTheWaysToThemAreLocked(t *testing.T) {
	r := newRoot(t, "current", "-> conf/v1", "conf/v1/p.yaml", "extends: base.yaml\n"+allowEverything,
		"conf/v1/base.yaml", "-> ../../../hop", "../hop", "-> root/shared/[b].yaml", "shared/[b].yaml", "default: allow")
	p, err := r.load("current/p.yaml", Session{})
	testbed.Must(t, err)
	for _, file := range []string{"conf/v1/p.yaml", "shared/[b].yaml"} {
		expect(t, p, "self-protection edit,append,create,movein,mkdir,delete,move,link "+file, "allow read,list "+file)
	}
	expect(t, p, "held edit,create,movein,delete,move .sandboxfs.yaml", "held edit a/b/.sandboxfs.yaml")
	for _, way := range []string{"current", "conf/", "conf/v1/", "conf/v1/base.yaml", "shared/"} {
		expect(t, p, "self-protection delete,move,link "+way, "allow list "+way)
	}
	expect(t, p, "allow create,delete conf/v1/other", "allow edit shared/b.yaml")
}

func TestTheSessionsOwnPathsAreLockedOrHiddenBeforeTheyExist(t *testing.T) {
	r := newRoot(t, "loop", "-> loop")
	p := r.compile(allowEverything, Session{
		Locked: []string{r.path(".config/sandboxfs"), r.path("loop/x"), r.path("../elsewhere")},
		Hidden: []string{r.path("var/state")},
	})
	expect(t, p,
		"self-protection create,mkdir .config/sandboxfs/config.yaml", "self-protection link,move .config", "allow mkdir .config/",
		"hidden stat,read,create var/state/log", "self-protection move,delete var/", "allow create var/x",
		"self-protection delete loop", "allow create elsewhere")
}

func TestARootInsideTheStateDirectoryIsHiddenWhole(t *testing.T) {
	r := newRoot(t)
	expect(t, r.compile(allowEverything, Session{Hidden: []string{r.path("..")}}), "hidden read a")
}
