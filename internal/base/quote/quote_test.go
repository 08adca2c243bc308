package quote

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
)

var forms = []struct{ text, name, single, line, json string }{
	{"", "", "''", "", `""`},
	{"inbox/a memo.txt", "inbox/a memo.txt", "'inbox/a memo.txt'", "inbox/a memo.txt", `"inbox/a memo.txt"`},
	{"été/日本\ufffd", "été/日本\ufffd", "'été/日本\ufffd'", "été/日本\ufffd", "\"été/日本\ufffd\""},
	{"it's", "it's", `"it's"`, "it's", `"it's"`},
	{`a\n`, `a\n`, `'a\n'`, `a\n`, `"a\\n"`},
	{`"a"`, `"\"a\""`, `'"a"'`, `"a"`, `"\"\\\"a\\\"\""`},
	{"a\nb", `"a\nb"`, `"a\nb"`, `a\nb`, `"a\u000ab"`},
	{"\x1b[2J\x7f", `"\x1b[2J\x7f"`, `"\x1b[2J\x7f"`, `\x1b[2J\x7f`, `"\u001b[2J\u007f"`},
	{"\u009b\u202e", `"\u009b\u202e"`, `"\u009b\u202e"`, `\u009b\u202e`, `"\u009b\u202e"`},
	{"\U000e0041", `"\U000e0041"`, `"\U000e0041"`, `\U000e0041`, `"\udb40\udc41"`},
	{"caf\xe9", `"caf\xe9"`, `"caf\xe9"`, `caf\xe9`, `"\"caf\\xe9\""`},
}

func TestEachFormQuotesOnlyWhatItMust(t *testing.T) {
	for _, f := range forms {
		got := [...]string{Name(f.text), Single(f.text), Line(f.text), string(Text(f.text).AppendJSON(nil))}
		if want := [...]string{f.name, f.single, f.line, f.json}; got != want {
			t.Errorf("%q:\n got %q\nwant %q", f.text, got, want)
		}
	}
}

func TestTextRejectsWhatItCouldNotHaveWritten(t *testing.T) {
	for _, data := range []string{`"\"open"`, `7`} {
		if err := json.Unmarshal([]byte(data), new(Text)); err == nil {
			t.Errorf("%s was accepted", data)
		}
	}
}

func FuzzQuotingIsHarmlessAndLossless(f *testing.F) {
	for _, form := range forms {
		f.Add(form.text)
	}
	f.Fuzz(func(t *testing.T, s string) {
		data, err := json.Marshal(Text(s))
		var back Text
		if err != nil || json.Unmarshal(data, &back) != nil || string(back) != s {
			t.Errorf("%q came back from %s as %q (%v)", s, data, back, err)
		}
		for _, shown := range []string{Name(s), Single(s), Line(s), string(data)} {
			if !plain(shown) {
				t.Errorf("%q is shown as %q", s, shown)
			}
		}
		name := Name(s)
		if strings.HasPrefix(name, `"`) {
			name, _ = strconv.Unquote(name)
		}
		if name != s {
			t.Errorf("the name %q came back as %q", s, name)
		}
	})
}
