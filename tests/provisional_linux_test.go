package tests

import (
	"fmt"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestASaveThroughMkstempIsOneQuestionWhateverItsTemplate(t *testing.T) {
	testbed.NeedPrograms(t, "python3")
	s, _ := mounted(t, "rules: [{path: '**', ask: change}]", files{"f": "old"})
	attachWatcher(t, s)
	scripts := []string{"t=$(mktemp -p .); printf new > $t; chmod 644 $t; mv $t f"}
	for _, template := range []string{``, `suffix=".json"`, `prefix=".tmp-"`, `prefix="f."`, `prefix=".f.", suffix=".tmp"`} {
		scripts = append(scripts, `python3 -c 'import os, tempfile
fd, name = tempfile.mkstemp(dir=".", `+template+`)
os.write(fd, b"new"); os.close(fd); os.replace(name, "f")'`)
	}
	for _, script := range scripts {
		s.Host("printf old > f")
		equal(t, script, fmt.Sprint(approveAll(t, s, script)), "[f]")
		s.Holds("f", "new")
	}
	equal(t, "files", s.Host("ls -A"), "f\n")
}

func TestAFileThatOnlyLooksLikeATempFileIsAskedAbout(t *testing.T) {
	s, _ := mounted(t, "rules: [{path: [src, '**/package.json'], ask: change}]", files{"src/": ""})
	for name, how := range map[string]string{
		"src/tmpl_helper": "O_WRONLY, 0666", "src/sediments": "O_RDWR, 0666", "src/tmp_user_config": "O_WRONLY, 0600",
		"src/a.key": "O_RDWR, 0600", "src/server.lock": "O_RDWR, 0600", "package.json": "O_RDWR, 0600",
	} {
		asks(t, s, `perl -MFcntl -e 'sysopen F, "`+name+`", O_CREAT|O_EXCL|`+how+` or die'`)
		s.Lacks(name)
	}
}

func TestATempFileThatIsNeverRenamedIsKeptAndNamed(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "rules: [{path: '**/w/*', ask: mutate-content}]", files{"a/w/": ""})
	r := s.Sh(`perl -MFcntl -e 'sysopen F, "a/w/settings", O_CREAT|O_EXCL|O_RDWR, 0600 or die; print F "work"' && mv a b`)
	equal(t, "status", r.Status, 0)
	contains(t, r.Stderr, "'b/w/settings' was made without approval", "/unapproved/1/settings'")
	s.Lacks("b/w/settings")
	equal(t, "what is kept", s.Host(`cat "$(find ~ $XDG_STATE_HOME -path '*/unapproved/1/settings' | head -1)"`), "work")
	contains(t, answer(t, s, "log"), "/unapproved/1/settings'")
}

const askAboutPackageJSON = "rules: [{path: '**/package.json', ask: change}]"

func TestASaveThroughALessProtectedBackupIsOneQuestion(t *testing.T) {
	testbed.NeedPrograms(t, "vim")
	s, _ := mounted(t, askAboutPackageJSON, files{"package.json": "m\n"})
	attachWatcher(t, s)
	asked := approveAll(t, s, "vim -Nu NONE -i NONE -es -c 'set wb backupskip=' -c s/m/n/ -c wq -c 'q!' package.json")
	equal(t, "questions", fmt.Sprint(asked), "[package.json]")
	s.Holds("package.json", "n\n")
	s.Lacks("package.json~")
}

func TestAnApprovedMoveCannotBeTakenBackAfterThePolicyHasChanged(t *testing.T) {
	s, _ := mounted(t, askAboutPackageJSON, files{"package.json": "m\n"})
	const away = "mv package.json package.json~"
	answer(t, s, "approve", asks(t, s, away))
	s.Works(away)
	reload(t, s, askAboutPackageJSON+"\n# changed")
	asks(t, s, "mv package.json~ package.json")
	s.Lacks("package.json")
	s.Holds("package.json~", "m\n")
}

func TestAnApprovedMoveCanBeTakenBackUnlessTheFileHasChanged(t *testing.T) {
	s, _ := mounted(t, askAboutPackageJSON, files{"package.json": "m\n"})
	const away, back = "mv package.json package.json~", "mv package.json~ package.json"
	id := asks(t, s, away)
	contains(t, answer(t, s, "approve"), "move on 'package.json' to 'package.json~'", "a yes also lets a new 'package.json' be written")
	answer(t, s, "approve", id)
	s.Works(away)
	asks(t, s, "echo other > package.json")
	s.Works(back)
	s.Holds("package.json", "m\n")

	answer(t, s, "approve", asks(t, s, away))
	s.Works(away + "; echo n > package.json~")
	contains(t, answer(t, s, "reject", asks(t, s, back)), "move on 'package.json~' to 'package.json'")
	s.Lacks("package.json")
}
