package secrets

import (
	"bytes"
	"encoding/base64"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// inputs are ordinary contents that hold no secret.
func inputs(t testing.TB, size int) map[string][]byte {
	random := make([]byte, size)
	_, err := rand.NewChaCha8([32]byte{}).Read(random)
	testbed.Must(t, err)
	var source []byte
	names, err := filepath.Glob(filepath.Join(goSource(t), "go", "*", "*.go"))
	testbed.Must(t, err)
	for _, name := range names {
		text, err := os.ReadFile(name)
		testbed.Must(t, err)
		source = append(source, text...)
	}
	return map[string][]byte{
		"source": source[:min(size, len(source))], "random": random,
		"base64":    base64.StdEncoding.AppendEncode(nil, random)[:size],
		"base64url": base64.URLEncoding.AppendEncode(nil, random)[:size],
	}
}

func count(s *Scanner, data []byte) (n int) {
	for range s.Find(data) {
		n++
	}
	return n
}

func TestFindingNothingAllocatesNothing(t *testing.T) {
	s := New(true, own(`corp-[0-9a-f]{32}`))
	for name, data := range inputs(t, 1<<20) {
		if n := testing.AllocsPerRun(3, func() { count(s, data) }); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func benchmark(b *testing.B, name string, s *Scanner, data []byte) {
	b.Run(name, func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		b.ReportAllocs()
		for b.Loop() {
			count(s, data)
		}
	})
}

func BenchmarkBuiltIn(b *testing.B) {
	for name, data := range inputs(b, 4<<20) {
		benchmark(b, name, New(true, nil), data)
	}
}

func BenchmarkOwn(b *testing.B) {
	source := inputs(b, 4<<20)["source"]
	for name, pattern := range map[string]string{
		"prefix": `corp-[0-9a-f]{32}`, "folded": `(?i)password *= *\w+`, "digits": `[0-9]{16}`, "common across lines": `func\s+secret\d`,
	} {
		benchmark(b, name, New(false, []Pattern{{name, regexp.MustCompile(pattern)}}), source)
	}
}

func BenchmarkHostile(b *testing.B) {
	for _, unit := range []string{
		"ghp_", "sk-", "sk-proj-", "glpat-", "glpat-Aa", "xoxb-", "AKIA", "MTA", "secret", "ya29.", "JQQJ99", "8Q~", "AccountKey=",
		"ya29.Qz7example.", "ya29.Qz7standin.", "ya29.testkey.", "xoxb-Q7", "pat", "/ABSK", "AccountKey=Qz7Wx9Kq2Zm8Jv3replace",
		header("PRIVATE KEY"), header("PRIVATE KEY") + "\nComment: ", footer("PRIVATE KEY"), "Private-Lines: 1\nabcdefg\n",
	} {
		benchmark(b, unit, New(true, nil), bytes.Repeat([]byte(unit), 1<<20/len(unit)))
	}
}

func FuzzMatchesLieWithinDataAndReach(f *testing.F) {
	for _, tokens := range samples(newDice()) {
		f.Add([]byte(tokens[0]), uint8(200))
	}
	f.Add([]byte(armour("PRIVATE KEY", 60, map[string]string{"Comment": "x"})), uint8(2))
	f.Add([]byte("Private-Lines: 1\\nabcdefg\\/\n"), uint8(2))
	s := New(true, nil)
	f.Fuzz(func(t *testing.T, unit []byte, times uint8) {
		data := bytes.Repeat(unit, int(times))
		for m := range s.Find(data) {
			if m.Start < 0 || m.Start >= m.End || m.End > len(data) || m.End-m.Start > Reach {
				t.Fatalf("got %v in %d bytes", m, len(data))
			}
		}
	})
}
