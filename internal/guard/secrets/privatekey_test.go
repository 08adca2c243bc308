package secrets

import (
	"encoding/pem"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func header(label string) string { return fence + "BEGIN " + label + fence }
func footer(label string) string { return fence + "END " + label + fence }

func armour(label string, size int, fields map[string]string) string {
	body := make([]byte, size)
	d := newDice()
	for i := range body {
		body[i] = byte(d.Uint32())
	}
	return strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: label, Headers: fields, Bytes: body})))
}

// dressings are the ways in which a key's lines are carried in other files.
func dressings() map[string]*strings.Replacer {
	all := map[string]*strings.Replacer{"PHP's JSON": strings.NewReplacer("\n", `\n`, "/", `\/`)}
	for name, gap := range map[string]string{
		"plain": "\n", "CRLF": "\r\n", "YAML": "\n        ", "JSON": `\n`, "JSON with CRLF": `\r\n`, "JSON in JSON": `\\n`,
		"joined strings": "\\n\" +\n\t\"", "list": "',\n  '", "comment": "\n// ", "shell comment": "\n# ",
	} {
		all[name] = strings.NewReplacer("\n", gap)
	}
	return all
}

func TestAKeyIsFoundWholeHoweverItIsDressed(t *testing.T) {
	s := New(true, nil)
	for _, key := range []string{
		strings.TrimSpace(testbed.PrivateKey(t)), armour("RSA PRIVATE KEY", 2350, nil), armour("OPENSSH PRIVATE KEY", 400, nil),
		armour("EC PRIVATE KEY", 128, map[string]string{"Proc-Type": "4,ENCRYPTED", "DEK-Info": "AES-128-CBC,00FF"}),
		armour("PGP PRIVATE KEY BLOCK", 2500, map[string]string{"Version": "GnuPG v2", "Comment": "https://example.org standin"}),
	} {
		for name, dressing := range dressings() {
			text := dressing.Replace(key)
			if got, want := find(s, `k="`+text+`" next`), []Match{{"private key", 3, 3 + len(text)}}; !slices.Equal(got, want) {
				t.Errorf("%s, %.30s: got %v, want %v", name, key, got, want)
			}
		}
	}
}

func TestAKeyIsFoundAsFarAsItIsWritten(t *testing.T) {
	s, key := New(true, nil), armour("RSA PRIVATE KEY", 1190, nil)
	for name, dressing := range dressings() {
		for cut := len(header("RSA PRIVATE KEY")) + fullLine + 4; cut < strings.LastIndex(key, "\n"); cut++ {
			text := dressing.Replace(key[:cut])
			least := len(dressing.Replace(strings.TrimRight(key[:cut], "\n+/")))
			if got := find(s, text); len(got) != 1 || got[0].Start != 0 || got[0].End < least {
				t.Fatalf("%s, cut at %d of %q: got %v", name, len(text), text, got)
			}
		}
	}
}

func TestAKeyLongerThanReachIsCoveredFromBothEnds(t *testing.T) {
	key := armour("PGP PRIVATE KEY BLOCK", 10_000, nil)
	masked := []byte(key)
	for _, m := range find(New(true, nil), key) {
		if m.End-m.Start > Reach {
			t.Errorf("%v is longer than Reach", m)
		}
		clear(masked[m.Start:m.End])
	}
	if left := strings.Trim(string(masked), "\x00\n"); left != "" {
		t.Errorf("%d bytes are in no match", len(left))
	}
}

func TestShortAndPuTTYKeysCount(t *testing.T) {
	s, r := New(true, nil), newDice().text
	for _, c := range [][3]string{
		{"", header("RSA PRIVATE KEY") + "\nMIIEow", "\n"},
		{"", header("PRIVATE KEY") + "\nMIIEpAIBAAKCAQEA", "...\n"},
		{"", header("PRIVATE KEY") + " " + r(64, mixed) + " " + footer("PRIVATE KEY"), ""},
		{"", header("PRIVATE KEY") + "\n" + r(64, mixed), "\nand so the text goes on\n"},
		{"Public-Lines: 1\n" + r(64, mixed) + "\n", "Private-Lines: 2\r\n" + r(64, mixed) + "\r\n" + r(11, mixed) + "=", "\r\nPrivate-MAC: 00"},
	} {
		if got, want := find(s, c[0]+c[1]+c[2]), []Match{{"private key", len(c[0]), len(c[0] + c[1])}}; !slices.Equal(got, want) {
			t.Errorf("in %q: got %v, want %v", c, got, want)
		}
	}
}

func TestAHeaderWithoutABodyIsNoKey(t *testing.T) {
	s, begin, end := New(true, nil), header("PRIVATE KEY"), footer("PRIVATE KEY")
	for _, text := range []string{
		begin, begin + "\n", begin + "\n" + end, begin + "\n...\n" + end, begin + `\nXXXX\nXXXX\n` + end, begin + "\nYOUR_KEY_HERE\n" + end,
		begin + "\nXXXXXXXX\n" + end, begin + "\n" + strings.Repeat("x", 64) + "\n" + end, begin + "\nPasteTheContentsOfYourPrivateKeyHere\n" + end,
		strconv.Quote(begin+"\n") + " + encodedPrivateKey + " + strconv.Quote("\n"+end),
		"h = '" + begin + "'\nreturn\n", "It begins with " + begin + "\nfollowed by base64.",
		armour("CERTIFICATE", 900, nil), armour("PUBLIC KEY", 300, nil), armour("PGP PUBLIC KEY BLOCK", 900, nil),
	} {
		if got := find(s, text); got != nil {
			t.Errorf("in %q: got %v", text, got)
		}
	}
}
