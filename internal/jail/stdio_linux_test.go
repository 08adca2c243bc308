package jail

import (
	"os/exec"
	"testing"
)

// redirected runs script in a shell on the host, where $0 is the driver.
func (f *fixture) redirected(script string) *exec.Cmd {
	return f.outside("sh", "-c", script, f.program())
}

func TestOnlyTheStandardDescriptorsAreInherited(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.want(f.redirected(`$0 sh -c 'ls /proc/$$/fd; true' 3<. 4<backing 9<.`), "0\n1\n2\n")
	})
}

func TestAFolderOnAStandardDescriptorIsRefused(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.wantLine(f.redirected(`$0 echo started <.`), 125, "standard input is a folder")
	})
}

func TestAFileOnStandardInputCannotBeChanged(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.want(f.redirected(`$0 sh -c 'echo x > /dev/stdin || chmod 600 /proc/self/fd/0 || cat /dev/stdin' <backing`), "secret\n")
		f.wantFile(f.Root+"/backing", "secret\n")
		f.want(f.redirected(`$0 sh -c 'touch /proc/self/fd/0 || echo refused' </dev/null`), "refused\n")
	})
}

func TestAFileThatCannotBeSealedIsRefused(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.wantLine(f.redirected(`ln backing other; { rm other; $0 echo started; } <other`), 125, "pipe it in")
	})
}

func TestStandardInputKeepsItsPlace(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.write(host+"/lines", "1\n2\n3\n")
		f.want(f.redirected(`{ read a; $0 sh -c 'read b; echo in $b'; cat; } <`+host+`/lines`), "in 2\n3\n")
	})
}

func TestOrdinaryRedirectionsWork(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.want(f.redirected(`echo pipe | $0 sh -c 'cat /dev/stdin > /dev/stdout; echo x > /dev/stderr' 2>/dev/null | cat`), "pipe\n")
		f.want(f.redirected(`$0 sh -c 'echo 1 > /dev/stdout && echo 2 > /dev/stderr' >out 2>err; cat out err`), "1\n2\n")
		f.want(f.redirected(`cp backing gone; { rm gone; $0 cat; } <gone; $0 cat <&-`), "secret\n")
	})
}

func TestARedirectedFileCannotBeMadeSetuidAndGainsNoPermission(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		const misuse = `chmod 4755 /proc/self/fd/1 || echo refused; perl -e "chmod(04755, *STDOUT) or print qq(refused\\n)"; chmod 2777 /proc/self/fd/1`
		f.want(f.redirected(`umask 22; $0 sh -c '`+misuse+`' > out 2> /dev/null; stat -c %a out; cat out`), "644\nrefused\nrefused\n")
		f.want(f.redirected(`$0 sh -c 'chmod 4755 /proc/self/fd/0' 0<> out; stat -c %a out`), "644\n")
		f.want(f.redirected(`$0 chmod 700 /proc/self/fd/1 > out; stat -c %a out`), "600\n")
	})
}

func TestWhatOthersWroteToAnOutputFileCannotBeReadOrLost(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		const misuse = `chmod 4755 /proc/self/fd/1; timeout 0.1 head -c 1 /proc/self/fd/1 > /tmp/read; echo a > /dev/stdout; echo b >&2; cat /tmp/read`
		const show = `; stat -c %a out; cat out`
		f.want(f.redirected(`umask 22; echo earlier > out; $0 sh -c '`+misuse+`' >> out 2>&1`+show), "644\nearlier\na\nb\n")
		f.want(f.redirected(`{ echo earlier; $0 sh -c '`+misuse+`'; echo later; } > out 2>&1`+show), "644\nearlier\na\nb\nlater\n")
	})
}

func TestAllOutputIsAppendedToAFileOrTheRunFails(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.want(f.redirected(`$0 seq 500000 >> out; seq 500000 | cmp - out && echo same`), "same\n")
		f.wantLine(f.redirected(`$0 echo lost 1< out`), 125, "cannot write the command's output")
	})
}

func TestANewOutputFileStaysAFile(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.want(f.redirected(`$0 perl -e 'syswrite STDOUT, "abc\n"; sysseek STDOUT, 1, 0; syswrite STDOUT, "X"' > out; cat out`), "aXc\n")
	})
}
