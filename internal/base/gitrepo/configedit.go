package gitrepo

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Config is a git config file, with its layout and its comments. It is never modified.
type Config struct{ items []configItem }

// configItem is a piece of the file. The pieces' texts add up to the whole.
type configItem struct {
	// ConfigEntry has the section that the piece lies in, and for an assignment its key and value.
	ConfigEntry
	kind itemKind
	text string
}

type itemKind uint8

const (
	commentItem itemKind = iota // or a blank line
	headerItem
	assignmentItem
)

// ConfigKey identifies a setting. Section and Key are in lower case.
type ConfigKey struct{ Section, Subsection, Key string }

// Name is the section and the key, without the subsection.
func (k ConfigKey) Name() string { return k.Section + "." + k.Key }

func (i *configItem) key() ConfigKey     { return ConfigKey{i.Section, i.Subsection, i.Key} }
func (i *configItem) section() ConfigKey { return ConfigKey{i.Section, i.Subsection, ""} }

// Entries gives the assignments, in their order.
func (c *Config) Entries() (entries []ConfigEntry) {
	for _, item := range c.items {
		if item.kind == assignmentItem {
			entries = append(entries, item.ConfigEntry)
		}
	}
	return entries
}

// Values gives the values of each key, in their order.
func (c *Config) Values() map[ConfigKey][]string {
	values := map[ConfigKey][]string{}
	for _, item := range c.items {
		if item.kind == assignmentItem {
			values[item.key()] = append(values[item.key()], item.Value)
		}
	}
	return values
}

// ChangedKeys gives the keys that have other values in next, or are in only one of the two.
func (c *Config) ChangedKeys(next *Config) map[ConfigKey]bool {
	before := c.Values()
	after := next.Values()
	changed := map[ConfigKey]bool{}
	for _, values := range []map[ConfigKey][]string{before, after} {
		for key := range values {
			if !slices.Equal(before[key], after[key]) {
				changed[key] = true
			}
		}
	}
	return changed
}

// HasCommentsOf reports whether c has every comment that other has.
func (c *Config) HasCommentsOf(other *Config) bool {
	own := map[string]bool{"": true}
	for _, item := range c.items {
		if item.kind == commentItem {
			own[strings.TrimSpace(item.text)] = true
		}
	}
	return !slices.ContainsFunc(other.items, func(item configItem) bool {
		return item.kind == commentItem && !own[strings.TrimSpace(item.text)]
	})
}

// With gives c's text with some keys set as they are in source. It writes those lines itself and copies no text from source,
// so that git reads in them what this package has read.
func (c *Config) With(source *Config, keys map[ConfigKey]bool) []byte {
	var missing []configItem
	bySection := map[ConfigKey][]configItem{}
	for _, item := range source.items {
		if item.kind == assignmentItem && keys[item.key()] {
			missing = append(missing, item)
			bySection[item.section()] = append(bySection[item.section()], item)
		}
	}
	var text strings.Builder
	for _, block := range c.blocks() {
		section := block[0].section()
		kept := slices.DeleteFunc(slices.Clone(block), func(item configItem) bool { return item.kind == assignmentItem && keys[item.key()] })
		added := bySection[section]
		delete(bySection, section)
		isEmptied := len(kept) == 1 && len(block) > 1 && kept[0].kind == headerItem && added == nil
		if !isEmptied {
			writeBlock(&text, kept, added)
		}
	}
	for _, item := range missing {
		if added := bySection[item.section()]; added != nil {
			delete(bySection, item.section())
			writeBlock(&text, []configItem{{text: headerText(item.section())}}, added)
		}
	}
	return []byte(text.String())
}

// blocks splits the file before each header.
func (c *Config) blocks() (blocks [][]configItem) {
	for i, item := range c.items {
		if i == 0 || item.kind == headerItem {
			blocks = append(blocks, nil)
		}
		blocks[len(blocks)-1] = append(blocks[len(blocks)-1], item)
	}
	return blocks
}

func writeBlock(text *strings.Builder, kept, added []configItem) {
	for _, item := range kept {
		text.WriteString(item.text)
	}
	if text.Len() > 0 && !strings.HasSuffix(text.String(), "\n") {
		text.WriteString("\n")
	}
	for _, item := range added {
		spelling := strings.TrimSpace(item.text)[:len(item.Key)]
		text.WriteString("\t" + spelling + " = " + valueText(item.Value) + "\n")
	}
}

var (
	subsectionEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	valueEscapes      = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`, "\b", `\b`)
)

func headerText(section ConfigKey) string {
	if section.Subsection == "" {
		return "[" + section.Section + "]\n"
	}
	return "[" + section.Section + ` "` + subsectionEscapes.Replace(section.Subsection) + "\"]\n"
}

func valueText(value string) string {
	if value != strings.TrimSpace(value) || strings.ContainsAny(value, "#;") {
		return `"` + valueEscapes.Replace(value) + `"`
	}
	return valueEscapes.Replace(value)
}

// plainLine matches a line as git writes it, with no quotes, escapes or comment.
var plainLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\[[a-z]+( "[^"\\\x00-\x1f]+")?\]|\t[A-Za-z][A-Za-z0-9-]* = [^"\\#;\x00-\x1f]*)\n$`)
})

// IsPlainConfig reports whether a file has only lines that no two parsers could read differently.
func IsPlainConfig(text []byte) bool {
	for line := range strings.Lines(string(text)) {
		if !plainLine().MatchString(line) {
			return false
		}
	}
	return true
}
