package document

import (
	"strings"
	"testing"
)

func TestMergeKeepsBothSidesChanges(t *testing.T) {
	for name, c := range map[string]struct{ file, base, ours, theirs, want string }{
		"different keys, in their order": {"a.json", `{"z":1,"a":1}`, `{"z":2,"a":1,"o":null}`, `{"t":1e3,"z":1}`, `{"t":1e3,"z":2,"o":null}`},
		"the same key":                   {"a.json", `{"a":1}`, `{"a":2}`, `{"a":3}`, `{"a":3}`},
		"lists":                          {"a.json", `{"l":["a","b","c"]}`, `{"l":["b","c","o"]}`, `{"l":["a","b","t"]}`, `{"l":["b","t","o"]}`},
		"an object that they removed":    {"a.json", `{"h":{"old":[1]}}`, `{"h":{"old":[1,2]}}`, `{}`, `{"h":{"old":[2]}}`},
		"a command line":                 {"a.json", `{"args":["-p","1"]}`, `{"args":["-p","2"]}`, `{"args":["-p","3"]}`, `{"args":["-p","3"]}`},
		"a comment at the very end":      {"a.jsonc", "", `{"o":1} // note`, `{"t":[]}`, `{"t":[],"o":1}`},
		"as people save it":              {"a.jsonc", "", "\uFEFF{\r\n// note\r\n\"o\": \"<\\u00e9>\",\r\n}", `{"t":[]}`, `{"t":[],"o":"<é>"}`},
		"TOML":                           {"a.toml", "m = 1", "m = 1\n[p.\"/a b\"]\nt = true", "m = 2", "m=2[p][p.'/ab']t=true"},
		"git":                            {".gitconfig", "[u]\nn = a\n", "[u]\nn = a\ne = o\n[x]\ny = 1\ny = 2\n", "# c\r\n[u]\r\nn = t\r\n", "[u]n=te=o[x]y=1y=2"},
		"pip's continued lines":          {"pip.conf", "", "[g]\nu =\n  https://o\n", "[g]\nt = 1\n", "[g]t=1u=https://o"},
	} {
		merged, err := Merge(c.file, []byte(c.base), []byte(c.ours), []byte(c.theirs))
		if got := strings.Join(strings.Fields(string(merged)), ""); err != nil || got != c.want {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, c.want)
		}
	}
}

func TestWhatCannotBeMergedIsAnError(t *testing.T) {
	for file, texts := range map[string][]string{
		"a.md":   {"text"},
		"a.json": {"{", "[]", `{"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "}", strings.Repeat("[", 30<<20)},
		"a.toml": {"a = ", "a = " + strings.Repeat("[", 30<<20), strings.Repeat("a.", 5<<20) + "a = 1"},
	} {
		for _, text := range texts {
			if _, err := Merge(file, nil, []byte(text), nil); err == nil {
				t.Errorf("%s: %.20q was merged", file, text)
			}
		}
	}
}
