package vault

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestASecretIsMaskedWhereverAStreamIsSplit(t *testing.T) {
	const secret = "abab-secret-ab"
	var m masks
	m.add(secret, "standin0123456789")
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var text string
		for range random.IntN(8) {
			text += []string{secret, "ab", "abab-sec", "x"}[random.IntN(4)]
		}
		var parts []io.Reader
		for rest := text; rest != ""; {
			n := 1 + random.IntN(min(len(rest), 20))
			parts = append(parts, strings.NewReader(rest[:n]))
			rest = rest[n:]
		}
		read, err := io.ReadAll(&maskedReader{from: io.MultiReader(parts...), masks: m, ended: func() {}})
		want := m.text(text)
		isMasked := err == nil && len(read) == len(want) && strings.Count(string(read), "ndin0123456") == strings.Count(want, "standin0123456")
		if !isMasked || want == text && string(read) != text {
			t.Fatalf("%q became %q (%v)", text, read, err)
		}
	}
}
