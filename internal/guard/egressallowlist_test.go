package guard

import (
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/policy"
)

// destination reads HOST:PORT, and after a space the address that the name has.
func destination(t *testing.T, text string) Destination {
	t.Helper()
	asked, resolved, _ := strings.Cut(text, " ")
	host, port, err := net.SplitHostPort(asked)
	testbed.Must(t, err)
	to, err := ParseDestination(host, port)
	testbed.Must(t, err)
	if resolved != "" {
		to.Addr = netip.MustParseAddr(resolved)
	}
	return to
}

func withGuards(t *testing.T, guards string) *Pipeline {
	t.Helper()
	p, err := compileText(t, t.TempDir(), "p.yaml", "guards: {"+guards+"}")
	testbed.Must(t, err)
	return p
}

func TestHostsAreMatchedAsPeopleWriteThem(t *testing.T) {
	for _, c := range []struct{ settings, allowed, refused string }{
		{"allow: A.Test.", "a.test:1,A.TEST.:443,a.test:1 8.8.8.8", "b.a.test:1,aa.test:1,a.test.b:1,8.8.8.8:1,a.test:1 10.0.0.1"},
		{"allow: '*.a.test:443'", "b.a.test:443,c.b.a.test:443", "a.test:443,ba.test:443,b.a.test:80"},
		{"allow: '*.a.test', block: b.a.test", "c.a.test:1", "b.a.test:1,B.a.test.:1"},
		{"allow: []", "", "a.test:1,8.8.8.8:1"},
		{"block: [a.test, 8.8.8.0/24]", "b.test:1,9.9.9.9:1", "a.test:1,b.test:1 8.8.8.8,[::ffff:8.8.8.8]:1,b.test:1 64:ff9b::808:808,10.0.0.1:1"},
		{"allow: '*:443'", "a.test:443,8.8.8.8:443", "a.test:80,127.0.0.1:443,a.test:443 ::1"},
		{"allow: [a.test, '10.0.0.0/8:80']", "a.test:80 10.1.1.1,10.1.1.1:80", "a.test:81 10.1.1.1,b.test:80,b.test:80 10.1.1.1,a.test:80 192.168.0.1"},
		{"allow: [a.test, 0.0.0.0/0, '::/0']", "8.8.8.8:1,[2600::1]:1", "10.0.0.1:1,a.test:1 127.0.0.1,[::1]:1"},
		{"allow: ['[::1]:80', '[fd00::1]', 'fd01::/16']", "[::1]:80,[fd00::1]:1,[fd01::2]:1", "[::1]:81,[fd00::2]:1"},
	} {
		p := withGuards(t, "egress_allowlist: {"+c.settings+"}")
		for want, texts := range map[bool]string{true: c.allowed, false: c.refused} {
			for text := range strings.FieldsFuncSeq(texts, func(r rune) bool { return r == ',' }) {
				if d, _ := p.Connect(destination(t, text)); d.Allowed() != want || d.Failed || !want && d.Alternative == "" {
					t.Errorf("%s: %s: got %+v", c.settings, text, d)
				}
			}
		}
	}
}

func TestWhichAddressesArePrivate(t *testing.T) {
	for want, texts := range map[bool]string{
		true: "0.0.0.0 127.9.9.9 10.0.0.1 172.31.255.255 192.168.1.1 100.64.0.1 100.100.100.200 169.254.169.254 168.63.129.16 192.0.0.192 " +
			"198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a9fe:a9fe 64:ff9b:1::1 fd00:ec2::254 " +
			"fe80::1%eth0 fec0::1 ff02::1 2002:7f00:1:: 2001::1",
		false: "1.1.1.1 172.32.0.1 100.128.0.1 223.255.255.255 ::ffff:1.1.1.1 64:ff9b::101:101 2606:4700::1 2001:4860::1",
	} {
		for text := range strings.FieldsSeq(texts) {
			if isPrivate(netip.MustParseAddr(text)) != want {
				t.Errorf("%s: want private to be %v", text, want)
			}
		}
	}
}

func TestTheMachinesOwnPublicAddressMustBeListed(t *testing.T) {
	to := destination(t, "a.test:1 8.8.8.8")
	to.Own = true
	for allowed, want := range map[string]bool{"a.test": false, "[a.test, 8.0.0.0/8]": false, "[a.test, 8.8.8.8]": true} {
		if d, _ := withGuards(t, "egress_allowlist: {allow: "+allowed+"}").Connect(to); d.Allowed() != want {
			t.Errorf("%s: got %+v", allowed, d)
		}
	}
}

func TestAClientCannotSpellAHostInASecondWay(t *testing.T) {
	for _, host := range []string{
		"", "127.1", "2130706433", "0x7F000001", "010.0.0.1", "a..test", "a.test..", "fe80::1%lo", "a.test\n", "\u212a.test", strings.Repeat("a.", 127) + "a",
	} {
		if to, err := ParseDestination(host, "80"); err == nil {
			t.Errorf("%q was read as %v", host, to)
		}
	}
}

func TestAMistakenHostIsAnErrorWithItsLineAndTheNextStep(t *testing.T) {
	dir := t.TempDir()
	for text, want := range map[string]string{
		"https://a.test/x": "write only its host", "a.test/x": "leave out the /", "a.test, b.test": "in brackets",
		".a.test": `"*.example.com"`, "a.*.test": "nowhere else", "'*a.test'": "nowhere else", "10.0.0.*": "10.0.0.0/8",
		"a.test:http": "1 to 65535", "a.test:0": "1 to 65535", "10.0.0.256": "four numbers", "10.0.0.1/8": "write 10.0.0.0/8",
		"10.0.0.0/33": "number of bits", "'::ffff:10.0.0.1'": "write it as 10.0.0.1", "bücher.test": "xn--", "''": "a name has",
	} {
		_, err := compileText(t, dir, "p.yaml", "guards:\n  egress_allowlist:\n    allow: "+text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "p.yaml:3") {
			t.Errorf("%s: got %v, want %q at p.yaml:3", text, err, want)
		}
	}
	if _, err := compileText(t, dir, "p.yaml", "guards: {egress_allowlist: {}}"); err == nil || !strings.Contains(err.Error(), "needs hosts") {
		t.Errorf("with no hosts: got %v", err)
	}
}

func TestAnAlternativeOffersNoBlockedHost(t *testing.T) {
	d, _ := withGuards(t, "egress_allowlist: {allow: [a.test, x.b.test, '*.c.b.test'], block: '*.b.test'}").Connect(destination(t, "x.b.test:1"))
	if !strings.Contains(d.Alternative, "(a.test)") {
		t.Errorf("got %+v", d)
	}
}

func TestAHostMustBeClearedForEveryLabelThatWasRead(t *testing.T) {
	p := withGuards(t, "egress_allowlist: {allow: [a.test, b.test, c.test]}, "+
		"information_flow: {labels: {x: {paths: x, may_connect_to: [a.test, b.test, d.test]}, y: {paths: y, may_connect_to: a.test}}}")
	for _, step := range [][2]string{{"other", "abc"}, {"x", "ab"}, {"y", "a"}} {
		p.Commit(false, &Event{Check: policy.Check{Path: step[0], Op: groups.Read}})
		for _, name := range []string{"a", "b", "c", "d"} {
			if d, _ := p.Connect(destination(t, name+".test:1")); d.Allowed() != strings.Contains(step[1], name) {
				t.Errorf("after reading %s, %s.test: got %+v", step[0], name, d)
			}
		}
	}
}
