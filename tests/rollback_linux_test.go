package tests

import (
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestARefusalTakesBackOneSaveThoughTheFileIsStillOpenFromAnother(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "extends: strict", files{"a": "0\n", "b": "0\n", "c": "0\n", "d": "0\n"})
	withToken(s)
	for name, script := range map[string]string{
		"a": `exec 3>>a; echo 1 >&3; sh -c 'echo $token > a'`,
		"b": `exec 3>>b; echo 1 >> b; echo $token >> b`,
		"c": `exec 3>>c; sh -c 'echo 1 >> c'; sh -c 'exec >c; echo half; echo $token'`,
	} {
		contains(t, s.Sh(script).Stderr, "GitHub", "the file is as it was")
		s.Holds(name, "0\n1\n")
	}
	s.Works("exec 3>>d; seq 600 >> d; seq 600 >> d")
	contains(t, s.Sh("exec 3>d; echo 1 >&3; echo 2 >> d; echo 3 >&3").Stderr, "may remove at most 500 lines")
	equal(t, "d", s.Host("wc -l < d; tail -n 2 d"), "1202\n600\n2\n")
}

func TestARefusalLeavesANewFileThatHasTakenAnotherName(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, secretLeak, files{"mv": "earlier\n"})
	withToken(s)
	for _, tool := range []string{"mv", "ln"} {
		contains(t, s.Sh("exec 3>tmp; echo saved >&3; "+tool+" tmp "+tool+"; echo more >&3; echo $token >&3").Stderr, "GitHub")
		s.Holds(tool, "saved\n")
	}
}

func TestAFileThatOnlyLooksLikeSQLitesAtWorkIsPutBack(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, secretLeak, files{"dev-journal": "earlier\n", "db": "SQLite format 3\x00old"})
	withToken(s)
	keepsOut(t, s, "echo $token > dev-journal", "the file is as it was")
	keepsOut(t, s, `exec >db; printf 'SQLite format 3\0newer '; echo $token`, "the file is as it was")
}

func TestRefusedContentDoesNotStayInTheKernelsCache(t *testing.T) {
	testbed.NeedPrograms(t, "perl")
	// Poll on the open descriptor. The server may invalidate the page cache just after the refusal, and a new open would invalidate it anyway.
	const reread = `perl -e 'for my $try (1..500) { sysseek STDIN, 0, 0; sysread STDIN, $_, 99; last if /^earlier/; select undef, undef, undef, 0.01 } print' <&4`
	s := testbed.Ordinary().NewSandbox(t, secretLeak, files{"f": "earlier content\n"})
	withToken(s)
	for _, writes := range []string{"exec 3<>f; echo $token >&3", "exec 3<>f; echo new >&3; echo $token >&3"} {
		r := s.Sh("exec 4<f 5<f; cat <&5 >/dev/null; " + writes + " || true; " + reread)
		contains(t, r.Stderr, "the file is as it was")
		equal(t, "what is read after "+writes, r.Stdout, "earlier content\n")
	}
}

func TestUndoGivesTheFirstTreeAfterRefusalsThatRacedWithOtherWriters(t *testing.T) {
	testbed.NeedPrograms(t, "perl")
	s := testbed.Self().NewSandbox(t, secretLeak, files{"kept": "kept\n"})
	withToken(s)
	s.Sh(`perl -e 'fork; $refused = fork;
		for $n (1..300) { for (1..($refused ? 1 : 8)) {
			if ($refused) { open F, ">", $n; syswrite F, $ENV{token} } else { open F, "+<", $n; chmod 0644, $n }
			close F } } 1 while wait > 0' 2>/dev/null`)
	r := s.Do("undo")
	omits(t, r.Stderr, "someone else")
	equal(t, "the tree", s.Host("ls"), "kept\n")
}
