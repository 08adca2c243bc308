package audit

import (
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

type text struct{ *strings.Reader }

func (text) Name() string { return "log" }

func verifyFrom(t testing.TB, log Source, session string) *Report {
	t.Helper()
	report, err := Verify(log, testKey(1).Public().(ed25519.PublicKey), session)
	testbed.Must(t, err)
	return report
}

func verifyLines(t testing.TB, lines []string) *Report {
	return verifyFrom(t, text{strings.NewReader(strings.Join(lines, "\n"))}, "")
}

func verifyFile(t testing.TB, path string) *Report {
	segments, err := OpenSegments(path)
	testbed.Must(t, err)
	defer segments.Close()
	return verifyFrom(t, segments, "")
}

func linesOf(t testing.TB, path string) []string {
	data, err := os.ReadFile(path)
	testbed.Must(t, err)
	return strings.Fields(string(data))
}

func whole(r *Report) bool {
	return len(r.Chains) > 0 && r.Foreign.Count == 0 &&
		!slices.ContainsFunc(r.Chains, func(c *Chain) bool { return c.Fault != nil || !c.Closed || c.Headless && !c.Rotated })
}

// written gives the lines of a closed log that has a record for each r in shape, and a seal for each S.
func written(t testing.TB, shape string) []string {
	l, path := newLog(t)
	for _, kind := range shape {
		if kind == 'S' {
			l.sealDue()
		} else {
			testbed.Must(t, l.Append(decision("allow", "a")))
		}
	}
	testbed.Must(t, l.Close())
	return linesOf(t, path)
}

type edit func([]string) []string

func replace(i int, old, with string) edit {
	return func(l []string) []string { l[i] = strings.Replace(l[i], old, with, 1); return l }
}
func remove(i, j int) edit { return func(l []string) []string { return slices.Delete(l, i, j) } }
func swap(i, j int) edit   { return func(l []string) []string { l[i], l[j] = l[j], l[i]; return l } }
func repeat(i, at int) edit {
	return func(l []string) []string { return slices.Insert(l, at, l[i]) }
}

func TestTheFirstFaultIsNamed(t *testing.T) {
	log := written(t, "rrrSrrr")
	for _, c := range []struct {
		edit edit
		want string
	}{
		{replace(0, "allow", "deny"), "log:1: record 1 was changed"},
		{replace(1, "allow", "deny"), "log:2: record 2 was changed"},
		{replace(2, "allow", "deny"), "log:3: record 3 was changed"},
		{replace(6, "allow", "deny"), "log:7: record 6 was changed"},
		{replace(1, `"seq":2`, `"seq":9`), "log:2: record 2 was changed"},
		{replace(1, prevField, prevField+"0"), "log:2: record 2 was changed"},
		{replace(4, prevField, prevField+"0"), "log:5: record 4 was changed"},
		{replace(1, "prev", "verp"), "log:2: record 2 was changed"},
		{replace(3, `"records":3`, `"records":3,"closed":true`), "log:4: seal 1 has a bad signature"},
		{remove(1, 2), "log:2: record 2 went missing"},
		{remove(1, 6), "log:2: records 2 to 5 went missing"},
		{remove(6, 7), "log:7: record 6 went missing"},
		{remove(3, 4), "log:4: a seal went missing before record 4"},
		{swap(0, 1), "log:2: record 1 is out of order"},
		{swap(1, 5), "log:6: record 2 is out of order"},
		{swap(3, 4), "log:5: seal 1 is out of order"},
		{repeat(1, 2), "log:3: record 2 is repeated"},
		{repeat(3, 4), "log:5: seal 1 is repeated"},
		{repeat(6, 8), "log:9: record 6 comes after the closing seal"},
		{repeat(0, 8), "log:9: the session begins again"},
	} {
		f := verifyLines(t, c.edit(slices.Clone(log))).Chains[0].Fault
		if f == nil || !strings.HasPrefix(fmt.Sprint(f.At, ": ", f.What), c.want) {
			t.Errorf("got %+v, want %s", f, c.want)
		}
	}
}

// rechained is the work of a forger, who has every means but the key.
func rechained(lines []string, key ed25519.PrivateKey) []string {
	prev, field := strings.Repeat("0", 64), regexp.MustCompile(prevField+`\w+`)
	for i, line := range lines {
		lines[i] = field.ReplaceAllString(line, prevField+prev)
		if fields, _, isSeal := strings.Cut(lines[i], sigField); isSeal && key != nil {
			lines[i] = string(sign([]byte(fields), key))
		}
		prev = hashOf([]byte(lines[i]))
	}
	return lines
}

func TestARewrittenChainNeedsTheKey(t *testing.T) {
	forged := func() []string { return replace(0, "allow", "deny")(written(t, "rrSr")) }
	if !whole(verifyLines(t, rechained(forged(), testKey(1)))) {
		t.Fatal("the forger fails even with the key")
	}
	for name, lines := range map[string][]string{
		"old signatures": rechained(forged(), nil),
		"another key":    rechained(forged(), testKey(2)),
		"no seals":       rechained(remove(2, 3)(forged()[:4]), nil),
	} {
		if r := verifyLines(t, lines); whole(r) || r.Chains[0].Signed != 0 {
			t.Errorf("%s: %+v", name, r.Chains[0])
		}
	}
}

func TestOnlyTheStartOfALineCountsAsTorn(t *testing.T) {
	log := written(t, "rr")
	for junk, isTorn := range map[string]bool{
		log[0][:40] + "\n": true, log[0][:3]: true, log[0][:40] + log[1][:90]: true,
		log[0]: false, log[0] + "x\n": false, "{}\n": false, "sandboxfs: serving\n": false, `{"verdict":` + "\n": false,
		strings.Repeat("x", 2*maxLine) + "\n": false,
	} {
		if r := verifyLines(t, []string{log[0], junk + log[1], log[2]}); whole(r) != isTorn || (r.Torn.Count == 1) != isTorn {
			t.Errorf("%.80q: %+v", junk, r)
		}
	}
}

func TestALineCannotHideBehindAnotherSession(t *testing.T) {
	log := strings.Join(written(t, "r"), "\n") + "\n" + `{"v":1,"seq":2,"session":"20261225-150405-123-9f3a1c","Session":"other"}`
	if whole(verifyFrom(t, text{strings.NewReader(log)}, "20261225-150405-123-9f3a1c")) {
		t.Error("jq would take the last line for this session's")
	}
}

// sharedLog writes random records of two sessions to one rotated log, and closes both.
func sharedLog(t *testing.T, dice *rand.Rand, records int, rotation Rotation) (path string) {
	path = filepath.Join(t.TempDir(), "log")
	var logs [2]*Log
	for i := range logs {
		var err error
		logs[i], err = Open(path, fmt.Sprint("s", i), "", Options{Rotation: rotation, Labels: `{"prev":"1","sig":"2"}`})
		testbed.Must(t, err)
		logs[i].SignWith(testKey(1))
		testbed.Must(t, logs[i].Append(decision("allow", "first")))
	}
	for n := range records {
		l := logs[min(dice.IntN(4), 1)]
		testbed.Must(t, l.Append(decision([]string{"allow", "deny"}[dice.IntN(2)], fmt.Sprint("é\n", n%5))))
		if dice.IntN(5) == 0 {
			l.sealDue()
		}
	}
	testbed.Must(t, logs[0].Close())
	testbed.Must(t, logs[1].Close())
	return path
}

func partsOf(t *testing.T, path string) (parts [][]string) {
	numbers, err := rotatedNumbers(path)
	testbed.Must(t, err)
	for _, n := range numbers {
		parts = append(parts, linesOf(t, numbered(path, n)))
	}
	return append(parts, linesOf(t, path))
}

func TestWhatKeepDeletedIsToldFromWhatWasRemoved(t *testing.T) {
	for seed := range uint64(20) {
		dice := rand.New(rand.NewPCG(seed, 0))
		parts := partsOf(t, sharedLog(t, dice, 60, Rotation{MaxSize: 2000, Keep: 1 + dice.IntN(3)}))
		log := slices.Concat(parts...)
		r := verifyLines(t, log)
		if !whole(r) || !r.Chains[0].Rotated {
			t.Fatalf("seed %d: %+v", seed, r.Chains[0])
		}
		// A session that is gone altogether leaves no chain to be broken.
		for cut := 1; cut < len(log); cut++ {
			if after := verifyLines(t, log[cut:]); whole(after) && len(after.Chains) == len(r.Chains) {
				t.Fatalf("seed %d: the loss of %d more lines passes", seed, cut)
			}
		}
	}
}

func TestNoSingleChangeGoesUnnoticed(t *testing.T) {
	for seed := range uint64(10) {
		dice := rand.New(rand.NewPCG(seed, 0))
		path := sharedLog(t, dice, dice.IntN(12), Rotation{MaxSize: 1500})
		log := slices.Concat(partsOf(t, path)...)
		if !whole(verifyFile(t, path)) || !whole(verifyLines(t, log)) {
			t.Fatalf("seed %d: the log does not verify as written", seed)
		}
		for range 300 {
			changed := randomEdit(dice, log)(slices.Clone(log))
			if !slices.Equal(bySession(changed), bySession(log)) && whole(verifyLines(t, changed)) {
				t.Fatalf("seed %d: this passes:\n%s", seed, strings.Join(changed, "\n"))
			}
		}
	}
}

// bySession leaves out what no chain holds: white space around a line, and how two sessions' lines interleave.
func bySession(lines []string) []string {
	lines = strings.Split(strings.Join(lines, "\n"), "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	const second = `"session":"s1"`
	slices.SortStableFunc(lines, func(a, b string) int { return strings.Count(a, second) - strings.Count(b, second) })
	return lines
}

func randomEdit(dice *rand.Rand, log []string) edit {
	i, j := dice.IntN(len(log)), dice.IntN(len(log))
	at, b := dice.IntN(len(log[i])), string([]byte{byte(dice.IntN(256))})
	head, tail := log[i][:at], log[i][at:]
	edits := []edit{
		replace(i, log[i], head+b+tail[1:]), replace(i, log[i], head+b+tail), replace(i, log[i], head+tail[1:]),
		replace(i, log[i], head+string([]byte{tail[0] ^ 1<<dice.IntN(8)})+tail[1:]), replace(i, log[i], head),
		remove(i, i+1), remove(0, i), remove(i, len(log)), swap(i, j), repeat(i, j),
	}
	return edits[dice.IntN(len(edits))]
}

// No hash follows the closing seal, so each of its bits rests on the signature alone.
func TestEveryBitOfTheClosingSealCounts(t *testing.T) {
	log := written(t, "r")
	for bit := range 8 * len(log[1]) {
		line := []byte(log[1])
		if line[bit/8] ^= 1 << (bit % 8); whole(verifyLines(t, []string{log[0], string(line)})) {
			t.Fatalf("this passes: %s", line)
		}
	}
}
