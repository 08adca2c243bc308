package policy

import (
	"encoding/binary"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func meaning(t *testing.T, text string) Policy {
	t.Helper()
	p, err := load(t, text)
	testbed.Must(t, err)
	for i := range p.Rules {
		p.Rules[i].Source = ""
		for j, pattern := range p.Rules[i].Paths {
			respelled, err := index.Parse(pattern.String()) // a pattern remembers how it was written
			testbed.Must(t, err)
			p.Rules[i].Paths[j] = respelled[0]
		}
	}
	return Policy{Default: p.Default, Rules: p.Rules}
}

func TestAPolicyLoadsTheSameHoweverItIsSaved(t *testing.T) {
	text := example(t)
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	for name, saved := range map[string]string{
		"BOM":              "\ufeff" + text,
		"CRLF":             replace("\n", "\r\n"),
		"CR":               replace("\n", "\r"),
		"UTF-16LE":         inUTF16(binary.LittleEndian, "\ufeff"+replace("\n", "\r\n")),
		"UTF-16BE":         inUTF16(binary.BigEndian, "\ufeff"+text),
		"blank lines":      "\n\n" + replace("\n", "\n  \n\n"),
		"trailing spaces":  replace("\n", "  \n"),
		"no last newline":  strings.TrimSpace(text),
		"tab after colon":  replace(": ", ":\t"),
		"document markers": "---\n" + text + "...\n",
		"letter case":      replace("allow", "Allow", "path", "PATH", "mutate-", "Mutate_"),
		"single quotes":    replace(`"`, "'"),
		"no quotes":        replace(`"`, ""),
		"no prefix":        replace("sandbox/", "./"),
		"no default":       replace("default: allow\n", ""),
	} {
		t.Run(name, func(t *testing.T) {
			if got, want := meaning(t, saved), meaning(t, text); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestASavedFormThatCannotLoadNamesItsCause(t *testing.T) {
	text := example(t)
	for cause, saved := range map[string]string{
		"tab":            strings.ReplaceAll(text, "\n  ", "\n\t"),
		"typographic":    strings.NewReplacer(` "`, " “", `"`, "”").Replace(text),
		"Markdown fence": "```yaml\n" + text + "```\n",
		"no-break space": strings.Replace(text, ": ", ":\u00a0", 1),
		"saved as UTF-8": inUTF16(binary.LittleEndian, text),
	} {
		_, err := load(t, saved)
		expectError(t, err, "p.yaml:", cause)
	}
}
