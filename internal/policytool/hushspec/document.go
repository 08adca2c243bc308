package hushspec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// maxFileBytes bounds one document. It is the limit that HushSpec recommends.
const maxFileBytes = 1 << 20

// document is one HushSpec file, or several that have been merged.
type document struct {
	extends       strictyaml.Value
	mergeStrategy string
	blocks        map[string]mapping
	extensions    map[string]strictyaml.Value
}

func readDocument(file string) (*document, error) {
	data, err := readFile(file)
	if err != nil {
		return nil, err
	}
	value, err := strictyaml.Parse(file, bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil {
		return nil, err
	}
	top, err := readTopLevel(value)
	if err != nil {
		return nil, err
	}
	blocks, err := readBlocks(top.fields["rules"])
	if err != nil {
		return nil, err
	}
	extensions, err := readMapping("extensions", top.fields["extensions"], unchecked(extensionNames...))
	if err != nil {
		return nil, err
	}
	return &document{extends: top.fields["extends"], mergeStrategy: top.text("merge_strategy"), blocks: blocks, extensions: extensions.fields}, nil
}

func readFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, cannotRead(name, err)
	}
	defer file.Close() //nolint:errcheck // only read
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, cannotRead(name, err)
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB; replace long lists with wildcards", quote.Single(name), maxFileBytes>>20)
	}
	return data, nil
}

// cannotRead words an *fs.PathError for the user.
func cannotRead(name string, err error) error {
	return fmt.Errorf("cannot read %s: %w; check its path and permissions", quote.Single(name), errors.Unwrap(err))
}

func readTopLevel(v strictyaml.Value) (mapping, error) {
	entries, err := v.Entries()
	if err != nil {
		return mapping{}, err
	}
	// The version comes first: in another format or a later version, an unknown key is not the real mistake.
	i := slices.IndexFunc(entries, func(e strictyaml.Entry) bool { return e.Key == "hushspec" })
	if i < 0 {
		return mapping{}, v.Errorf(`this is not a HushSpec document, which has a line such as hushspec: "1.0.0"`)
	}
	if err := checkVersion(entries[i].Value); err != nil {
		return mapping{}, err
	}
	return readMapping("", v, schema{
		"hushspec":       checkText,
		"name":           checkText,
		"description":    checkText,
		"extends":        checkText,
		"merge_strategy": oneOf("deep_merge", "merge", "replace"),
		"rules":          checkMapping,
		"extensions":     checkMapping,
		"metadata":       checkMapping,
	})
}

func checkVersion(v strictyaml.Value) error {
	supported := regexp.MustCompile(`^(0\.1|0\.2|1\.0)\.[0-9]+$`)
	if !supported.MatchString(textOf(v)) {
		return v.Errorf("cannot import the version %.20q; the known ones are 0.1.x, 0.2.x and 1.0.x", textOf(v))
	}
	return nil
}

// readBlocks returns the blocks under rules, by name.
func readBlocks(v strictyaml.Value) (map[string]mapping, error) {
	keys := schema{}
	for _, kind := range blockKinds {
		keys[kind.name] = checkMapping
	}
	rules, err := readMapping("rules", v, keys)
	if err != nil {
		return nil, err
	}
	blocks := map[string]mapping{}
	for _, kind := range blockKinds {
		if !rules.has(kind.name) {
			continue
		}
		blocks[kind.name], err = readMapping(kind.name, rules.fields[kind.name], kind.schema())
		if err != nil {
			return nil, err
		}
	}
	return blocks, nil
}
